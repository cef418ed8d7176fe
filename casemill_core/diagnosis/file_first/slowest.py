"""Picks the cases that may be the slowest, to be timed alone."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from statistics import median

from casemill_core.diagnosis.file_first.ranges import RangeRunner, pieces
from casemill_core.diagnosis.runs.threads import each

_WANTED = 3
_MOST_TIMED_AGAIN = 6
# Anything quicker is lost in the noise of starting a process.
_NOTABLE_NANOSECONDS = 5_000_000
_FIRST_BLOCKS = 8
_MOST_HALVINGS = 120


def slowest_paced(nanoseconds: Sequence[int], indexes: Sequence[int]) -> list[int]:
    """The slowest, and those near them: a case may have paid for a warm-up or a collection."""
    top = heapq.nlargest(_MOST_TIMED_AGAIN, indexes, key=nanoseconds.__getitem__)
    top = [index for index in top if nanoseconds[index] >= _NOTABLE_NANOSECONDS]
    if len(top) <= _WANTED:
        return top
    usual = median(nanoseconds[index] for index in indexes)
    least = max(nanoseconds[top[_WANTED - 1]] / 3, 2 * usual)
    return top[:_WANTED] + [index for index in top[_WANTED:] if nanoseconds[index] >= least]


def slowest_by_halving(runner: RangeRunner, span: range, nanoseconds: int) -> list[int]:
    """For a range that could only be timed as a whole: the cases that stand out, up to three.

    A few blocks show what a case usually costs. Then the range that is furthest above that is
    halved, again and again.
    """
    if len(span) <= _FIRST_BLOCKS:
        return list(span)
    if len(runner.seen_alone()) < 2:
        # Two, since one of them may be slow itself.
        runner.all_alone(heapq.nsmallest(2, span, key=lambda index: len(runner.cases.case(index))))
    seen = (run.nanoseconds for _, run in runner.seen_alone() if not run.detail.error)
    start_up = min(seen, default=nanoseconds)
    if nanoseconds - start_up < max(4 * _NOTABLE_NANOSECONDS, start_up / 4):
        return []

    def timed(spans: list[range]) -> list[tuple[range, int]]:
        runs = each(runner.plain, spans, runner.slots)
        return [(part, run.nanoseconds) for part, run in runs if not run.detail.error]

    if not (blocks := timed(pieces(span, _FIRST_BLOCKS))):
        return []
    start_up = min(start_up, *(took for _, took in blocks))
    usual = median((took - start_up) / len(part) for part, took in blocks)
    heap: list[tuple[float, int, int]] = []
    found: list[int] = []
    for _ in range(_MOST_HALVINGS):
        for part, took in blocks:
            expected = start_up + usual * len(part)
            if took - expected > max(2 * _NOTABLE_NANOSECONDS, expected / 5):
                heapq.heappush(heap, (expected - took, part.start, part.stop))
        if not heap or len(found) == _WANTED:
            break
        part = range(*heapq.heappop(heap)[1:])
        found += part if len(part) == 1 else ()
        blocks = timed(pieces(part, 2)) if len(part) > 1 else []
    return found
