"""Turns what a process printed into the answers of its cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from casemill_core.execution.text import as_text
from casemill_core.formats import style_cuts as cuts
from casemill_core.formats.style import Style
from casemill_core.formats.style_encoding import joint_answers
from casemill_core.formats.text_format import TextFormat

#: The most that a source file's process may print. Both databases cap a value at about 1 GB.
MAX_OUTPUT_BYTES = 512 << 20

#: Answers that cases gave alone, by their index among the cases that shared a process.
Witnesses = Mapping[int, str]


def answer_alone(format: TextFormat, output: bytes) -> str | None:
    """The answer in a one-case file's output. None if a raw format's style does not fit it."""
    if not format.raw:
        return format.style.answer(as_text(output))
    body = cuts.body_of(output, format.style)
    return None if body is None else format.style.exact_answer(body, 1)


def lines_alone(format: TextFormat, output: bytes) -> int:
    """How many lines a case takes up in a one-case file's output."""
    return cuts.line_count(_body(format, output) or b"")


class SharedOutput:
    """What one process printed for `count` cases.

    `printed` has the bytes written by the time that each case was over, if the run was paced.
    """

    def __init__(
        self, format: TextFormat, output: bytes, count: int, printed: Sequence[int] = ()
    ) -> None:
        self._format = format
        self._style = format.style
        self._count = count
        #: The output less its header and footer, or None if it lacks them.
        self.body = _body(format, output)
        header = self._style.header.encode()
        start = len(header) if output.startswith(header) else 0
        in_place = self.body is not None and output.startswith(self.body, start)
        usable = in_place and len(printed) == count
        self._flushed = [offset - start for offset in printed[:-1]] if usable else []

    def cut(self, lines: int, witnesses: Witnesses) -> list[str] | None:
        """Each case's answer. `lines` is the confirmed number of lines in one, or 0."""
        if len(witnesses) == self._count and self._format.raw:
            alone = [witnesses[index] for index in range(self._count)]
            inner = Style(self._style.label, self._style.separator)
            return alone if inner.output(alone, 1, self._count) == self.body else None
        for answers in [self._marked] if self._marked else self._unmarked(lines):
            if all(answers[index] == answer for index, answer in witnesses.items()):
                return answers
        return None

    def joint(self) -> list[str] | None:
        """One answer for all cases. None if labels or separators would have to be put in."""
        style = self._style
        if self.body is None or style.label or (style.separator and not self._format.raw):
            return None
        return joint_answers(self.body, self._count)

    def lacks(self, witnesses: Witnesses) -> int | None:
        """The index of a case whose answer alone is certainly not what it printed here."""
        return next((at for at, answer in witnesses.items() if not self._has(at, answer)), None)

    def disputes(self, lines: int, witnesses: Witnesses) -> bool:
        """True if the output can be cut, but only so that a witness gets another answer."""
        return self.cut(lines, witnesses) is None and self.cut(lines, {}) is not None

    def _has(self, index: int, answer: str) -> bool:
        if self._marked:
            return self._marked[index] == answer
        if self.body is None:
            return False
        label = self._style.label if self._format.raw else ""
        piece = Style(label).output([answer], index + 1, self._count)
        if not self._format.raw:
            return piece.strip() in self.body
        if index == 0:
            return self.body.startswith(piece)
        return self.body.endswith(piece) if index == self._count - 1 else piece in self.body

    @cached_property
    def _marked(self) -> list[str] | None:
        """The answers between labels or separators, which need no confirming."""
        for style in self._printed_styles():
            if self.body is None or not (style.label or style.separator):
                return None
            cut = cuts.cut_at_labels if style.label else cuts.cut_at_separators
            if answers := self._answers(cut(self.body, self._count, style)):
                return answers
        return None

    def _unmarked(self, lines: int) -> Iterator[list[str]]:
        """The answers by where the program flushed, and then by their number of lines."""
        if self.body is None:
            return
        for style in self._printed_styles():
            flushed = self._flushed
            if _ends_of_answers(flushed, self.body) and (
                answers := self._answers(cuts.cut_at(self.body, flushed, style))
            ):
                yield answers
            elif pieces := cuts.cut_by_lines(self.body, self._count, lines, style):
                # No case can have printed a part of the next one's answer.
                ends = accumulate(len(piece) + len(style.between) for piece in pieces)
                in_time = all(at <= end for at, end in zip(flushed, ends, strict=False))
                if in_time and (answers := self._answers(pieces)):
                    yield answers

    def _printed_styles(self) -> list[Style]:
        """A pack may declare a label or a separator that its solver leaves out."""
        style = self._style
        if self._format.raw:
            return [style]
        start = (self.body or b"")[:1000].decode(errors="replace")
        label = style.label if style.without_label(start, 1) is not None else ""
        return list(dict.fromkeys([Style(label, style.separator), Style(label)]))

    def _answers(self, pieces: list[bytes] | None) -> list[str] | None:
        if pieces is None:
            return None
        if self._format.raw:
            return self._style.exact_answers(pieces)
        numbered = enumerate(pieces, 1)
        return [self._style.tidy_answer(piece.decode(), number) for number, piece in numbered]


def _body(format: TextFormat, output: bytes) -> bytes | None:
    if format.raw:
        return cuts.body_of(output, format.style)
    return format.style.without_ends(as_text(output)).encode()


def _ends_of_answers(offsets: Sequence[int], body: bytes) -> bool:
    """True if every case wrote something, and ended a line. A full buffer does neither."""
    rising = all(before < after for before, after in pairwise([0, *offsets, len(body)]))
    return bool(offsets) and rising and all(body[end - 1 : end] == b"\n" for end in offsets)
