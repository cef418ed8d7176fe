"""Neighbouring cases, and their results, held without an object per case."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Batch:
    """Cases `first`, `first + 1`, ... in their problem's own encoding.

    The case at index i is `data[offsets[i]:offsets[i + 1]]` and starts on line `lines[i]` of the
    user's file. Both arrays have type code "q".
    """

    first: int
    data: bytes
    offsets: array[int]
    lines: array[int]

    @classmethod
    def of(cls, first: int, cases: Iterable[tuple[int, bytes]]) -> Batch:
        """Build a batch from (line, case) pairs."""
        pairs = list(cases)
        offsets = array("q", accumulate((len(case) for _, case in pairs), initial=0))
        data = b"".join(case for _, case in pairs)
        return cls(first, data, offsets, array("q", (line for line, _ in pairs)))

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[bytes]:
        return map(self.case, range(len(self)))

    def case(self, index: int) -> bytes:
        return self.data[self.offsets[index] : self.offsets[index + 1]]

    def part(self, start: int, stop: int) -> Batch:
        """The cases at indexes `start` up to `stop`."""
        stop = min(stop, len(self))
        if start == 0 and stop == len(self):
            return self
        base = self.offsets[start]
        offsets = array("q", (offset - base for offset in self.offsets[start : stop + 1]))
        data = self.data[base : self.offsets[stop]]
        return Batch(self.first + start, data, offsets, self.lines[start:stop])


def numbers_to_bytes(numbers: array[int]) -> bytes:
    """Little-endian on every machine, because workers of any kind read what one has stored."""
    if sys.byteorder == "big":
        numbers = array("q", numbers)
        numbers.byteswap()
    return numbers.tobytes()


def numbers_from_bytes(data: bytes) -> array[int]:
    numbers = array("q", data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


@dataclass(frozen=True, slots=True)
class Detail:
    """What few cases have to say beyond an answer. A case with an `error` has failed.

    `verdict` is None for a case that is accepted or was not judged.
    """

    error: str | None = None
    verdict: str | None = None
    expected: str | None = None
    memory_mb: float | None = None
    stderr: str | None = None


@dataclass(slots=True)
class Results:
    """Results of the first `len(self)` cases of a batch. `details` is keyed by index.

    An answer has no final line end, and is None exactly when the case has failed.
    """

    answers: list[str | None] = field(default_factory=list)
    nanoseconds: array[int] = field(default_factory=lambda: array("q"))
    details: dict[int, Detail] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.answers)

    def add(self, answer: str | None, nanoseconds: int, detail: Detail | None = None) -> None:
        if detail is not None:
            self.details[len(self.answers)] = detail
        self.answers.append(answer)
        self.nanoseconds.append(nanoseconds)
