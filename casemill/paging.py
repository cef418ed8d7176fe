"""Pages and their cursors. A cursor is a position, so a page costs the same anywhere in a list."""

import re
from collections.abc import Callable, Iterator, Sequence

from casemill.errors import UsageError
from casemill.records import Item, Page

#: Of the jobs that one request can ask for by id.
MOST_IDS = 200

_FIRST_PAGE = 100
_LARGEST_PAGE = 10_000
_CURSOR = re.compile(r"([0-9]{1,18}-)?[0-9]{1,9}")


def page(
    items: list[Item], positions: Sequence[tuple[int, ...]], limit: int, *, is_cut: bool = False
) -> Page[Item]:
    """There is a next page if `items` holds one more than `limit`, or was cut short."""
    has_more = len(items) > limit or (is_cut and items)
    cursor = "-".join(map(str, positions[:limit][-1])) if has_more else None
    return {"items": items[:limit], "next_cursor": cursor}


def numbers_in(cursor: str, count: int) -> list[int]:
    if not _CURSOR.fullmatch(cursor) or cursor.count("-") + 1 != count:
        raise UsageError("the cursor is not one that this list gave out")
    return [int(number) for number in cursor.split("-")]


def every(
    fetch: Callable[[str | None, int], Page[Item]], most: int | None = None
) -> Iterator[Item]:
    """The items of page after page. Pages grow, so the first items come quickly."""
    cursor, size = None, _FIRST_PAGE
    while most is None or most > 0:
        found = fetch(cursor, size if most is None else min(size, most))
        yield from found["items"]
        if (cursor := found["next_cursor"]) is None:
            return
        most = None if most is None else most - len(found["items"])
        size = min(size * 10, _LARGEST_PAGE)
