"""Neighbouring cases, and their results, held without an object per case."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Batch:
    """Cases `first`, `first + 1`, ... in their problem's own encoding.

    The case at index i is `data[offsets[i]:offsets[i + 1]]` and starts on line `lines[i]` of the
    user's file. Both arrays have type code "q". `preamble` is the text above the cases that all
    of them need; it is the same in every batch of a file.
    """

    first: int
    data: bytes
    offsets: array[int]
    lines: array[int]
    preamble: bytes = b""

    @classmethod
    def of(cls, first: int, cases: Iterable[tuple[int, bytes]], preamble: bytes = b"") -> Batch:
        """Build a batch from (line, case) pairs."""
        pairs = list(cases)
        offsets = array("q", accumulate((len(case) for _, case in pairs), initial=0))
        data = b"".join(case for _, case in pairs)
        return cls(first, data, offsets, array("q", (line for line, _ in pairs)), preamble)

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
        return Batch(self.first + start, data, offsets, self.lines[start:stop], self.preamble)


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


class Timing(StrEnum):
    """How a case's time was taken. These words are stored, and scripts read them."""

    #: In a process or a call of its own.
    ALONE = "alone"
    #: Within a shared process, which was given one case at a time.
    PACED = "paced"
    #: The time of all the cases that shared a process: an upper bound for each.
    AT_MOST = "at-most"


@dataclass(frozen=True, slots=True)
class Detail:
    """The optional fields of a case's result. A case with an `error` has failed.

    `verdict` is None for a case that is accepted or was not judged. `timing` and `cpu_seconds`
    replace what `Results` says of the case.
    """

    error: str | None = None
    verdict: str | None = None
    expected: str | None = None
    memory_mb: float | None = None
    stderr: str | None = None
    cpu_seconds: float | None = None
    timing: Timing | None = None
    score: float | None = None
    #: What a grader has to say beside its verdict, as JSON data by name.
    feedback: Mapping[str, object] | None = None


@dataclass(slots=True)
class Results:
    """Results of the first `len(self)` cases of a batch. `details` is keyed by index.

    An answer has no final line end, and is None exactly when the case has failed.

    Cases that shared a process need no `Detail` each: `timing` holds for all, and
    `cpu_nanoseconds` is either empty or has an entry for each, negative where it is unknown.
    """

    answers: list[str | None] = field(default_factory=list)
    nanoseconds: array[int] = field(default_factory=lambda: array("q"))
    details: dict[int, Detail] = field(default_factory=dict)
    timing: Timing = Timing.ALONE
    cpu_nanoseconds: array[int] = field(default_factory=lambda: array("q"))
    #: What the user should know that is about no single case.
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def merged(cls, parts: Sequence[Results]) -> Results:
        """The results of several groups of cases as one."""
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        whole = cls(timing=max(parts, key=len).timing)
        has_cpu = any(part.cpu_nanoseconds for part in parts)
        for part in parts:
            start = len(whole)
            whole.answers += part.answers
            whole.nanoseconds.extend(part.nanoseconds)
            if has_cpu:
                whole.cpu_nanoseconds += part.cpu_nanoseconds or array("q", [-1]) * len(part)
            whole.remarks += part.remarks
            whole.details.update((start + index, each) for index, each in part.details.items())
            if part.timing is not whole.timing:
                for index in range(len(part)):
                    detail = part.details.get(index, Detail())
                    whole.details[start + index] = replace(detail, timing=part.timing_of(index))
        return whole

    def __len__(self) -> int:
        return len(self.answers)

    def add(self, answer: str | None, nanoseconds: int, detail: Detail | None = None) -> None:
        if detail is not None:
            self.details[len(self.answers)] = detail
        self.answers.append(answer)
        self.nanoseconds.append(nanoseconds)

    def timing_of(self, index: int) -> Timing:
        detail = self.details.get(index)
        return (detail and detail.timing) or self.timing
