"""Runs a program once on several cases as one file, as a judge would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from solvers.execution.program import Program, Run
from solvers.judging.answers.comparison import Comparison, compare
from solvers.judging.answers.grader import Grader
from solvers.judging.answers.text import Printed
from solvers.judging.verdict import Verdict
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

    run: Run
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
    program: Program
    grader: Grader
    limits: Limits

    def run(self, cases: Sequence[TrialCase]) -> TrialResult:
        grader, expected = self.grader, [each.expected for each in cases]
        alone = [each.alone for each in cases if each.alone is not None]
        run = self.program.run(
            grader.input_of([each.case for each in cases]),
            allowance(self.limits, sum(each.seconds for each in cases)),
            output_room(sum(map(len, [*expected, *alone])) + 40 * len(cases)),
        )
        if run.detail.error:
            return TrialResult(run)
        if len(cases) == 1:
            finding = grader.judge_alone(cases[0].case, expected[0], run.output)
            return TrialResult(
                run, Comparison({} if finding.accepted else {0: finding}), finding.got
            )
        earlier = alone if len(alone) == len(cases) else None
        output = Printed(run.output)
        return TrialResult(run, compare(output, expected, grader, lambda i: cases[i].case, earlier))
