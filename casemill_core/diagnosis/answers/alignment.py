"""Cuts an output that has no marks, by holding known answers against it.

Either side may be the known one: the reference's answers cut a program's output, and the answers
that a program gave alone cut an answer file.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from casemill_core.diagnosis.answers.anchors import Anchoring, Known
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.answers.cutting import (
    NOTHING,
    Cut,
    cut_by_label,
    cut_by_separator,
    separator_is_telling,
)
from casemill_core.diagnosis.answers.lengths import spans_by_first_lines
from casemill_core.grading.text import lines_of, trimmed


def cut_like(lines: Sequence[str], answers: Sequence[str | None], comparer: CaseComparer) -> Cut:
    """Cut lines that should be set out like these answers. None is an answer that is not known."""
    style, count = comparer.style, len(answers)
    given = [answer for answer in answers if answer is not None]
    if cut := cut_by_label(lines, count, style, comparer.rules.ignore_case):
        return cut
    if count == 1 and (comparer.checker or comparer.rules.tokens or not given or "\n" in given[0]):
        return Cut([range(len(lines))])
    if separator_is_telling(given, style) and (cut := cut_by_separator(lines, count, style)):
        return cut
    if len(lines) == count and not style.separator and are_single_lines(given):
        return Cut(_spans([1] * count))
    texts = [None if answer is None else comparer.format.join([answer]) for answer in answers]
    return _cut_with_blanks(lines, texts, comparer) or _cut_without_blanks(lines, texts, comparer)


def line_up(known: Known, lines: Sequence[str], comparer: CaseComparer) -> Cut:
    """Cut lines, none of them blank, in the way that leaves the fewest answers wrong."""
    best, fewest = Cut([None] * len(known), sure=False), len(known) + len(lines) + 1
    for cut in _candidates(known, lines, comparer):
        if comparer.checker:
            return cut  # Right answers may differ, so agreement says nothing.
        wrong = _count_wrong(known, lines, cut, comparer)
        if wrong < fewest:
            best, fewest = cut, wrong
        if fewest <= 1 or (best is cut and cut.sure and _usual_size(known)[1] == len(known)):
            break
    return best


def _candidates(known: Known, lines: Sequence[str], comparer: CaseComparer) -> Iterator[Cut]:
    """The likeliest first."""
    count, (usual, how_many) = len(known), _usual_size(known)
    sizes = [usual if answer is None else len(answer) for answer in known]
    by_position = Cut(_spans(sizes), sure=False) if sum(sizes) == len(lines) else None
    if by_position and set(sizes) == {usual}:
        yield Cut(by_position.spans)
    if spans := spans_by_first_lines(filter(None, known), lines, count):
        yield Cut(spans)
    if usual * count == len(lines) and 2 * how_many > count - known.count(None):
        yield Cut(_spans([usual] * count), sure=False)
    if len(lines) == count and max(sizes, default=0) == 1:
        yield Cut(_spans([1] * count), sure=False)
    if by_position:
        yield by_position
    if comparer.checker:
        spans = [span and range(span.start, min(span.stop, len(lines))) for span in _spans(sizes)]
        yield Cut(spans, list(range(sum(sizes), len(lines))), sure=False)
    yield Anchoring(known, lines, comparer.rules.same).cut()


def _cut_with_blanks(
    lines: Sequence[str], texts: Sequence[str | None], comparer: CaseComparer
) -> Cut | None:
    """Where blank lines are answers or parts of answers, they count if the totals then agree."""
    if comparer.style.separator or comparer.rules.tokens or None in texts:
        return None
    wanted = lines_of("".join(filter(None, texts)))
    if len(wanted) != len(lines) or (all(wanted) and all(lines)):
        return None
    sizes = [(text or "").count("\n") for text in texts]
    spans = [span and range(span.start, min(span.stop, len(lines))) for span in _spans(sizes)]
    return Cut(spans, sure=len(set(sizes)) == 1)


def _cut_without_blanks(
    lines: Sequence[str], texts: Sequence[str | None], comparer: CaseComparer
) -> Cut:
    """Blank lines and separators do not count, so that a stray one shifts nothing."""
    marks = {"", *lines_of(trimmed(comparer.style.separator))}
    places = [index for index, line in enumerate(lines) if line not in marks]
    known = [
        None if text is None else [line for line in lines_of(text) if line not in marks]
        for text in texts
    ]
    cut = line_up(known, [lines[index] for index in places], comparer)
    if len(places) == len(lines):
        return cut
    spans = [
        range(places[span[0]], places[span[-1]] + 1) if span else None if span is None else NOTHING
        for span in cut.spans
    ]
    return Cut(spans, [places[index] for index in cut.surplus], cut.sure)


def _count_wrong(known: Known, lines: Sequence[str], cut: Cut, comparer: CaseComparer) -> int:
    return bool(cut.surplus) + sum(
        span is None or not comparer.same_lines(answer, lines[span.start : span.stop])
        for answer, span in zip(known, cut.spans, strict=True)
        if answer is not None
    )


def _usual_size(known: Known) -> tuple[int, int]:
    """The commonest number of lines, and how many answers have it."""
    sizes = Counter(len(answer) for answer in known if answer is not None)
    return sizes.most_common(1)[0] if sizes else (1, 1)


def are_single_lines(answers: Sequence[str]) -> bool:
    return all(answers) and "\n" not in "".join(answers)


def _spans(sizes: Sequence[int]) -> list[range | None]:
    return [range(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]
