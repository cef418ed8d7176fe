"""Expected answers that come as one file, and must be cut into one for each case."""

from __future__ import annotations

from collections.abc import Sequence

from casemill_core.diagnosis.answers.alignment import cut_like
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.answers.cutting import Cut, cut_by_label, cut_by_separator
from casemill_core.grading.text import Printed
from solvers.errors import InputError
from solvers.plurals import counted


class AnswerFile:
    """`one_line` says that every right answer is known to be one line."""

    def __init__(
        self,
        printed: Printed,
        name: str,
        count: int,
        comparer: CaseComparer,
        one_line: bool = False,
    ) -> None:
        self.printed = printed
        self.name = name
        self._count = count
        self._comparer = comparer
        self._one_line = one_line
        span, _ = comparer.between_ends(printed.lines)
        self._start = span.start
        self._lines = printed.lines
        if len(span) < len(printed.lines):
            self._lines = printed.lines[span.start : span.stop]

    def by_marks(self) -> list[str] | None:
        """The answers, if the file itself shows where each starts. Raises InputError."""
        style, lines, count = self._comparer.style, self._lines, self._count
        if cut := cut_by_label(lines, count, style, self._comparer.rules.ignore_case):
            return self._fitting(cut, labelled=True)
        if self._one_line or not count:
            if (answers := self.by_lines()) is None:
                raise self.misfit()
            return answers
        if count == 1:
            return self._fitting(Cut([range(len(lines))]))
        cut = cut_by_separator(lines, count, style)
        return self._fitting(cut) if cut and cut.fits else None

    def by_lines(self) -> list[str] | None:
        """A line for each case. That proves nothing: answers of 2, 0 and 1 lines also make 3."""
        if len(self._lines) != self._count:
            return None
        nothing = "" if self._comparer.format.join([""]) else "\n"
        return [line or nothing for line in self._lines]

    def like(self, known: Sequence[str | None]) -> tuple[list[str | None], bool]:
        """Cut as these answers are. None where that fails; and whether the cut is sure.

        Lines that no answer has may end one case or start the next, so both are unknown.
        """
        if self._lines and not any(answer and answer.strip() for answer in known):
            known = [None] * len(known)  # A program that prints nothing shows no rule.
        cut = cut_like(self._lines, known, self._comparer)
        spans = cut.spans
        surplus = set(cut.surplus)
        filled = [index for index, span in enumerate(spans) if span]
        for index, span in enumerate(list(spans) if surplus else ()):
            if not span:
                continue
            start, stop = span.start, span.stop
            before = self._nearest(start - 1, -1) in surplus
            after = self._nearest(stop, 1) in surplus
            if (before and index != filled[0]) or (after and index != filled[-1]):
                spans[index] = None
            else:
                spans[index] = range(0 if before else start, len(self._lines) if after else stop)
        if surplus and not filled:
            spans = [None] * len(spans)
        answers = [None if span is None else self._text(span) for span in spans]
        return answers, cut.sure

    def without_runs(self, known: Sequence[str | None]) -> list[str] | None:
        """The answers, if marks or these other answers show beyond doubt where each starts."""
        try:
            if (answers := self.by_marks()) is not None:
                return answers
        except InputError:
            return None
        if len(known) != self._count or None in known:
            return None
        like, sure = self.like(known)
        return [answer or "" for answer in like] if sure and None not in like else None

    def misfit(self) -> InputError:
        """Why the file cannot be cut without more to go by."""
        cases = counted(self._count, "case")
        if (
            cut := cut_by_separator(self._lines, self._count, self._comparer.style)
        ) and cut.surplus:
            return self._stray(cut)
        hint = "Is it the answer file of this input?"
        if not self._one_line and len(self._lines) > self._count:
            hint = "For answers of several lines, use --program, or a `label` or `separator`."
        reason = f"cannot match its {counted(len(self._lines), 'line')} to {cases}"
        return InputError(reason, file=self.name, hint=hint)

    def _fitting(self, cut: Cut, labelled: bool = False) -> list[str]:
        if cut.surplus:
            raise self._stray(cut)
        style, ignore_case = self._comparer.style, self._comparer.rules.ignore_case
        answers = []
        for number, span in enumerate(cut.spans, 1):
            if labelled and not span:
                raise InputError("there is no answer for this case", file=self.name, case=number)
            text = self._text(span or range(0))
            body = style.without_label(text, number, ignore_case) if labelled else text
            if body is None:
                raise InputError("the label has another number", file=self.name, case=number)
            answers.append(body)
        return answers

    def _stray(self, cut: Cut) -> InputError:
        reason = f"this line belongs to none of the input's {counted(self._count, 'case')}"
        return InputError(reason, file=self.name, line=self._start + cut.surplus[0] + 1)

    def _text(self, span: range) -> str:
        text = "\n".join(self._lines[span.start : span.stop])
        return text if text.strip() else "\n" * len(span)

    def _nearest(self, index: int, step: int) -> int:
        """The first line with text from this one on, in either direction."""
        while 0 <= index < len(self._lines) and not self._lines[index]:
            index += step
        return index
