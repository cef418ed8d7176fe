"""Checkers compare an output with the expected one: by the rules, or by running a program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from casemill_core.execution.executable import Executable, Outcome
from casemill_core.execution.text import as_text
from casemill_core.grading.comparison import first_difference
from casemill_core.grading.differences import difference
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from solvers.limits import Limits

_LIMITS = Limits(seconds=60)
_TESTLIB_FAIL = 3
_KATTIS_ACCEPTED, _KATTIS_WRONG = 42, 43
# What a shell or `env` exits with when its command is missing, or is killed by a signal.
_SHELL_FAILURES = range(126, 160)
_KATTIS_HINT = 'for a Kattis validator, give --checker-style kattis or set checker_style = "kattis"'
_REMARK_CHARACTERS = 500

_ACCEPTED = Result(Verdict.ACCEPTED)


class Checker(Protocol):
    """One per job, since it remembers whether it has ever accepted anything."""

    @property
    def rules(self) -> Rules: ...

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        """Judge a whole output for the input `given`. The finding holds neither text."""


@dataclass(frozen=True, slots=True)
class TextChecker:
    """The built-in comparison, by lines or by tokens."""

    rules: Rules

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        if output == answer or not first_difference(answer, output, self.rules.comparison):
            return _ACCEPTED
        return Result(Verdict.WRONG_ANSWER)


class ProgramChecker:
    """A checker program, called as testlib's or as Kattis's are. `flags` follow its files.

    A broken checker refuses everything. So a refusal stands only if the checker accepts the
    expected answer or another output of the job, or says so in Kattis's unmistakable way.
    """

    def __init__(self, rules: Rules, program: Executable, flags: Sequence[str] = ()) -> None:
        self.rules = rules
        self.has_accepted = False
        self._program = program
        self._flags = tuple(flags)

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        result, code = self._ask(given, output, answer)
        if result.verdict is not Verdict.WRONG_ANSWER or self.has_accepted or self._is_kattis:
            return result
        if output != answer and self._ask(given, answer, answer)[0].accepted:
            return result
        said = f" ({result.reason})" if result.reason else ""
        hint = f"; {_KATTIS_HINT}" if code == _KATTIS_WRONG else ""
        remark = f"the checker refuses the expected answer too, with exit code {code}{said}{hint}"
        return Result(Verdict.JUDGE_ERROR, reason=remark, refusal=result.reason or "")

    @property
    def _is_kattis(self) -> bool:
        return self.rules.checker_style == "kattis"

    def _ask(
        self, given: bytes | Path, output: bytes | Path, answer: bytes | Path
    ) -> tuple[Result, int | None]:
        if self._is_kattis:
            files = {"input": given, "answer": answer, "feedback": None}
            run = self._program.run(
                output if isinstance(output, Path) else [output],
                _LIMITS,
                files=files,
                arguments=self._flags,
            )
        else:
            files = {"input": given, "output": output, "answer": answer}
            run = self._program.run((), _LIMITS, files=files, arguments=self._flags)
        result = self._finding(run)
        self.has_accepted |= result.accepted
        return result, run.exit_code

    def _finding(self, run: Outcome) -> Result:
        code, said = run.exit_code, _last_words(run)
        if code == (_KATTIS_ACCEPTED if self._is_kattis else 0):
            return _ACCEPTED
        if code is None:
            trouble = run.detail.error
        elif self._is_kattis and code != _KATTIS_WRONG:
            trouble = f"exited with code {code}, where a Kattis validator gives 42 or 43"
        elif code == _KATTIS_ACCEPTED:
            trouble = f"exited with code 42; {_KATTIS_HINT}"
        elif code == _TESTLIB_FAIL:
            trouble = "exited with code 3, which is testlib's FAIL"
        elif code in _SHELL_FAILURES:
            trouble = f"exited with code {code}, so it could not start or it crashed"
        else:
            return Result(Verdict.WRONG_ANSWER, reason=f"checker: {said}" if said else None)
        remark = f"the checker {trouble}" + (f" ({said})" if said else "")
        return Result(Verdict.JUDGE_ERROR, reason=remark)


def make_checker(
    rules: Rules, program: Executable | None = None, flags: Sequence[str] = ()
) -> TextChecker | ProgramChecker:
    return TextChecker(rules) if program is None else ProgramChecker(rules, program, flags)


def judge_file(
    checker: Checker, given: bytes | Path, output: bytes, answer: bytes | Path
) -> Result:
    """Judge one whole output against one answer file. A wrong one gets a reason."""
    result = checker.check(given, output, answer)
    if result.verdict is not Verdict.WRONG_ANSWER:
        return result
    if _is_blank(output) and not _is_blank(answer):
        return Result(Verdict.MISSING, reason=difference(answer, None, checker.rules))
    reason = result.reason or difference(answer, output, checker.rules, of="output")
    return replace(result, reason=reason)


def _is_blank(text: bytes | Path) -> bool:
    return not first_difference(text, b"", Rules(tokens=True).comparison)


def _last_words(run: Outcome) -> str:
    message = next((v for k, v in run.written.items() if k.endswith("judgemessage.txt")), b"")
    if said := as_text(message).strip():
        return said.splitlines()[0][:_REMARK_CHARACTERS]
    said = (run.detail.stderr or as_text(run.output[-2000:])).strip()
    return said.splitlines()[-1][:_REMARK_CHARACTERS] if said else ""
