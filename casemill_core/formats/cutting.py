"""Cuts an output into a piece for each case: at its marks, at given places, or evenly.

The output may be wrong, so blanks and line ends are read leniently. A piece keeps its label.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

from casemill_core.formats.file_bytes import Bytes
from casemill_core.formats.style import Style

#: A start and a stop offset.
Span = tuple[int, int]

_CHUNK_BYTES = 1 << 20
_LINE_END = re.compile(rb"\n")
_REST_OF_LINE = rb"[ \t\r]*(?:\n|\Z)"


@dataclass(slots=True)
class Cut:
    """A piece is None where it is not known. `surplus` is text that belongs to no case.

    It is `complete` if a mark, a place or a rule was found for every case, in order.
    """

    output: Bytes
    starts: array[int] = field(default_factory=lambda: array("q"))
    stops: array[int] = field(default_factory=lambda: array("q"))
    surplus: list[Span] = field(default_factory=list)
    complete: bool = True

    @classmethod
    def at(cls, output: Bytes, start: int, stops: Iterable[int]) -> Cut:
        """Neighbouring pieces."""
        ends = array("q", stops)
        return cls(output, array("q", [start]) + ends[:-1], ends)

    def add(self, span: Span | None) -> None:
        self.starts.append(span[0] if span else -1)
        self.stops.append(span[1] if span else -1)

    def extend(self, other: Cut, offset: int) -> None:
        """Add the pieces of an output that stands at `offset` in this one."""
        self.starts.extend(start + offset if start >= 0 else -1 for start in other.starts)
        self.stops.extend(map(offset.__add__, other.stops))
        self.surplus += ((start + offset, stop + offset) for start, stop in other.surplus)

    def __len__(self) -> int:
        return len(self.stops)

    def __getitem__(self, index: int) -> bytes | None:
        start = self.starts[index]
        return None if start < 0 else self.output[start : self.stops[index]]

    def __iter__(self) -> Iterator[bytes | None]:
        return map(self.__getitem__, range(len(self)))


def body_of(output: Bytes, style: Style) -> Span:
    """Where the output is, less its header and footer as far as it has them."""
    start, stop = 0, len(output)
    if style.header and (found := re.match(_pattern_of(style.header), output[:_CHUNK_BYTES])):
        start = found.end()
    if style.footer:
        near = max(start, stop - _CHUNK_BYTES)
        pattern = rb"(?m)^%b\s*\Z" % _pattern_of(style.footer) if style.footer.strip() else rb"\n\Z"
        if found := re.search(pattern, output[near:stop]):
            stop = near + found.start()
    return start, stop


def cut_at_marks(output: Bytes, count: int, style: Style, ignore_case: bool = False) -> Cut | None:
    """At labels, or else at separators. None if the output shows neither."""
    body = body_of(output, style)
    if style.label and (cut := _cut_at_labels(output, body, count, style, ignore_case)):
        return cut
    if count == 1:
        return Cut.at(output, body[0], [body[1]])
    return _cut_at_separators(output, body, count, style) if style.separator else None


def cut_at_flushes(output: Bytes, printed: Sequence[int], count: int, style: Style) -> Cut | None:
    """`printed` has the size of the output when each case ended. None unless each added to it."""
    start, stop = body_of(output, style)
    stops = [*printed[:-1], stop]
    is_rising = len(printed) == count and all(a < b for a, b in pairwise([start, *stops]))
    return Cut.at(output, start, stops) if is_rising else None


def cut_evenly(output: Bytes, count: int, style: Style) -> Cut | None:
    """The same number of lines for each case. That proves nothing: 2, 0 and 1 also make three."""
    start, stop = body_of(output, style)
    if style.separator and b"\n" + style.between.encode() in output[start : start + _CHUNK_BYTES]:
        return None
    tail = output[max(start, stop - _CHUNK_BYTES) : stop]
    line_ends = sum(chunk.count(b"\n") for _, chunk in _chunks(output, (start, stop)))
    with_text = line_ends - tail.count(b"\n", len(tail.rstrip())) + bool(tail.strip())
    for lines in (with_text, line_ends):
        if count and lines and lines % count == 0:
            each = lines // count
            ends = chain.from_iterable(
                map(at.__add__, map(re.Match.end, _LINE_END.finditer(chunk)))
                for at, chunk in _chunks(output, (start, stop))
            )
            return Cut.at(output, start, [*islice(ends, each - 1, lines - 1, each), stop])
    return None


def spans_of(pattern: re.Pattern[bytes], output: Bytes, within: Span) -> Iterator[Span]:
    """Where a pattern matches. It may not reach across lines."""
    for at, chunk in _chunks(output, within):
        for found in pattern.finditer(chunk):
            yield at + found.start(), at + found.end()


def _cut_at_labels(
    output: Bytes, body: Span, count: int, style: Style, ignore_case: bool
) -> Cut | None:
    label, flags = style.label_pattern.encode(), re.MULTILINE | re.IGNORECASE * ignore_case
    wanted = list(range(1, count + 1))
    starts: list[int] = []
    numbers: list[int] = []
    # A label with words is also known in the middle of a line, as after a forgotten line end.
    for pattern in (b"^" + label, label)[: 1 + style.label_has_words]:
        starts, numbers = [], []
        for at, chunk in _chunks(output, body):
            for found in re.finditer(pattern, chunk, flags):
                # One such as "{case}. " can also start a line of an answer, so it must be in turn.
                if style.label_has_words or int(found[1]) - len(numbers) in (0, 1):
                    starts.append(at + found.start())
                    numbers.append(int(found[1]))
        if numbers == wanted:
            break
    if not starts:
        return None
    cut = Cut(output, array("q", [0]) * count, array("q", [0]) * count, [], numbers == wanted)
    if output[body[0] : starts[0]].strip():
        cut.surplus.append((body[0], starts[0]))
    between = style.between.encode()
    # Where each case has an answer, a wrong number is that answer's fault.
    numbers = wanted if len(starts) == count else numbers
    for number, (start, stop) in zip(numbers, pairwise([*starts, body[1]]), strict=True):
        if not 1 <= number <= count or cut.stops[number - 1]:
            cut.surplus.append((start, stop))
            continue
        if between and stop < body[1] and output[start:stop].endswith(b"\n" + between):
            stop -= len(between)
        cut.starts[number - 1], cut.stops[number - 1] = start, stop
    return cut


def _cut_at_separators(output: Bytes, body: Span, count: int, style: Style) -> Cut | None:
    """None unless they leave a piece for each case."""
    pattern = re.compile(b"(?m)^(?!\\Z)" + _pattern_of(style.between))
    cut, start = Cut(output), body[0]
    for end, following in spans_of(pattern, output, body):
        if end > start:
            cut.add((start, end))
        start = following
    if start < body[1]:
        cut.add((start, body[1]))
    elif len(cut):
        cut.stops[-1] = body[1]
    return cut if len(cut) == count else None


def _pattern_of(text: str) -> bytes:
    """Matches these lines, whatever blanks and line ends follow each."""
    *lines, rest = text.encode().split(b"\n")
    return b"".join(re.escape(line.rstrip()) + _REST_OF_LINE for line in lines) + re.escape(rest)


def _chunks(output: Bytes, within: Span) -> Iterator[tuple[int, bytes]]:
    """Each with its offset. They end with a line, unless that is longer than a chunk."""
    start, stop = within
    while start < stop:
        chunk = output[start : min(start + _CHUNK_BYTES, stop)]
        if start + len(chunk) < stop:
            chunk = chunk[: chunk.rfind(b"\n") + 1] or chunk
        yield start, chunk
        start += len(chunk)
