"""An input file with the places of its cases, and the files that can be made of some of them."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import cast

from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.format import Format
from casemill_core.formats.style import Style
from casemill_core.formats.text_format import ONE_CASE, TextFormat
from solvers.batch import Batch
from solvers.errors import InputError
from solvers.source import Source

_BATCH_CASES = 4096


@dataclass(frozen=True, slots=True)
class CaseFile:
    """Cases are counted from 0.

    `own` is the user's file where the format was inferred, and so may be wrong. The offsets of
    `cases` then point into it.
    """

    format: Format
    cases: Batch
    own: FileBytes | None = None

    @classmethod
    def split(cls, own: FileBytes, format: TextFormat) -> CaseFile:
        """By a raw format. Raises InputError if that does not fit."""
        offsets, lines, preamble = array("q", [0]), array("q"), b""
        with own.path.open("rb") as stream:
            source = Source(stream, max_bytes=sys.maxsize, raw=True)
            for batch in format.read(source, _BATCH_CASES):
                if not lines:
                    preamble, offsets[0] = batch.preamble, _head_size(own, format, batch.preamble)
                start = offsets[-1]
                if own[start : start + len(batch.data)] != batch.data:
                    raise InputError("its cases cannot be cut out unchanged", file=source.name)
                offsets.extend(map(start.__add__, batch.offsets[1:]))
                lines.extend(batch.lines)
        return cls(format, Batch(1, cast("bytes", own), offsets, lines, preamble), own)

    @classmethod
    def whole(cls, own: FileBytes) -> CaseFile:
        """Any file as one case."""
        cases = Batch(1, cast("bytes", own), array("q", [0, len(own)]), array("q", [1]))
        return cls(ONE_CASE, cases, own)

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def all(self) -> range:
        return range(len(self.cases))

    def with_style(self, style: Style) -> CaseFile:
        assert isinstance(self.format, TextFormat)
        return replace(self, format=replace(self.format, style=style))

    def written(self, indexes: Sequence[int]) -> Iterable[bytes]:
        """A valid input file of these cases."""
        return self.format.write(map(self.cases.case, indexes), len(indexes), self.cases.preamble)

    def on_disk(self, span: range) -> tuple[FileBytes, array[int] | None]:
        """The same, with the offset of each case and then of the tail, if those can be told."""
        if self.own is not None and span == self.all:
            return self.own, self.cases.offsets
        sizes = array("q", [0])

        def measured(pieces: Iterable[bytes]) -> Iterator[bytes]:
            for piece in pieces:
                sizes[-1] += len(piece)
                yield piece

        def marked(items: Iterable[bytes]) -> Iterator[bytes]:
            for item in items:
                sizes.append(0)
                yield item

        cases = map(self.cases.case, span)
        if isinstance(self.format, TextFormat):
            pieces = self.format.pieces(cases, len(span), self.cases.preamble)
            file = FileBytes.of(measured(marked(pieces)))
            return file, array("q", accumulate(sizes[1:-1]))
        # A problem that writes its own files is taken to write each case when it asks for it.
        file = FileBytes.of(measured(self.format.write(marked(cases), len(span))))
        bounds = array("q", accumulate(sizes))
        return file, bounds if all(a < b for a, b in pairwise(bounds)) else None


def _head_size(own: FileBytes, format: TextFormat, preamble: bytes) -> int:
    """A preamble is the file's head, but for a plain count, and a line end that was added."""
    head = preamble
    if not head and format.framing.kind == "count":
        start = own[:32]
        head = start[: len(start) - len(start.lstrip(b"0123456789"))] + b"\n"
    return len(head) - (own[: len(head)] != head)
