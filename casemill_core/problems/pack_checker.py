"""Asks a pack's checker, which may know only one case, about a test that has many."""

from __future__ import annotations

import io
from pathlib import Path

from casemill_core.diagnosis.check import Check
from casemill_core.execution.executable import Executable
from casemill_core.formats.batching import joined
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.format import Format
from casemill_core.grading.checkers import make_checker
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from solvers.batch import Batch
from solvers.source import Source


class PackChecker:
    """A Checker that cuts a test into its cases, and judges the output as `check` would."""

    def __init__(self, format: Format, rules: Rules, program: Executable) -> None:
        self.rules = rules
        self._format = format
        self._program = program
        self._whole = make_checker(rules, program)

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        """Raises InputError for a test that does not fit the format, or cannot be cut."""
        cases = self._cases(given)
        if len(cases) <= 1:
            return self._whole.check(given, output, answer)
        expected = FileBytes(answer) if isinstance(answer, Path) else answer
        check = Check(rules=self.rules, checker=self._program, output=output, expected=expected)
        found = check.judge(CaseFile(self._format, cases))
        if found.verdict == Verdict.ACCEPTED:
            return Result(Verdict.ACCEPTED)
        bad = next(
            (each for each in found.report()["bad"] if each["verdict"] == found.verdict), None
        )
        verdict = found.verdict if found.verdict == Verdict.JUDGE_ERROR else Verdict.WRONG_ANSWER
        return Result(verdict, reason=f"case {bad['case']}: {bad['why']}" if bad else None)

    def _cases(self, given: bytes | Path) -> Batch:
        with given.open("rb") if isinstance(given, Path) else io.BytesIO(given) as stream:
            return joined(self._format.read(Source(stream, "the input")))
