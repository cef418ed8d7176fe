"""Matches the lines of an output to cases: by label, else by separator, else by line counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from solvers.formats.style import NUMBER
from solvers.judging.lines import lines_of, trimmed
from solvers.judging.rules import Rules


@dataclass(slots=True)
class Cut:
    """Each case's text with its label, or None; and the indexes of lines that belong to none."""

    pieces: list[str | None]
    surplus: list[int] = field(default_factory=list)
    by_line_counts: bool = False


def cut_by_marks(lines: Sequence[str], count: int, rules: Rules) -> Cut | None:
    """None if the output has neither labels nor separators."""
    return _by_label(lines, count, rules) or _by_separator(lines, count, rules)


def cut_like(lines: Sequence[str], answers: Sequence[str], rules: Rules) -> Cut:
    """Cut an output whose answers should be set out like these."""
    if cut := _by_label(lines, len(answers), rules):
        return cut
    if len(answers) == 1 and (rules.checker or "\n" in answers[0]):
        return Cut(["\n".join(lines) if lines or not trimmed(answers[0]) else None])
    if _separator_is_telling(answers, rules) and (cut := _by_separator(lines, len(answers), rules)):
        return cut
    if len(lines) == line_count(answers, rules):
        return Cut(list(_by_position(lines, answers, rules)), by_line_counts=True)
    return _by_lines_with_text(lines, answers, rules)


def line_count(answers: Sequence[str], rules: Rules) -> int:
    """How many lines the judge output has, up to its last with text."""
    text = rules.problem.join(answers).rstrip()
    return text.count("\n") + 1 if text else 0


def _by_label(lines: Sequence[str], count: int, rules: Rules) -> Cut | None:
    if not (label := rules.style.label):
        return None
    # A label such as "{case}. " can also start a line inside an answer, so it must be the next.
    bare = not any(map(str.isalpha, label.replace(NUMBER, "")))
    starts: list[int] = []
    numbers: list[int] = []
    for index, line in enumerate(lines):
        number = rules.style.label_number(line + " ", rules.ignore_case)
        if number is not None and (not bare or number == len(numbers) + 1):
            starts.append(index)
            numbers.append(number)
    if not starts:
        return None
    if len(starts) == count:
        # Each case has an answer, so a wrong number is that answer's fault.
        numbers = list(range(1, count + 1))
    cut = Cut([None] * count, _with_text(lines, 0, starts[0]))
    mark = trimmed(rules.style.separator)
    for number, (start, stop) in zip(numbers, pairwise([*starts, len(lines)]), strict=True):
        if not 1 <= number <= count or cut.pieces[number - 1] is not None:
            cut.surplus += _with_text(lines, start, stop)
            continue
        piece = "\n".join(lines[start:stop])
        if rules.style.separator:
            piece = piece.rstrip().removesuffix(f"\n{mark}")
        cut.pieces[number - 1] = piece
    return cut


def _by_separator(lines: Sequence[str], count: int, rules: Rules) -> Cut | None:
    if not rules.style.separator:
        return None
    mark = lines_of(trimmed(rules.style.separator)) or [""]
    spans, start = [], 0
    for index, line in enumerate(lines):
        if index >= start and line == mark[0] and list(lines[index : index + len(mark)]) == mark:
            spans.append((start, index))
            start = index + len(mark)
    if not spans:
        return None
    spans = [(a, b) for a, b in [*spans, (start, len(lines))] if any(lines[a:b])]
    pieces: list[str | None] = ["\n".join(lines[a:b]).strip("\n") for a, b in spans[:count]]
    surplus = [index for a, b in spans[count:] for index in _with_text(lines, a, b)]
    return Cut(pieces + [None] * (count - len(pieces)), surplus)


def _separator_is_telling(answers: Sequence[str], rules: Rules) -> bool:
    """It is not if an answer is empty, or holds the separator itself."""
    if not rules.style.separator:
        return False
    mark = f"\n{trimmed(rules.style.separator)}\n"
    return all(text and mark not in f"\n{text}\n" for text in map(trimmed, answers))


def _by_position(lines: Sequence[str], answers: Sequence[str], rules: Rules) -> Iterator[str]:
    at = 0
    for number, answer in enumerate(answers, 1):
        own = rules.problem.join([answer]).count("\n")
        at += rules.problem.join([answer], number).count("\n")
        yield "\n".join(lines[at - own : at])


def _by_lines_with_text(lines: Sequence[str], answers: Sequence[str], rules: Rules) -> Cut:
    """Where the totals differ, blank lines do not count, so that a stray one shifts nothing."""
    marks = set(lines_of(rules.style.separator))
    filled = [index for index, line in enumerate(lines) if line and line not in marks]
    cut, at = Cut([], by_line_counts=True), 0
    for answer in answers:
        own = lines_of(rules.style.labelled(answer, 1))
        wanted = sum(1 for line in own if line and line not in marks)
        if taken := filled[at : at + wanted]:
            cut.pieces.append("\n".join(lines[taken[0] : taken[-1] + 1]))
        else:
            cut.pieces.append(None if wanted else "")
        at += wanted
    cut.surplus = filled[at:]
    return cut


def _with_text(lines: Sequence[str], start: int, stop: int) -> list[int]:
    return [index for index in range(start, stop) if lines[index]]
