"""Checkers compare an output with the expected one: by the rules, or by running a program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from solvers.execution.program import Program, Run
from solvers.execution.text import as_text
from solvers.judging.answers.differences import difference
from solvers.judging.answers.rules import Rules
from solvers.judging.answers.text import lines_of, text_of
from solvers.judging.verdict import Finding, Verdict
from solvers.limits import Limits

_LIMITS = Limits(seconds=60)
_TESTLIB_FAIL = 3
_KATTIS_ACCEPTED, _KATTIS_WRONG = 42, 43
# What a shell or `env` exits with when its command is missing, or is killed by a signal.
_SHELL_FAILURES = range(126, 160)
_KATTIS_HINT = 'for a Kattis validator, give --checker-style kattis or set checker_style = "kattis"'
_REMARK_CHARACTERS = 500

_ACCEPTED = Finding(Verdict.ACCEPTED)


class Checker(Protocol):
    """One per job, since it remembers whether it has ever accepted anything."""

    @property
    def rules(self) -> Rules: ...

    def check(self, given: bytes | Path, output: bytes, answer: bytes) -> Finding:
        """Judge a whole output for the input `given`. The finding holds neither text."""


@dataclass(frozen=True, slots=True)
class TextChecker:
    """The built-in comparison, by lines or by tokens."""

    rules: Rules

    def check(self, given: bytes | Path, output: bytes, answer: bytes) -> Finding:
        if output == answer or self.rules.same(_tidy(answer), _tidy(output)):
            return _ACCEPTED
        return Finding(Verdict.WRONG_ANSWER)


class ProgramChecker:
    """A checker program, called as testlib's or as Kattis's are. `flags` follow its files.

    A broken checker refuses everything. So a refusal stands only if the checker accepts the
    expected answer or another output of the job, or says so in Kattis's unmistakable way.
    """

    def __init__(self, rules: Rules, program: Program, flags: Sequence[str] = ()) -> None:
        self.rules = rules
        self.has_accepted = False
        self._program = program
        self._flags = tuple(flags)

    def check(self, given: bytes | Path, output: bytes, answer: bytes) -> Finding:
        finding, code = self._ask(given, output, answer)
        if finding.verdict is not Verdict.WRONG_ANSWER or self.has_accepted or self._is_kattis:
            return finding
        if output != answer and self._ask(given, answer, answer)[0].accepted:
            return finding
        said = f" ({finding.remark})" if finding.remark else ""
        hint = f"; {_KATTIS_HINT}" if code == _KATTIS_WRONG else ""
        remark = f"the checker refuses the expected answer too, with exit code {code}{said}{hint}"
        return Finding(Verdict.JUDGE_ERROR, remark=remark, refusal=finding.remark or "")

    @property
    def _is_kattis(self) -> bool:
        return self.rules.checker_style == "kattis"

    def _ask(self, given: bytes | Path, output: bytes, answer: bytes) -> tuple[Finding, int | None]:
        if self._is_kattis:
            files = {"input": given, "answer": answer, "feedback": None}
            run = self._program.run([output], _LIMITS, files=files, arguments=self._flags)
        else:
            files = {"input": given, "output": output, "answer": answer}
            run = self._program.run((), _LIMITS, files=files, arguments=self._flags)
        finding = self._finding(run)
        self.has_accepted |= finding.accepted
        return finding, run.exit_code

    def _finding(self, run: Run) -> Finding:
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
            return Finding(Verdict.WRONG_ANSWER, remark=f"checker: {said}" if said else None)
        remark = f"the checker {trouble}" + (f" ({said})" if said else "")
        return Finding(Verdict.JUDGE_ERROR, remark=remark)


def make_checker(
    rules: Rules, program: Program | None = None, flags: Sequence[str] = ()
) -> TextChecker | ProgramChecker:
    return TextChecker(rules) if program is None else ProgramChecker(rules, program, flags)


class FileVerdict(NamedTuple):
    """`why` is one line for a report. `refusal` is as in `Finding`."""

    verdict: Verdict
    why: str | None = None
    refusal: str | None = None


def judge_file(checker: Checker, given: bytes | Path, output: bytes, answer: bytes) -> FileVerdict:
    """Judge one whole output against one answer file."""
    finding = checker.check(given, output, answer)
    if finding.verdict is not Verdict.WRONG_ANSWER:
        return FileVerdict(finding.verdict, finding.remark, finding.refusal)
    expected, got = _tidy(answer), _tidy(output)
    if expected and not got:
        return FileVerdict(Verdict.MISSING, difference(expected, None, checker.rules))
    why = finding.remark or difference(expected, got, checker.rules, of="output")
    return FileVerdict(Verdict.WRONG_ANSWER, why)


def _tidy(data: bytes) -> str:
    return "\n".join(lines_of(text_of(data)))


def _last_words(run: Run) -> str:
    message = next((v for k, v in run.written.items() if k.endswith("judgemessage.txt")), b"")
    if said := as_text(message).strip():
        return said.splitlines()[0][:_REMARK_CHARACTERS]
    said = (run.detail.stderr or as_text(run.output[-2000:])).strip()
    return said.splitlines()[-1][:_REMARK_CHARACTERS] if said else ""
