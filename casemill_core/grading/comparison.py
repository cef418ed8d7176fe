"""Finds where two texts first differ. It reads a piece at a time, since each may be huge."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import compress, count, islice
from operator import ne
from pathlib import Path
from typing import NamedTuple

from solvers.line_ends import chunks_with_lf

#: A string is taken as it is. Bytes and files are decoded.
Text = str | bytes | Path

_PIECE = 1 << 18


class Comparison(NamedTuple):
    """Texts are cut into what `unit` matches, and `same` decides on units that are not equal.

    A `bytewise` comparison knows only ASCII, and leaves line ends and a byte order mark alone.
    """

    unit: re.Pattern[str]
    same: Callable[[str, str], bool]
    bytewise: bool = False


class Place(NamedTuple):
    """A unit, which is None at the end of the text, and what stands around it on its line."""

    line: int
    before: str
    unit: str | None
    after: str


def first_difference(
    expected: Text, got: Text, comparison: Comparison
) -> tuple[Place, Place] | None:
    """Where each text departs from the other, or None if they are alike."""
    one, other = _Reader(expected, comparison), _Reader(got, comparison)
    while True:
        if not (one.left or other.left):
            one.advance()
            other.advance()
            if one.piece and one.piece == other.piece:
                continue
            one.cut()
            other.cut()
        if not (one.fill() & other.fill()):
            break
        size = min(one.left, other.left)
        wanted, given = one.take(size), other.take(size)
        for index in compress(count(), map(ne, wanted, given)) if wanted != given else ():
            if not comparison.same(wanted[index], given[index]):
                return one.place(index - size), other.place(index - size)
    if comparison.bytewise:
        is_alike = not (one.left or other.left)
    else:
        is_alike = not (one.skip_line_ends() | other.skip_line_ends())
    return None if is_alike else (one.place(), other.place())


class _Reader:
    """The units of one text. `left` counts those of the current piece that are not yet taken."""

    def __init__(self, text: Text, comparison: Comparison) -> None:
        self._pieces = _between_words(_decoded(text, comparison.bytewise), comparison.unit.flags)
        self._unit = comparison.unit
        self._units: list[str] = []
        self._line = 1
        self._last = ""
        self.piece: tuple[str, bool] | None = None
        self.left = 0

    def advance(self) -> None:
        self.piece = next(self._pieces, None)
        if self.piece:
            self._line += self._last.count("\n")
            self._last = self.piece[0]

    def cut(self) -> None:
        text, goes_on = self.piece or ("", False)
        self._units = self._unit.findall(text)
        if goes_on and self._units == [text]:
            self._units[0] += " "  # No word has a blank, so this marks part of a longer one.
        self.left = len(self._units)

    def fill(self) -> bool:
        """False at the end of the text."""
        while self.piece and not self.left:
            self.advance()
            self.cut()
        return self.left > 0

    def take(self, size: int) -> list[str]:
        start = len(self._units) - self.left
        self.left -= size
        return self._units[start : start + size]

    def skip_line_ends(self) -> bool:
        """True if anything else follows them."""
        while self.fill() and self._units[-self.left] == "\n":
            self.left -= 1
        return self.left > 0

    def place(self, offset: int = 0) -> Place:
        text, index = self._last, len(self._units) - self.left + offset
        found = next(islice(self._unit.finditer(text), index, None)) if self.piece else None
        start, stop = found.span() if found else (len(text.rstrip()),) * 2
        before = text[text.rfind("\n", 0, start) + 1 : start]
        after = "" if found and found[0] == "\n" else text[stop:].partition("\n")[0]
        return Place(self._line + text.count("\n", 0, start), before, found and found[0], after)


def _decoded(text: Text, bytewise: bool) -> Iterator[str]:
    """Unless `bytewise`, with a final line end, so that blanks before it end their line."""
    if isinstance(text, str):
        yield from (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    elif bytewise:
        yield from (chunk.decode("ascii", "surrogateescape") for chunk in _chunks(text))
    else:
        yield from codecs.iterdecode(chunks_with_lf(_chunks(text)), "utf-8-sig", "surrogateescape")
    if not bytewise:
        yield "\n"


def _chunks(data: bytes | Path) -> Iterator[bytes]:
    if isinstance(data, bytes):
        yield from (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))
        return
    with data.open("rb", buffering=0) as file:
        yield from iter(partial(file.read, _PIECE), b"")


def _between_words(chunks: Iterable[str], flags: int) -> Iterator[tuple[str, bool]]:
    """Pieces that split no word and no gap, each with whether its last word goes on after all.

    A word longer than a piece is cut at fixed distances from its start, so alike in both texts.
    """
    held = ""
    for chunk in chunks:
        held += chunk
        while len(held) > _PIECE:
            words = re.match(r"(?s).*\s(?=\S)|\S++(?=\s)|\s+", held[: _PIECE + 1], flags)
            stop = words.end() if words else _PIECE
            yield held[:stop], words is None
            held = held[stop:]
    if held:
        yield held, False
