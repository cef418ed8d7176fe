"""Runs programs side by side. Each thread only waits for its process."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


def each(
    work: Callable[[Item], Value], items: Iterable[Item], slots: int
) -> list[tuple[Item, Value]]:
    """Each item with its value, in order, with up to `slots` under way at once."""
    items = list(items)
    if slots == 1 or len(items) < 2:
        return [(item, work(item)) for item in items]
    pool = ThreadPoolExecutor(min(slots, len(items)))
    try:
        return list(zip(items, pool.map(work, items), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def spread(count: int, most: int) -> list[int]:
    """Up to `most` indexes below `count`, evenly from the first to the last."""
    if count <= most:
        return list(range(count))
    return [step * (count - 1) // (most - 1) for step in range(most)]
