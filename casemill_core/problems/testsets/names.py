"""What a file's name says: whether it is a test's input or its answer, and of which test."""

from __future__ import annotations

import re
from enum import Enum, auto


class Role(Enum):
    INPUT = auto()
    ANSWER = auto()


# In order of preference: `out` may also be what some program printed.
_ANSWER_WORDS = ("ans", "answer", "expected", "out", "output")
_WORD = re.compile(rf"(?<![a-z])(in|input|{'|'.join(_ANSWER_WORDS)})s?(?![a-z])", re.IGNORECASE)
_ENDINGS = {".in": Role.INPUT, ".ans": Role.ANSWER, ".out": Role.ANSWER, ".a": Role.ANSWER}
_PLAIN_ENDINGS = (".txt", ".dat")


def ending(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[dot:].lower() if (dot := name.rfind(".")) > 0 else ""


def stem(path: str) -> str:
    """The path without an ending that only says what kind of file it is."""
    end = ending(path)
    return path[: -len(end)] if end in _ENDINGS or end in _PLAIN_ENDINGS else path


def is_litter(path: str) -> bool:
    """What macOS adds to zips and foreign disks."""
    parts = path.split("/")
    return "__MACOSX" in parts or parts[-1].startswith("._")


def could_be_data(path: str) -> bool:
    """False for hidden files, notes and sources, whatever else their names hold."""
    if any(part.startswith(".") for part in path.split("/")):
        return False
    if path.rpartition("/")[2].lower().startswith(("readme", "license", "makefile")):
        return False
    end = ending(path)
    return not end or end in _PLAIN_ENDINGS or end[1:2].isdigit()


def role(path: str) -> Role | None:
    """By the ending, or else a word in the name, or else one in the name of a folder above."""
    if known := _ENDINGS.get(ending(path)):
        return known
    if not could_be_data(path) or not (word := _last_word(path)):
        return None
    return Role.ANSWER if word in _ANSWER_WORDS else Role.INPUT


def preference(path: str) -> tuple[int, ...]:
    """Among answers to one input, the lowest wins."""
    folder = path.rpartition("/")[0]
    words = _last_word(path), _last_word(folder)
    return tuple(
        _ANSWER_WORDS.index(w) if w in _ANSWER_WORDS else len(_ANSWER_WORDS) for w in words
    )


def neutral(text: str) -> str:
    """The text with a mark for each word such as `input` or `out`, so that partners are equal."""
    return _WORD.sub("\0", text)


def natural(path: str) -> tuple[list[tuple[str, int]], str]:
    """Sorts 2.in before 10.in."""
    pieces = re.findall(r"(\D*)(\d{0,18})", path)
    return [(text, int(digits or 0)) for text, digits in pieces], path


def _last_word(text: str) -> str | None:
    words = _WORD.findall(text)
    return words[-1].lower() if words else None
