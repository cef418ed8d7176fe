"""Runs a program once on several cases as one file, as a judge would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.answers.comparison import Comparison, compare
from casemill_core.execution.executable import Executable, Outcome
from casemill_core.grading.result import Verdict
from casemill_core.grading.text import Printed
from solvers.limits import Limits

# How much slower than alone a case may be in company, on a busy machine.
_SLACK = 3


def output_room(expected_size: int) -> int:
    """How many bytes a program may print before it counts as flooding."""
    return (16 + (4 * expected_size >> 20)) << 20


def allowance(limits: Limits, seconds_apart: float) -> Limits:
    """The limits for a file whose cases took this long apart: the time limit is for one case."""
    if limits.seconds is None:
        return limits
    return Limits(round(limits.seconds + _SLACK * seconds_apart, 3), limits.memory_mb)


@dataclass(frozen=True, slots=True)
class TrialCase:
    """A case with its expected answer and, if it ran alone, the program's answer and time."""

    case: bytes
    expected: str
    alone: str | None = None
    seconds: float = 0


@dataclass(frozen=True, slots=True)
class TrialResult:
    """`alone` is the program's answer, if the file had one case."""

    run: Outcome
    comparison: Comparison = field(default_factory=Comparison)
    alone: str | None = None

    @property
    def seconds(self) -> float:
        return self.run.nanoseconds / 1e9

    @property
    def error(self) -> str | None:
        return self.run.detail.error

    @property
    def verdict(self) -> Verdict:
        failure = self.run.detail.verdict
        return Verdict(failure) if failure else self.comparison.verdict

    @property
    def right(self) -> bool:
        return self.verdict is Verdict.ACCEPTED


@dataclass(frozen=True, slots=True)
class Trial:
    program: Executable
    comparer: CaseComparer
    limits: Limits

    def run(self, cases: Sequence[TrialCase]) -> TrialResult:
        comparer, expected = self.comparer, [each.expected for each in cases]
        alone = [each.alone for each in cases if each.alone is not None]
        run = self.program.run(
            comparer.input_of([each.case for each in cases]),
            allowance(self.limits, sum(each.seconds for each in cases)),
            output_room(sum(map(len, [*expected, *alone])) + 40 * len(cases)),
        )
        if run.detail.error:
            return TrialResult(run)
        if len(cases) == 1:
            result = comparer.judge_alone(cases[0].case, expected[0], run.output)
            return TrialResult(run, Comparison({} if result.accepted else {0: result}), result.got)
        earlier = alone if len(alone) == len(cases) else None
        output = Printed(run.output)
        return TrialResult(
            run, compare(output, expected, comparer, lambda i: cases[i].case, earlier)
        )
