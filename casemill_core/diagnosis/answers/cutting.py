"""Cuts an output into each case's lines at its marks: labels, or else separators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from casemill_core.formats.style import Style
from casemill_core.grading.text import lines_of, trimmed

NOTHING = range(0)


@dataclass(slots=True)
class Cut:
    """The indexes of each case's lines, or None where they are unknown, and of other lines.

    It is `sure` if it rests on marks or on a rule that all the answers follow.
    """

    spans: list[range | None]
    surplus: list[int] = field(default_factory=list)
    sure: bool = True

    @property
    def fits(self) -> bool:
        return not self.surplus and all(self.spans)

    def moved(self, by: int) -> Cut:
        if not by:
            return self
        spans = [span and range(span.start + by, span.stop + by) for span in self.spans]
        return Cut(spans, [index + by for index in self.surplus], self.sure)


def cut_by_label(lines: Sequence[str], count: int, style: Style, ignore_case: bool) -> Cut | None:
    """None if no line has a label."""
    if not style.label:
        return None
    # A label such as "{case}. " can also start a line inside an answer, so it must be the next.
    bare = not style.label_has_words
    starts: list[int] = []
    numbers: list[int] = []
    for index, line in enumerate(lines):
        number = style.label_number(line + " ", ignore_case)
        if number is not None and (not bare or number == len(numbers) + 1):
            starts.append(index)
            numbers.append(number)
    if not starts:
        return None
    if len(starts) == count:
        # Each case has an answer, so a wrong number is that answer's fault.
        numbers = list(range(1, count + 1))
    cut = Cut([NOTHING] * count, _with_text(lines, 0, starts[0]))
    mark = lines_of(trimmed(style.separator))
    for number, (start, stop) in zip(numbers, pairwise([*starts, len(lines)]), strict=True):
        if not 1 <= number <= count or cut.spans[number - 1]:
            cut.surplus += _with_text(lines, start, stop)
            continue
        if style.separator:
            stop = _without_blanks(lines, start, stop).stop
            if stop - len(mark) > start and list(lines[stop - len(mark) : stop]) == mark:
                stop -= len(mark)
        cut.spans[number - 1] = range(start, stop)
    return cut


def cut_by_separator(lines: Sequence[str], count: int, style: Style) -> Cut | None:
    """None if there is no separator among the lines."""
    if not style.separator:
        return None
    mark = lines_of(trimmed(style.separator)) or [""]
    bounds, start = [], 0
    for index, line in enumerate(lines):
        if index >= start and line == mark[0] and list(lines[index : index + len(mark)]) == mark:
            bounds.append((start, index))
            start = index + len(mark)
    if not bounds:
        return None
    spans = [
        span for a, b in [*bounds, (start, len(lines))] if (span := _without_blanks(lines, a, b))
    ]
    surplus = [index for span in spans[count:] for index in span if lines[index]]
    return Cut([*spans[:count], *[NOTHING] * (count - len(spans))], surplus)


def separator_is_telling(answers: Sequence[str], style: Style) -> bool:
    """It is not if an answer is empty, or holds the separator itself."""
    if not style.separator:
        return False
    mark = f"\n{trimmed(style.separator)}\n"
    return all(text and mark not in f"\n{text}\n" for text in map(trimmed, answers))


def _without_blanks(lines: Sequence[str], start: int, stop: int) -> range:
    while start < stop and not lines[start]:
        start += 1
    while start < stop and not lines[stop - 1]:
        stop -= 1
    return range(start, stop)


def _with_text(lines: Sequence[str], start: int, stop: int) -> list[int]:
    return [index for index in range(start, stop) if lines[index]]
