"""A file and the places of its cases under one raw format."""

from __future__ import annotations

import os
import random
import sys
import weakref
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

from casemill_core.formats.text_format import TextFormat
from solvers.batch import Batch
from solvers.errors import InputError
from solvers.source import Source

_BATCH_CASES = 4096
_BATCH_BYTES = 4 << 20
_CASES_COMPARED = 2000


class SplitFile:
    """Cases are counted from 0, and read from the disk when they are needed.

    The file is exactly `head`, the cases, and `tail`. It stays open, so its name may go.
    Raises InputError if the format does not fit.
    """

    def __init__(self, file: Path, name: str, format: TextFormat) -> None:
        self.format = format
        self.head = self.preamble = b""
        self._fd = os.open(file, os.O_RDONLY)
        weakref.finalize(self, os.close, self._fd)
        self._offsets, self._lines = array("q", [0]), array("q")
        with file.open("rb") as stream:
            source = Source(stream, name, max_bytes=sys.maxsize, raw=True)
            for batch in format.read(source, _BATCH_CASES):
                if not self._lines:
                    self._find_head(batch)
                start = self._offsets[-1]
                if self._read(start, start + len(batch.data)) != batch.data:
                    raise InputError("its cases cannot be cut out unchanged", file=name)
                self._offsets.extend([start + offset for offset in batch.offsets[1:]])
                self._lines.extend(batch.lines)
        self.size = os.fstat(self._fd).st_size
        self.tail = self._read(self._offsets[-1], self.size)

    def __len__(self) -> int:
        return len(self._lines)

    def size_of(self, index: int) -> int:
        return self._offsets[index + 1] - self._offsets[index]

    def line_of(self, index: int) -> int:
        return self._lines[index]

    def case(self, index: int) -> bytes:
        return self._read(self._offsets[index], self._offsets[index + 1])

    def part(self, start: int, stop: int) -> Batch:
        base = self._offsets[start]
        offsets = array("q", [offset - base for offset in self._offsets[start : stop + 1]])
        data = self._read(base, self._offsets[stop])
        return Batch(start + 1, data, offsets, self._lines[start:stop], self.preamble)

    def pick(self, indexes: Sequence[int]) -> Batch:
        return Batch.of(1, ((self._lines[at], self.case(at)) for at in indexes), self.preamble)

    def batches(self) -> Iterator[Batch]:
        start = 0
        while start < len(self):
            stop = self.stop_within(start, _BATCH_CASES, _BATCH_BYTES)
            yield self.part(start, stop)
            start = stop

    def stop_within(self, start: int, cases: int, size: int) -> int:
        """Where a run from `start` ends that has at most so many cases and bytes, or one case."""
        stop = min(start + cases, len(self))
        while stop > start + 1 and self._offsets[stop] - self._offsets[start] > size:
            stop = (start + stop + 1) // 2
        return stop

    def sample(self, count: int) -> list[int]:
        """Cases other than the first and the last, the most telling first.

        State that a large case leaves behind shows in a small one, so those two lead.
        """
        inner = range(1, len(self) - 1)
        if not inner:
            return []
        spread = inner[:: 1 + len(inner) // _CASES_COMPARED]
        largest = max(spread, key=self.size_of)
        smallest = min(reversed(spread), key=self.size_of)
        others = random.Random(len(self)).sample(inner, min(count, len(inner)))
        telling = [largest, smallest, inner[len(inner) * 3 // 7], inner[0], inner[-1]]
        return list(dict.fromkeys([*telling, *others]))[:count]

    def _find_head(self, first: Batch) -> None:
        """A batch's preamble is its head, but for a plain count, and a line end that was added."""
        self.preamble = first.preamble
        head = first.preamble
        if not head and self.format.framing.kind == "count":
            start = self._read(0, 32)
            head = start[: len(start) - len(start.lstrip(b"0123456789"))] + b"\n"
        self.head = head if self._read(0, len(head)) == head else head.removesuffix(b"\n")
        self._offsets[0] = len(self.head)

    def _read(self, start: int, stop: int) -> bytes:
        return os.pread(self._fd, stop - start, start)
