"""A program as the solver of cases that are known not to depend on each other."""

from __future__ import annotations

import math
import time

from casemill_core.diagnosis.answers import (
    answer_alone,
    block_answers,
    result_alone,
    silence,
    times_in,
    uncut_answers,
)
from casemill_core.diagnosis.runner import MAX_OUTPUT_BYTES, Runner, survey
from casemill_core.execution.executable import Executable
from casemill_core.execution.outcome import PacedOutcome
from casemill_core.execution.text import MAX_ANSWER_BYTES
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.cutting import body_of
from casemill_core.formats.text_format import TextFormat
from solvers.batch import Batch, Results
from solvers.limits import NO_LIMITS, Allowance, Limits

#: No process starts in less, once the launcher's own work is counted.
_LEAST_START_UP = 0.002
#: A case that takes this many start-ups gets a process of its own.
_SLOW_START_UPS = 5
#: Each group of cases is at most this many times as large as the one before.
_GROWTH = 16
#: A process is stopped after this many budgets, so that slow cases reach other workers.
_OVERRUN = 3
_NOT_SHARED = (
    "note: a case answers differently after others than alone, so cases no longer shared a "
    "process. Look for state that is left over, or remove `share = true`"
)


class ProgramSolver:
    """With `share`, quick cases share a process. Keep the solver: it learns what they take.

    Only a case that fails alone has failed.
    """

    keeps_own_limits = True

    def __init__(self, program: Executable, format: TextFormat, *, share: bool = False) -> None:
        self._program = program
        self._format = format
        self._share = share and format.framing.kind != "one"
        self._start_up: float | None = None
        self._per_case = 0.0
        self._largest = 1
        self._remarks: list[str] = []

    @property
    def start_up_seconds(self) -> float:
        start_up = self._start_up or _LEAST_START_UP
        return start_up if self._share and self._per_case < _SLOW_START_UPS * start_up else 0

    def prepare(self) -> None:
        self._program.require()

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        parts: list[Results] = []
        done, allowance, deadline = 0, Allowance(budget), time.monotonic() + budget
        room = MAX_OUTPUT_BYTES if self._share or self._format.raw else MAX_ANSWER_BYTES
        while done < len(batch):
            seconds = max(deadline - time.monotonic(), budget / 4)
            size = min(self._largest, seconds / max(self._per_case, 1e-9))
            size = max(1, int(size)) if self.start_up_seconds else 1
            file = CaseFile(self._format, batch.part(done, done + size))
            if results := self._solve(Runner(self._program, file, limits, room=room), budget):
                parts.append(results)
                done += len(results)
                if allowance.is_spent_after(*results.answers):
                    break
        solved = Results.merged(parts)
        solved.remarks += self._remarks
        return solved

    def _solve(self, runner: Runner, budget: float) -> Results | None:
        """None if the group must be tried again as smaller ones."""
        count = len(runner.file)
        if count == 1:
            return self._solve_alone(runner)
        allowed = _OVERRUN * (budget + 2 * self.start_up_seconds)
        allowed = min(allowed, (runner.limits.seconds or math.inf) * count)
        whole = runner.paced(runner.file.all, allowed if allowed < math.inf else None)
        if whole.out_of_total_time:
            self._largest = max(1, min(count // 2, whole.reached - 1))
            return None
        self._learn(whole, count)
        found = survey(runner, whole, to_the_end=True)
        results = times_in(found)
        for span, paced in found.blocks.items():
            answers = block_answers(runner, span, paced)
            if answers is None and (self._format.style.label or self._format.style.separator):
                self._share = False  # Those cannot be put right in an output that is not cut.
                return None
            if not self._format.raw and self._shows_state(runner, span, paced, answers):
                self._share, self._remarks = False, [_NOT_SHARED]
                return None
            answers = answers or uncut_answers(self._format, paced.run.output, len(span))
            results.answers[span.start : span.stop] = answers
        for _, run in found.upset.values():
            results.remarks = [
                f"note: the solver {run.detail.error} when cases shared a process, but each of "
                "them passes alone. A plain run would fail too; look for state that is left over"
            ]
        return results

    def _shows_state(
        self, runner: Runner, span: range, paced: PacedOutcome, answers: list[str] | None
    ) -> bool:
        """Whether the last case answers differently alone, which is what a pack's answer is."""
        alone = runner.alone(span[-1]).output
        if answers:
            return answer_alone(self._format, alone).split() != answers[-1].split()
        own, shared = (
            b"\n" + output[slice(*body_of(output, self._format.style))].strip()
            for output in (alone, paced.run.output)
        )
        return not shared.endswith(own)

    def _solve_alone(self, runner: Runner) -> Results:
        if self._share:
            # Only a paced run tells the start-up from the case.
            paced = runner.run_paced(runner.file.all, runner.limits.seconds)
            self._learn(paced, 1)
            run = paced.run
        else:
            run = runner.alone(0)
        results = result_alone(run, answer_alone(self._format, run.output))
        if run.written and not run.detail.error:
            results.remarks.append(f"note: the solver {silence(run)}")
        return results

    def _learn(self, paced: PacedOutcome, count: int) -> None:
        seconds = paced.run.nanoseconds / 1e9
        start_up = paced.start_up_nanoseconds / 1e9 or min(self._start_up or seconds, seconds)
        self._start_up = max(start_up, _LEAST_START_UP)
        self._per_case = max(seconds - self._start_up, 0) / max(min(paced.reached, count), 1)
        self._largest = max(self._largest, count * _GROWTH)
