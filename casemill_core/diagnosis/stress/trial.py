"""Runs a program once on several cases as one file, as a judge would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from casemill_core.diagnosis.blame import Blame, Findings
from casemill_core.diagnosis.check import output_room
from casemill_core.diagnosis.comparer import Comparer
from casemill_core.diagnosis.reference import Expected, Reference
from casemill_core.diagnosis.runner import allowance
from casemill_core.execution.executable import Executable, Outcome
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.format import Format
from casemill_core.grading.checkers import ProgramChecker
from casemill_core.grading.result import Verdict
from casemill_core.grading.rules import Rules
from solvers.batch import Batch, Detail
from solvers.limits import Limits


@dataclass(frozen=True, slots=True)
class TrialCase:
    """A case with the reference's answer and, if the program has run on it alone, that time."""

    case: bytes
    expected: str
    nanoseconds: int = 0


@dataclass(frozen=True, slots=True)
class TrialResult:
    run: Outcome
    findings: Findings

    @property
    def error(self) -> str | None:
        return self.run.detail.error

    @property
    def verdict(self) -> Verdict:
        failure = self.run.detail.verdict
        return Verdict(failure) if failure else self.findings.verdict

    @property
    def right(self) -> bool:
        return self.verdict is Verdict.ACCEPTED


@dataclass(frozen=True, slots=True)
class Trial:
    """`preamble` goes above the cases of every file."""

    program: Executable
    format: Format
    rules: Rules
    checker: ProgramChecker | None
    limits: Limits
    preamble: bytes = b""

    def run(self, cases: Sequence[TrialCase]) -> TrialResult:
        limits = allowance(self.limits, sum(each.nanoseconds for each in cases))
        room = output_room(sum(len(each.expected) + 40 for each in cases))
        run = self.program.run([self.input_of([each.case for each in cases])], limits, room)
        return TrialResult(run, Findings() if run.detail.error else self.judge(cases, run.output))

    def judge(self, cases: Sequence[TrialCase], output: bytes) -> Findings:
        file = CaseFile(self.format, Batch.of(1, ((1, each.case) for each in cases), self.preamble))
        expected = Expected(file, self.output_of(cases), answers=[each.expected for each in cases])
        return Blame(Comparer(file, self.rules, self.checker), expected).of_output(output)

    def input_of(self, cases: Sequence[bytes]) -> bytes:
        return b"".join(self.format.write(cases, len(cases), self.preamble))

    def output_of(self, cases: Sequence[TrialCase]) -> bytes:
        return self.format.output([each.expected for each in cases], 1, len(cases))


def solve_case(reference: Reference, case: bytes, preamble: bytes) -> TrialCase | Detail:
    """The case with the reference's answer, or why it has none."""
    results = reference.solve(Batch.of(1, [(1, case)], preamble))
    answer = results.answers[0]
    return reference.failure(results.details[0]) if answer is None else TrialCase(case, answer)
