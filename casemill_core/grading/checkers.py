"""Checkers compare an output with the expected one: by the rules, or by running a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from casemill_core.execution.executable import Executable, Outcome
from casemill_core.execution.sandbox import Folder
from casemill_core.grading.comparison import first_difference
from casemill_core.grading.differences import described, difference
from casemill_core.grading.grader import Test
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.styles import JUDGE_LIMITS, KATTIS_HINT, KATTIS_WRONG, read_verdict

_ACCEPTED = Result(Verdict.ACCEPTED)


class Checker(Protocol):
    """One per job, since it remembers whether it has ever accepted anything."""

    @property
    def rules(self) -> Rules: ...

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        """Judge a whole output for the input `given`. The result holds neither text."""


#: Gives, for a test's flags, the checkers that must all accept its output.
Checkers = Callable[[tuple[str, ...]], Sequence[Checker]]


@dataclass(frozen=True, slots=True)
class TextChecker:
    """The built-in comparison, by lines or by tokens."""

    rules: Rules

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        if output == answer or not first_difference(answer, output, self.rules.comparison):
            return _ACCEPTED
        return Result(Verdict.WRONG_ANSWER)


@dataclass
class ProgramChecker:
    """A checker program, called in the style that the rules name. `flags` follow its files.

    A broken checker refuses everything. So in testlib's style a refusal stands only if the checker
    accepts the expected answer or another output of the job. Its points accept an output if they
    reach those of the expected answer, and never if that is accepted without any.
    """

    rules: Rules
    program: Executable
    flags: Sequence[str] = ()
    #: What a Kattis validator finds in its feedback folder.
    files: Folder | None = None
    has_accepted: bool = False

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        outcome = self._run(given, output, answer)
        result = self._result(outcome)
        if self.rules.checker_style != "testlib" or result.verdict is Verdict.JUDGE_ERROR:
            return result
        if result.score is not None:
            best = self._result(self._run(given, answer, answer))
            is_full = best.accepted and best.score is None
            if result.score >= (best.score or 0) and not is_full:
                return result
            most = "full marks" if is_full else f"{best.score or 0:g}"
            reason = f"the checker gives {result.score:g} points, and {most} to the answer"
            return replace(result, verdict=Verdict.WRONG_ANSWER, reason=reason)
        if self.has_accepted or self._result(self._run(given, answer, answer)).accepted:
            return result
        code, said = outcome.exit_code, f" ({result.reason})" if result.reason else ""
        hint = f"; {KATTIS_HINT}" if code == KATTIS_WRONG else ""
        reason = f"the checker refuses the expected answer too, with exit code {code}{said}{hint}"
        return Result(Verdict.JUDGE_ERROR, reason=reason, refusal=result.reason or "")

    def _run(self, given: bytes | Path, output: bytes | Path, answer: bytes | Path) -> Outcome:
        run = partial(self.program.run, limits=JUDGE_LIMITS, arguments=self.flags)
        match self.rules.checker_style:
            case "kattis":
                stdin = output if isinstance(output, Path) else [output]
                return run(stdin, files={"input": given, "answer": answer, "feedback": self.files})
            case "cms":
                return run(files={"input": given, "answer": answer, "output": output})
        return run(files={"input": given, "output": output, "answer": answer})

    def _result(self, outcome: Outcome) -> Result:
        result = read_verdict(self.rules.checker_style, outcome)
        self.has_accepted |= result.accepted
        return result


def make_checker(
    rules: Rules, program: Executable | None = None, flags: Sequence[str] = ()
) -> TextChecker | ProgramChecker:
    return TextChecker(rules) if program is None else ProgramChecker(rules, program, flags)


def judge_by_all(checkers: Sequence[Checker], test: Test, output: bytes) -> Result:
    """The first refusal, or else the last checker's result."""
    result = _ACCEPTED
    for checker in checkers:
        if test.validator_files and isinstance(checker, ProgramChecker):
            checker = replace(checker, files=test.validator_files)
        if not (result := judge_file(checker, test.input, output, test.answer)).accepted:
            break
    return result


def judge_file(
    checker: Checker, given: bytes | Path, output: bytes, answer: bytes | Path
) -> Result:
    """Judge one whole output against one answer file. A wrong one gets a reason."""
    result = checker.check(given, output, answer)
    if result.verdict is not Verdict.WRONG_ANSWER:
        return result
    if _is_blank(output) and not _is_blank(answer):
        reason = difference(answer, None, checker.rules)
        return replace(result, verdict=Verdict.MISSING, reason=reason)
    if result.reason:
        return result
    reason, feedback = described(answer, output, checker.rules, "output")
    return replace(result, reason=reason, feedback=result.feedback or feedback)


def _is_blank(text: bytes | Path) -> bool:
    return not first_difference(text, b"", Rules(tokens=True).comparison)
