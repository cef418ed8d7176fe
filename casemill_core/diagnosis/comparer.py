"""Judges answers in the terms of a file's format: with its labels, header and footer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.cutting import body_of
from casemill_core.formats.file_bytes import Bytes, FileBytes
from casemill_core.grading.checkers import ProgramChecker, TextChecker
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.text import bytes_of, lines_of, text_of, trimmed


@dataclass(frozen=True, slots=True)
class Comparer:
    """`checker` is None where the rules decide. A piece is a case's part of an output."""

    file: CaseFile
    rules: Rules
    checker: ProgramChecker | None = None

    def judge(self, index: int, expected: bytes, got: bytes, number: int) -> Result:
        """`got` was printed for the `number`th case of a run."""
        style, wanted = self.file.format.style, self.answer_in(expected, index + 1)
        if not got.strip() and (style.label or wanted.strip()):
            return Result(Verdict.MISSING, _tidy(wanted))
        answer = style.without_label(text_of(got), number, self.rules.ignore_case)
        if answer is None:
            labelled = style.labelled(_tidy(wanted), number)
            return Result(Verdict.WRONG_ANSWER, labelled, _tidy(text_of(got)))
        if self.checker:
            result = self.check([index], [answer], [wanted])
            return replace(result, expected=_tidy(wanted), got=_tidy(answer))
        is_right = self.same(self._bare(wanted), self._bare(answer))
        verdict = Verdict.ACCEPTED if is_right else Verdict.WRONG_ANSWER
        return Result(verdict, _tidy(wanted), _tidy(answer))

    def judge_whole(self, output: bytes, expected: Bytes) -> Result:
        """Judge a whole output without cutting it. `unknown` if the checker is not believed.

        A checker may know only one case, and then passes over the others or refuses them. So it
        must refuse an output that it accepts, once the end of that is cut off.
        """
        answer = readable(expected)
        if self.checker is None:
            return TextChecker(self.rules).check(b"", output, answer)
        given, _ = self.file.on_disk(self.file.all)
        result = self.checker.check(given.path, output, answer)
        if len(self.file) == 1:
            return result
        right = output if result.accepted else expected[:]
        if not result.accepted and not self.checker.check(given.path, right, answer).accepted:
            return Result(Verdict.UNKNOWN, reason=result.reason)
        if self.checker.check(given.path, right.rstrip().rpartition(b"\n")[0], answer).accepted:
            return Result(Verdict.UNKNOWN, reason="the checker does not read the whole output")
        return result

    def check(self, indexes: Sequence[int], got: Sequence[str], wanted: Sequence[str]) -> Result:
        """Ask the checker about these cases as a file of their own."""
        assert self.checker
        given = b"".join(self.file.written(indexes))
        return self.checker.check(given, self._output_of(got), self._output_of(wanted))

    def same(self, expected: str, got: str) -> bool:
        """Of texts with LF line ends and no trailing blanks."""
        rules = self.rules
        is_strict = not (rules.tokens or rules.ignore_case) and rules.tolerance is None
        if expected == got or (
            is_strict and expected.isascii() and got.isascii() and "\0" not in got
        ):
            return expected == got
        return rules.same(expected, got)

    def answer_in(self, piece: bytes, number: int) -> str:
        """With its own blanks and line ends, and without its label if it has the right one."""
        text = text_of(piece)
        answer = self.file.format.style.without_label(text, number, self.rules.ignore_case)
        return text if answer is None else answer

    def body(self, output: bytes) -> bytes:
        return output[slice(*body_of(output, self.file.format.style))]

    def settled(self, result: Result) -> Result:
        """A refusal that was in doubt stands once the checker has accepted something."""
        if result.refusal is None or not (self.checker and self.checker.has_accepted):
            return result
        return Result(Verdict.WRONG_ANSWER, result.expected, result.got, result.refusal or None)

    def _bare(self, answer: str) -> str:
        separator = trimmed(self.file.format.style.separator)
        return trimmed(answer).removesuffix(f"\n{separator}")

    def _output_of(self, answers: Sequence[str]) -> bytes:
        style = self.file.format.style
        pieces = (style.labelled(answer, number) for number, answer in enumerate(answers, 1))
        return bytes_of(style.header + style.between.join(pieces) + style.footer)


def readable(data: Bytes) -> bytes | Path:
    """As checkers take it."""
    return data.path if isinstance(data, FileBytes) else data


def _tidy(text: str) -> str:
    return "\n".join(lines_of(text))
