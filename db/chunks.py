"""Cutting many items into groups that each make one statement or one short transaction."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def chunked(
    items: Iterable[Item],
    most_items: int = 1000,
    most_bytes: float = math.inf,
    size: Callable[[Item], int] = lambda item: 0,
) -> Iterator[list[Item]]:
    """A group ends with the item that reaches a limit. The default suits the values of an IN."""
    group: list[Item] = []
    total = 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= most_bytes or len(group) >= most_items:
            yield group
            group, total = [], 0
    if group:
        yield group
