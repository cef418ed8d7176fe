"""Tests that are code, and pass by running to their end."""

from dataclasses import dataclass, replace

from casemill_core.execution.executable import Executable
from casemill_core.execution.text import as_text
from casemill_core.grading.grader import Test
from casemill_core.grading.hosted import run_hosted
from casemill_core.grading.result import Result, Usage, Verdict
from solvers.limits import Limits


@dataclass(frozen=True, kw_only=True)
class PythonTestsGrader:
    """The program is the host of `module`. A test's input is code that runs after the module's."""

    module: bytes
    limits: Limits

    def grade(self, program: Executable, test: Test) -> Result:
        assert isinstance(test.input, bytes)
        result, _ = run_hosted(program, ["test"], self.module, test.input, self.limits)
        if result.verdict is not Verdict.WRONG_ANSWER:
            return result
        number, _, message = (result.reason or "").partition(" ")
        lines = test.input.splitlines()
        is_known = number.isdecimal() and 1 <= int(number) <= len(lines)
        line = as_text(lines[int(number) - 1].strip()[:200]) if is_known else "an assertion"
        return replace(result, reason=f"failed: {line}" + (f" ({message})" if message else ""))


@dataclass(frozen=True, kw_only=True)
class ExitCodeGrader:
    """The program was built with its tests, and fails if one of them does."""

    limits: Limits

    def grade(self, program: Executable, test: Test) -> Result:
        outcome = program.given(*test.arguments).run((), self.limits)
        if outcome.detail.error:
            # Go's tests say on standard output what has failed.
            said = outcome.detail.stderr or as_text(outcome.output[-1000:])
            return replace(Result.of_failed(outcome), stderr=said)
        return Result(Verdict.ACCEPTED, usage=Usage.of(outcome))
