"""The reference's answers to generated cases, in a process that no worker watches."""

from __future__ import annotations

import signal
from dataclasses import replace
from types import FrameType

from casemill_core.diagnosis.reference import ReferenceRunner
from casemill_core.diagnosis.runs.trial import TrialCase
from casemill_core.solver import Solver
from solvers.batch import Batch, Detail
from solvers.limits import Limits

# Again and again, since a solver may catch what is raised in it.
_REPEAT_SECONDS = 0.2


class _Overdue(BaseException):
    """Raised inside a solver that runs in this process and has passed its limit."""


class Oracle:
    """Use it in the main thread, where an alarm can break off a solver that hangs."""

    def __init__(self, solver: Solver, seconds: float) -> None:
        self._runner = ReferenceRunner(solver, None, Limits(seconds), "--solver-time-limit", _alarm)

    def solved(
        self, case: bytes, preamble: bytes, seconds: float | None = None
    ) -> TrialCase | Detail:
        """The case with its answer, or the reference's failure. `seconds` lowers its limit."""
        runner = self._runner
        if seconds is not None:
            runner = replace(runner, limits=Limits(min(seconds, runner.limits.seconds or seconds)))
        try:
            answer = runner.answer(Batch.of(1, [(1, case)], preamble), 0)
        except _Overdue:
            _alarm(None)
            return runner.failure(runner.limits.out_of_time())
        return answer if isinstance(answer, Detail) else TrialCase(case, answer)


def _alarm(seconds: float | None) -> None:
    if seconds is not None:
        signal.signal(signal.SIGALRM, _overdue)
    signal.setitimer(signal.ITIMER_REAL, min(seconds or 0, 1e8), _REPEAT_SECONDS)


def _overdue(number: int, frame: FrameType | None) -> None:
    raise _Overdue
