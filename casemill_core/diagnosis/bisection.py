"""Searches among ranges of cases: for those that are at fault, and for a shortest run."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence


def parts_of(span: range, count: int = 2) -> list[range]:
    """Up to `count` ranges of about equal length that add up to this one."""
    count = min(count, len(span))
    return [span[len(span) * k // count : len(span) * (k + 1) // count] for k in range(count)]


def bisect(
    spans: Sequence[range],
    is_suspect: Callable[[range], bool],
    split: Callable[[range], Sequence[range]] = parts_of,
) -> Iterator[int]:
    """The cases that are still suspects once they stand alone, earliest first.

    A range is looked at only when all before it are settled, so the caller may stop at any case.
    """
    todo = list(reversed(spans))
    while todo:
        if not is_suspect(span := todo.pop()):
            continue
        if len(span) > 1:
            todo += reversed(split(span))
        else:
            yield from span


def least(most: int, holds: Callable[[int], bool]) -> int:
    """The least number from 2 for which `holds`, given that it does for `most`."""
    low, high = 1, 2
    while high < most and not holds(high):
        low, high = high, 2 * high
    untried = range(low + 1, min(high, most))
    return min(untried.start + bisect_left(untried, True, key=holds), most)
