"""Judges answers in the terms of a format: with its labels, header and footer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace

from casemill_core.execution.executable import Executable
from casemill_core.formats.format import Format
from casemill_core.grading.checkers import ProgramChecker
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.text import Printed, bytes_of, lines_of, text_of, trimmed
from solvers.line_ends import with_lf

_SURPLUS_KEPT = 64 << 10


class CaseComparer:
    """`checker` is None where the rules decide. `preamble` goes above the cases of every file.

    `files_first` says that the checker was written for whole files, as one with no pack is.
    """

    def __init__(
        self,
        format: Format,
        rules: Rules,
        checker: Executable | None = None,
        files_first: bool = False,
    ) -> None:
        self.format = format
        self.style = format.style
        self.rules = rules
        self.checker = ProgramChecker(rules, checker) if checker else None
        self.preamble = b""
        self.files_first = files_first

    def under(self, preamble: bytes) -> CaseComparer:
        """The same grader, with the same checker, for files that have this preamble."""
        comparer = copy(self)
        comparer.preamble = preamble
        return comparer

    def input_of(self, cases: Sequence[bytes]) -> Iterable[bytes]:
        return self.format.write(cases, len(cases), self.preamble)

    def output_of(self, answers: Sequence[str]) -> bytes:
        return bytes_of(self.style.header + self.format.join(answers) + self.style.footer)

    def judge(
        self, case: Callable[[], bytes], number: int, expected: str, printed: str | None
    ) -> Result:
        """Judge what was printed for the `number`th case of a file. Only a checker needs `case`."""
        if printed is None:
            return Result(Verdict.MISSING, expected)
        got = self.style.without_label(printed, number, self.rules.ignore_case)
        if got is None:
            wanted = self.style.labelled(expected, number)
            return Result(Verdict.WRONG_ANSWER, wanted, _kept(printed, expected))
        return self.judge_answer(case, expected, got)

    def judge_answer(
        self, case: Callable[[], bytes], expected: str, got: str, output: bytes | None = None
    ) -> Result:
        """`got` has no label. `output` is all that was printed, if the case ran alone."""
        if self.checker:
            given = b"".join(self.input_of([case()]))
            output = self.output_of([got]) if output is None else output
            result = self.checker.check(given, output, self.output_of([expected]))
        elif got == expected or self.rules.same(trimmed(expected), trimmed(got)):
            return Result(Verdict.ACCEPTED, expected, got)
        else:
            result = Result(Verdict.WRONG_ANSWER)
        kept = got if result.accepted else _kept(got, expected)
        return replace(result, expected=expected, got=kept)

    def judge_placed(self, case: bytes, expected: str, got: str, sure: bool) -> Result:
        """Judge by an expected answer that was cut out of a file, surely or not."""
        if not trimmed(got) and trimmed(expected):
            return Result(Verdict.MISSING, expected)
        result = self.judge_answer(lambda: case, expected, got)
        doubted = self.checker and not sure and result.verdict is Verdict.WRONG_ANSWER
        if doubted and not self.judge_answer(lambda: case, expected, expected).accepted:
            remark = "the checker refuses it, but its expected answer could not be cut out"
            return Result(Verdict.UNKNOWN, None, got, remark)
        return result

    def judge_alone(self, case: bytes, expected: str, output: bytes) -> Result:
        """Judge all that a program printed for a one-case file."""
        printed = self._body(output)
        if not printed and (self.style.label or trimmed(expected)):
            return Result(Verdict.MISSING, expected)
        got = self.style.without_label(printed, 1, self.rules.ignore_case)
        if got is None:
            return self.judge(lambda: case, 1, expected, printed)
        return self.judge_answer(lambda: case, expected, got, output)

    def answer_in(self, output: bytes) -> str:
        """The answer in the output for a one-case file, with its blank lines. Not judged."""
        if self.style.label or self.style.separator or self.style.header or self.style.footer:
            printed = self._body(output)
            got = self.style.without_label(printed, 1, self.rules.ignore_case)
            return printed if got is None else got
        text = with_lf(text_of(output))
        return text.removesuffix("\n") if text.strip() else "\n" * text.count("\n")

    def judge_whole(self, given: Callable[[], bytes], output: Printed, answer: Printed) -> Result:
        """Judge a whole output without cutting it. `unknown` if the checker is not believed.

        A checker may know only one case, and then passes over the others or refuses them. So it
        must refuse an output that it accepts, once the end of that is cut off.
        """
        if self.checker is None:
            alike = output.data == answer.data or self.same_lines(answer.lines, output.lines)
            return Result(Verdict.ACCEPTED if alike else Verdict.WRONG_ANSWER)
        text = given()
        result = self.checker.check(text, output.data, answer.data)
        right = output if result.accepted else answer
        if not result.accepted and not self.checker.check(text, right.data, right.data).accepted:
            return Result(Verdict.UNKNOWN, reason=result.reason)
        shortened = right.data.rstrip().rpartition(b"\n")[0]
        if self.checker.check(text, shortened, answer.data).accepted:
            return Result(Verdict.UNKNOWN, reason="the checker does not read the whole output")
        return result

    def same_lines(self, expected: Sequence[str], got: Sequence[str]) -> bool:
        if expected == got:
            return True
        if self.rules.tokens:
            return self.rules.same("\n".join(expected), "\n".join(got))
        return len(expected) == len(got) and all(map(self.rules.same, expected, got))

    def settled(self, result: Result) -> Result:
        """A refusal that was in doubt stands once the checker has accepted something."""
        if result.refusal is None or not (self.checker and self.checker.has_accepted):
            return result
        return Result(Verdict.WRONG_ANSWER, result.expected, result.got, result.refusal or None)

    def between_ends(self, lines: Sequence[str]) -> tuple[range, str | None]:
        """The lines that are neither header nor footer, and which of those two is lacking."""
        start, stop, lacking = 0, len(lines), None
        if header := self.style.header.splitlines():
            if self.same_lines(
                lines_of(self.style.header), lines_of("\n".join(lines[: len(header)]))
            ):
                start = min(len(header), stop)
            else:
                lacking = "header"
        if footer := lines_of(self.style.footer):
            if stop - start >= len(footer) and self.same_lines(footer, lines[-len(footer) :]):
                stop -= len(footer)
            else:
                lacking = lacking or "footer"
        while stop > start and not lines[stop - 1]:
            stop -= 1
        return range(start, stop), lacking

    def _body(self, output: bytes) -> str:
        lines = lines_of(text_of(output))
        span, _ = self.between_ends(lines)
        printed = "\n".join(lines[span.start : span.stop]).lstrip("\n")
        if self.style.separator:
            printed = printed.removesuffix("\n" + trimmed(self.style.separator))
        return printed


def _kept(got: str, expected: str) -> str:
    """Enough of a wrong answer to show its first difference."""
    return got[: 2 * len(expected) + _SURPLUS_KEPT]
