"""Results of many neighbouring cases in one row, since a row each would be most of their cost.

A block holds done cases that have nothing but a short answer and times. A case is in a block or
has a row of its own, never both. Answers are UTF-8 with NUL between them, which no answer holds.

Numbers have 64 bits, of which most are zero. They are stored as a byte that says how many bytes of
each are kept, then the lowest byte of every number, then the next of every number, and so on.
"""

import heapq
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, select

from db.schema import case_blocks

#: Fewer cases are as cheap in rows.
LEAST_CASES = 200
MOST_CASES = 4096
#: For the mean of a block's answers, so that a page of cases stays small.
MOST_ANSWER_BYTES = 256
_BLOCKS_PER_READ = 8
_NUMBERS = ("lines", "nanoseconds", "cpu_nanoseconds")


class CaseBlock:
    def __init__(self, row: Row[*tuple[Any, ...]]) -> None:
        self._row = row
        self.first: int = row.first_case
        self.last: int = row.last_case
        self.task: int = row.task
        self.timing: int | None = row.timing
        self.size = len(row.answers)

    @cached_property
    def answers(self) -> list[str]:
        return bytes(self._row.answers).decode().split("\0")

    @cached_property
    def lines(self) -> Sequence[int]:
        return unpacked(self._row.lines)

    @cached_property
    def nanoseconds(self) -> Sequence[int]:
        return unpacked(self._row.nanoseconds)

    @cached_property
    def cpu_nanoseconds(self) -> Sequence[int]:
        """Empty where they were not taken."""
        return unpacked(self._row.cpu_nanoseconds)


def packed(numbers: Iterable[int]) -> bytes:
    values = array("q", numbers)
    if sys.byteorder == "big":
        values.byteswap()
    data = values.tobytes()
    planes = [data[byte::8] for byte in range(8)]
    while len(planes) > 1 and planes[-1] == bytes(len(values)):
        planes.pop()
    return b"".join([bytes([len(planes)]), *planes])


def unpacked(data: bytes) -> Sequence[int]:
    count = (len(data) - 1) // data[0]
    whole = bytearray(8 * count)
    for byte in range(data[0]):
        whole[byte::8] = data[1 + byte * count : 1 + (byte + 1) * count]
    values = array("q", whole)
    if sys.byteorder == "big":
        values.byteswap()
    return values


def from_case(
    connection: Connection, job: int, first: int, last: int, *, answers_only: bool = False
) -> Iterator[CaseBlock]:
    """The blocks that hold any of these cases, in order. They are read a few at a time."""
    wanted = [each for each in case_blocks.c if not (answers_only and each.name in _NUMBERS)]
    query = select(*wanted).where(case_blocks.c.job == job).order_by(case_blocks.c.last_case)
    query = query.execution_options(binary=True)
    # No block is longer than this, so the key bounds the search from both sides.
    query = query.where(
        case_blocks.c.last_case < last + MOST_CASES, case_blocks.c.first_case <= last
    )
    count = 1
    while first <= last:
        rows = connection.execute(query.where(case_blocks.c.last_case >= first).limit(count)).all()
        yield from map(CaseBlock, rows)
        if len(rows) < count:
            return
        first, count = rows[-1].last_case + 1, _BLOCKS_PER_READ


def slowest(
    connection: Connection,
    job: int,
    after: tuple[int, int],
    best: list[tuple[int, int]],
    limit: int,
) -> list[tuple[int, int]]:
    """`best` with the blocks' cases merged in. All are (-nanoseconds, number), in that order."""
    of_job = case_blocks.c.job == job
    peaks = select(case_blocks.c.slowest_nanoseconds, case_blocks.c.last_case).where(of_job)
    times = select(case_blocks.c.first_case, case_blocks.c.nanoseconds).where(of_job)
    timed = ((-peak, last) for peak, last in connection.execute(peaks).all() if peak is not None)
    for peak, last in sorted(timed):
        floor = -best[-1][0] if len(best) >= limit else 0
        if -peak < floor:
            break
        for first, data in connection.execute(times.where(case_blocks.c.last_case == last)).all():
            found = (
                (-time, number)
                for number, time in enumerate(unpacked(data), first)
                if floor <= time <= -after[0] and (-time, number) > after
            )
            best = heapq.nsmallest(limit, [*best, *found])
    return best
