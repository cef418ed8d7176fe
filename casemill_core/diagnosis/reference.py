"""Runs the reference solver under a limit of its own, and words its failures."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from casemill_core.execution.executable import Executable, Outcome
from casemill_core.formats.style import shown
from casemill_core.grading.result import Verdict
from casemill_core.grading.text import from_stored
from casemill_core.solver import Solver
from solvers.batch import Batch, Detail, Results
from solvers.errors import printable
from solvers.limits import Limits

DEFAULT_SECONDS = 60.0

# The limit is judged on measured time. The kill is for a case that never returns.
_KILL_MARGIN_SECONDS = 0.5
_SLICE_SECONDS = 0.25
_MOST_OUTPUT = 1 << 30

Countdown = Callable[[float | None], None]


@dataclass(frozen=True, slots=True)
class ReferenceRunner:
    """`program` is the same solver as a program that reads a whole file, where it is one.

    `option` is what sets `limits.seconds`. `countdown` has this process killed after so many
    seconds unless it is called off with None: nothing else stops a solver that runs inside it.
    """

    solver: Solver
    program: Executable | None
    limits: Limits
    option: str
    countdown: Countdown

    def solve_batch(self, batch: Batch, budget: float = math.inf) -> Results:
        """As the solver's, with each failure as a judge error."""
        if self.solver.keeps_own_limits or self.limits.seconds is None:
            results = self.solver.solve_batch(batch, self.limits, budget)
        else:
            budget = min(budget, _SLICE_SECONDS) if len(batch) > 1 else 0
            self.countdown(budget + self.limits.seconds + _KILL_MARGIN_SECONDS)
            try:
                results = self.solver.solve_batch(batch, self.limits, budget)
            finally:
                self.countdown(None)
        for index, detail in results.details.items():
            if detail.error is not None:
                results.details[index] = self.failure(detail)
        return results

    def solve_all(self, cases: Batch) -> Results:
        results = Results()
        while len(results) < len(cases):
            some = self.solve_batch(cases.part(len(results), len(results) + 10_000))
            for index, answer in enumerate(some.answers):
                results.add(answer, some.nanoseconds[index], some.details.get(index))
        return results

    def answer(self, cases: Batch, index: int) -> str | Detail:
        """One case's answer, or why there is none."""
        results = self.solve_batch(cases.part(index, index + 1))
        if (answer := results.answers[0]) is None:
            return results.details[0]
        if shown(answer) is None:
            return self.failure(Detail("its output could not be cut into answers"))
        return from_stored(answer)

    def run_file(self, stdin: Iterable[bytes], cases: int) -> Outcome | None:
        """Run on a whole file, with the time of its cases. None if the solver is no program."""
        if self.program is None:
            return None
        seconds = self.limits.seconds and self.limits.seconds * (1 + math.log2(max(cases, 1)))
        return self.program.run(stdin, replace(self.limits, seconds=seconds), _MOST_OUTPUT)

    def failure(self, detail: Detail) -> Detail:
        """A failure of the solver, as a case of the check has it."""
        hint = f"; see {self.option}" if detail.verdict == Verdict.TIME_LIMIT else ""
        error = f"the reference solver failed: {detail.error}{hint}"
        return Detail(error, Verdict.JUDGE_ERROR.value, stderr=detail.stderr)


def silence(run: Outcome | None) -> str:
    """Why a reference that printed nothing is not believed."""
    if run and run.written:
        return f"the reference solver printed nothing; {own_files(run)}"
    return "the reference solver printed nothing; if that is right, give --expect an empty file"


def own_files(run: Outcome) -> str:
    names = ", ".join(printable(name, 60) for name in sorted(run.written)[:3])
    return f"it wrote {names}, but must use standard input and output"
