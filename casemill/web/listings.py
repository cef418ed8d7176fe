"""A job's source with numbered lines, and the places in it that a compiler or a crash names."""

import re
from typing import NamedTuple

from casemill.service.second_attempts import Code
from casemill.web.case_views import head
from casemill_core.execution.syntax.decoding import decoded
from casemill_core.execution.text import storable

_MOST_BYTES = 100 << 10
_MOST_FILES = 10
_MOST_LINES = 3000
# As gcc, Pascal and Python write a place: `a.cpp:7`, `a.pas(7` and `"a.py", line 7`.
_PLACE = re.compile(r'(?<![\w.-])([\w.-]+)(?::|\(|", line )([0-9]{1,7})')
_CLASS = re.compile(r"\bpublic (?:final )?class (\w+)")


class Listing(NamedTuple):
    """The anchor of a line is `prefix` and its number."""

    path: str
    prefix: str
    lines: list[str]
    whole: bool


def listing_of(path: str, content: bytes, prefix: str = "L") -> Listing:
    """Its lines are those that a compiler is given."""
    lines = storable(decoded(content[:_MOST_BYTES])).removesuffix("\n").split("\n")
    whole = len(content) <= _MOST_BYTES and len(lines) <= _MOST_LINES
    return Listing(path, prefix, lines[:_MOST_LINES], whole)


def listings(code: Code) -> list[Listing]:
    """Of its first files, the main one first."""
    found, room = [], _MOST_BYTES
    for number, path in enumerate(list(code.sizes)[:_MOST_FILES]):
        start = head(code.read(path), room)
        listing = listing_of(path, start, f"F{number}L" if number else "L")
        found.append(listing._replace(whole=listing.whole and len(start) == code.sizes[path]))
        if (room := room - len(start)) <= 0:
            break
    return found


def linked(message: str, source: list[Listing]) -> list[tuple[str, str | None]]:
    """The message in pieces, each with the anchor of the line that it names, if any."""
    pieces: list[tuple[str, str | None]] = []
    named, done = {name: each for each in reversed(source) for name in _names(each)}, 0
    for place in _PLACE.finditer(message):
        # A build adds its language's ending to a name that lacks it.
        listing = named.get(place[1]) or named.get(place[1].rpartition(".")[0])
        line = int(place[2])
        if listing and 1 <= line <= len(listing.lines):
            pieces += [(message[done : place.start()], None), (place[0], f"{listing.prefix}{line}")]
            done = place.end()
    return [*pieces, (message[done:], None)]


def _names(listing: Listing) -> set[str]:
    """What a place may call it: the last word of its path, or the name that a build gave it."""
    own = re.split("[/ ]", listing.path)[-1]
    classes = _CLASS.findall("\n".join(listing.lines)) if own.endswith(".java") else []
    return {own, *(f"{name}.java" for name in classes)}
