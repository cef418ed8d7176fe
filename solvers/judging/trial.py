"""Runs a program once on several cases as one file, as a judge would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from solvers.batch import Detail
from solvers.execution.program import Program
from solvers.execution.text import as_text
from solvers.judging.comparison import Comparison, compare
from solvers.judging.judge import output_room
from solvers.judging.lines import lines_of
from solvers.judging.rules import Rules
from solvers.judging.verdict import Verdict
from solvers.limits import Limits

# How much slower than alone a case may be in company, on a busy machine.
_SLACK = 3


@dataclass(frozen=True, slots=True)
class Solved:
    """A case with its expected answer and, if it ran alone, the program's answer and time."""

    case: bytes | memoryview
    expected: str
    alone: str | None = None
    seconds: float = 0


@dataclass(frozen=True, slots=True)
class Outcome:
    """`alone` is the program's answer, if the file had one case."""

    seconds: float
    detail: Detail
    printed: str
    alone: str | None = None
    comparison: Comparison = field(default_factory=lambda: Comparison({}))

    @property
    def verdict(self) -> Verdict:
        if self.detail.verdict:
            return Verdict(self.detail.verdict)
        verdicts = {finding.verdict for finding in self.comparison.bad.values()}
        if verdicts == {Verdict.JUDGE_ERROR}:
            return Verdict.JUDGE_ERROR
        return Verdict.ACCEPTED if self.comparison.right else Verdict.WRONG_ANSWER

    @property
    def right(self) -> bool:
        return self.verdict is Verdict.ACCEPTED


@dataclass(frozen=True, slots=True)
class Trial:
    program: Program
    rules: Rules
    limits: Limits

    def run(self, cases: Sequence[Solved]) -> Outcome:
        """The time limit grows by what the cases took alone, since it is meant for one case."""
        seconds = self.limits.seconds
        if seconds is not None:
            seconds = round(seconds + _SLACK * sum(solved.seconds for solved in cases), 3)
        expected = [solved.expected for solved in cases]
        alone = [solved.alone for solved in cases if solved.alone is not None]
        run = self.program.run(
            self.rules.problem.write((bytes(solved.case) for solved in cases), len(cases)),
            Limits(seconds, self.limits.memory_mb),
            output_room(sum(map(len, [*expected, *alone])) + 40 * len(cases)),
        )
        printed, took = as_text(run.output), run.nanoseconds / 1e9
        if run.detail.error:
            return Outcome(took, run.detail, printed)
        if len(cases) == 1:
            finding = self.rules.judge_alone(bytes(cases[0].case), expected[0], run.output)
            bad = {} if finding.verdict is Verdict.ACCEPTED else {0: finding}
            return Outcome(took, run.detail, printed, finding.got, Comparison(bad))
        comparison = compare(
            lines_of(printed),
            expected,
            self.rules,
            lambda index: bytes(cases[index].case),
            alone if len(alone) == len(cases) else None,
        )
        return Outcome(took, run.detail, printed, None, comparison)
