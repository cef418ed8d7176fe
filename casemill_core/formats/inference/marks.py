"""Cases that start like a sentinel, anywhere in a file that has been split.

Only the program knows whether it stops there, and a sample of other cases would not show it.
"""

import re
from collections.abc import Iterable
from itertools import repeat

from solvers.batch import Batch

_TOKEN = rb"(?:0(?:\.0)?|-1|[#$]|\*+|[Ee]ND\S*|end)"
_MARK_LINE = re.compile(rb"\s*(%b(?:[ \t]+%b)*)[ \t\r]*\n" % (_TOKEN, _TOKEN))


def marked_cases(batches: Iterable[Batch]) -> list[int]:
    """The index of the first case that starts with each such line."""
    firsts: dict[tuple[bytes, ...], int] = {}
    for batch in batches:
        starts = map(_MARK_LINE.match, repeat(batch.data), batch.offsets[:-1])
        for index, found in enumerate(starts, batch.first - 1):
            if found:
                firsts.setdefault(tuple(found[1].split()), index)
    return list(firsts.values())
