"""Tests that call a Python function. What it returns is compared outside the sandbox, as JSON."""

from dataclasses import dataclass, replace
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.grading.checkers import Checker, judge_file
from casemill_core.grading.differences import quoted
from casemill_core.grading.grader import Test
from casemill_core.grading.hosted import run_hosted
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.standard import start_of
from casemill_core.grading.values import loads
from solvers.limits import Limits

# A `0` may come back as a float of so many characters. A longer text is not worth its memory.
_MOST_GROWTH = 24


@dataclass(frozen=True, kw_only=True)
class CallGrader:
    """The program is the host of `module`. A test's input is the arguments, as a JSON list.

    JSON has only strings for keys. With `int_keys`, those of a first argument become integers
    again, if all of them can.
    """

    module: bytes
    entry_point: str
    checker: Checker
    limits: Limits
    int_keys: bool = False

    def grade(self, program: Executable, test: Test) -> Result:
        assert isinstance(test.input, bytes)
        task = ["call", self.entry_point, "int" if self.int_keys else "str"]
        result, returned = run_hosted(program, task, self.module, test.input, self.limits)
        if not result.accepted:
            return result
        found = judge_file(self.checker, test.input, returned, test.answer)
        return replace(found, got=start_of(returned), usage=result.usage, stderr=result.stderr)


@dataclass(frozen=True, slots=True)
class ValueChecker:
    """A Checker of JSON values. The answer has a line for each value that is right."""

    rules: Rules

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        assert isinstance(answer, bytes)
        right = answer.split(b"\n")
        near = (each for each in right if len(output) <= _MOST_GROWTH * len(each))
        try:
            if output in right or any(self._same(loads(a), loads(output)) for a in near):
                return Result(Verdict.ACCEPTED)
        except (ValueError, RecursionError):
            pass  # No JSON, or lists too deep for any answer.
        expected, got = (quoted(start_of(text)) for text in (right[0], output))
        return Result(Verdict.WRONG_ANSWER, reason=f"expected {expected}, got {got}")

    def _same(self, expected: object, got: object) -> bool:
        if expected == got or (self.rules.tolerance is None and not self.rules.ignore_case):
            return expected == got
        match expected, got:
            case list(wanted), list(given):
                return len(wanted) == len(given) and all(map(self._same, wanted, given))
            case dict(a), dict(b):
                return a.keys() == b.keys() and all(self._same(a[key], b[key]) for key in a)
            case str(wanted_text), str(text):
                return self.rules.ignore_case and wanted_text.casefold() == text.casefold()
            case int() | float(), int() | float():
                return self.rules.same(repr(expected), repr(got))
        return False
