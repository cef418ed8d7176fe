"""Two answers side by side, cut to the place where they first differ, with that place marked."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple, Self

from casemill_core.grading.rules import Rules

# Blanks at the end of a line never count, so they belong to the line end.
_ANY_PIECE = re.compile(r"\S+|[^\S\n]*\n|[^\S\n]+")
_TOKEN_OR_LINE_END = re.compile(r"\S+|\n")
_TOKEN = re.compile(r"\S+")
_SPACE_SIGNS = str.maketrans({" ": "␣", "\t": "→", "\n": "↵\n"})
_SHORT_TOKEN = 12
_LONGEST_MARK = 24
_LINES_ABOVE = 3
_CHUNK = 4096


class MarkedText(NamedTuple):
    """`marked` is empty where this text ends and the other goes on."""

    before: str
    marked: str
    after: str


class Contrast(NamedTuple):
    """`offset` and `line` are where the expected answer parts from the other."""

    expected: MarkedText
    got: MarkedText
    offset: int
    line: int

    @classmethod
    def stored(cls, difference: Mapping[str, Any]) -> Self:
        """From a case's feedback, where the texts are not kept whole."""
        sides = (difference["expected"], difference["got"])
        expected, got = (
            MarkedText(a, b.translate(_SPACE_SIGNS).rstrip("\n"), c) for a, b, c in sides
        )
        return cls(expected, got, 0, difference["line"])


class Window(NamedTuple):
    """How many characters to keep around a difference, and whether only those of its line."""

    before: int
    after: int
    one_line: bool


IN_A_CELL = Window(10, 40, one_line=True)
IN_A_SENTENCE = Window(80, 80, one_line=True)
IN_A_BLOCK = Window(300, 4000, one_line=False)


def contrast(expected: str, got: str, rules: Rules, window: Window) -> Contrast | None:
    """None if the rules see no difference. Answers are never split up: they may have megabytes."""
    expected, got = (text.rstrip().lstrip("\n") for text in (expected, got))
    if (spans := _first_difference(expected, got, rules)) is None:
        return None
    offset = spans[0][0]
    return Contrast(
        _around(expected, *spans[0], window),
        _around(got, *spans[1], window),
        offset,
        expected.count("\n", 0, offset) + 1,
    )


def _first_difference(expected: str, got: str, rules: Rules) -> list[tuple[int, int]] | None:
    shared = _shared_length(expected, got)
    start = max(0, *(expected.rfind(blank, 0, shared) for blank in " \t\n"))
    for one, other in zip_longest(_pieces(expected, start, rules), _pieces(got, start, rules)):
        if one is None or other is None:
            return [
                piece.span() if piece else (len(text), len(text))
                for piece, text in ((one, expected), (other, got))
            ]
        a, b = one[0], other[0]
        if a[-1] == b[-1] == "\n" or (a == b if a.isspace() else rules.same(a, b)):
            continue
        if max(len(a), len(b)) <= _SHORT_TOKEN:
            return [one.span(), other.span()]
        head = _shared_length(a, b)
        tail = _shared_length(a[head:][::-1], b[head:][::-1])
        return [(piece.start() + head, piece.end() - tail) for piece in (one, other)]
    return None


def _pieces(text: str, start: int, rules: Rules) -> Iterator[re.Match[str]]:
    """The parts of an answer that the rules compare."""
    by_line = _ANY_PIECE if rules.tolerance is None else _TOKEN_OR_LINE_END
    return (_TOKEN if rules.tokens else by_line).finditer(text, start)


def _shared_length(one: str, other: str) -> int:
    at = 0
    while at < len(one) and one[at : at + _CHUNK] == other[at : at + _CHUNK]:
        at += _CHUNK
    alike = map(str.__eq__, one[at : at + _CHUNK], other[at : at + _CHUNK])
    return min(at + sum(takewhile(bool, alike)), len(one))


def _around(text: str, start: int, stop: int, window: Window) -> MarkedText:
    stop = min(stop, start + _LONGEST_MARK)
    first, last = max(0, start - window.before), stop + window.after
    before, after = text[first:start], text[stop:last]
    marked = text[start:stop].translate(_SPACE_SIGNS)
    if window.one_line:
        before = before.rpartition("\n")[2]
        after = "" if marked.endswith("\n") else after.partition("\n")[0]
        marked = marked.rstrip("\n")
    elif before.count("\n") > _LINES_ABOVE:
        before = "\n".join(["", *before.split("\n")[-1 - _LINES_ABOVE :]])
    is_cut = len(before) < start
    return MarkedText("…" * is_cut + before, marked, after + "…" * (stop + len(after) < len(text)))
