"""Cuts the output of one process into each case's bytes, exactly or not at all.

Every piece keeps its label. The pieces and the separators between them add up to the output.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from casemill_core.formats.style import Style


def body_of(output: bytes, style: Style) -> bytes | None:
    """An output less its header and footer. None if it lacks either."""
    header, footer = style.header.encode(), style.footer.encode()
    fits = len(output) >= len(header) + len(footer)
    if fits and output.startswith(header) and output.endswith(footer):
        return output[len(header) : len(output) - len(footer)]
    return None


def cut_at_labels(body: bytes, count: int, style: Style) -> list[bytes] | None:
    """None unless the labels 1 to `count` start lines in exactly one way."""
    between = style.between.encode()
    if not body.startswith(_visible_label(style, 1)):
        return None
    marks = [b"\n" + between + _visible_label(style, number) for number in range(2, count + 1)]
    ends, at = [], 0
    for mark in marks:
        if (at := body.find(mark, at) + 1) == 0:
            return None
        ends.append(at)
    # An answer may hold a later case's label. Then a search from the end finds other places.
    at = len(body)
    for mark, end in zip(reversed(marks), reversed(ends), strict=True):
        if (at := body.rfind(mark, 0, at + 1) + 1) != end:
            return None
    return cut_at(body, ends, style)


def cut_at_separators(body: bytes, count: int, style: Style) -> list[bytes] | None:
    """None unless there is one separator fewer than there are cases."""
    pieces = body.split(b"\n" + style.between.encode())
    if len(pieces) != count:
        return None
    return [*(piece + b"\n" for piece in pieces[:-1]), pieces[-1]]


def cut_by_lines(body: bytes, count: int, lines: int, style: Style) -> list[bytes] | None:
    """None unless the total is right for answers of this many lines each."""
    between = style.between.count("\n")
    rows = body.removesuffix(b"\n").split(b"\n") if body else []
    if lines < 1 or len(rows) != count * (lines + between) - between:
        return None
    ends = list(accumulate(len(row) + 1 for row in rows))
    return cut_at(body, ends[lines - 1 : -1 : lines + between], style)


def cut_at(body: bytes, ends: Sequence[int], style: Style) -> list[bytes] | None:
    """`ends` are the offsets at which all answers but the last end."""
    between = style.between.encode()
    pieces, start = [], 0
    for end in ends:
        if not start <= end <= len(body) or not body.startswith(between, end):
            return None
        pieces.append(body[start:end])
        start = end + len(between)
    return [*pieces, body[start:]]


def line_count(piece: bytes) -> int:
    return piece.count(b"\n") + (not piece.endswith(b"\n")) if piece else 0


def _visible_label(style: Style, number: int) -> bytes:
    """One that ends in its number keeps its space, so that 2 is not found in 25."""
    label = style.label_for(number)
    visible = label.rstrip()
    return (label[: len(visible) + 1] if visible[-1].isdigit() else visible).encode()
