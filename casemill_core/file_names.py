"""What a file's name says: whether it is a test's input or its answer, and of which test."""

from __future__ import annotations

import re
from enum import Enum, auto

PACK_FILE = "problem.toml"


class Role(Enum):
    INPUT = auto()
    ANSWER = auto()


# In order of preference: `out` may also be what some program printed.
_ANSWER_WORDS = ("ans", "answer", "expected", "out", "output")
_WORD = re.compile(
    rf"(?<![a-z])(in|inp|input|{'|'.join(_ANSWER_WORDS)})s?(?![a-z])", re.IGNORECASE | re.ASCII
)
_PLAIN_ENDINGS = (".txt", ".dat")
#: Stands for a word such as `input` or `out`, so that partners have equal names.
MARK = "\0"


def ending(path: str) -> str:
    """In small letters. That of 1.in.gz is `.in`."""
    name = path.removesuffix(".gz").rpartition("/")[2]
    return name[dot:].lower() if (dot := name.rfind(".")) > 0 else ""


def without_ending(path: str) -> str:
    return path.removesuffix(".gz")[: -len(ending(path)) or None]


def stem(path: str) -> str:
    """The path without an ending that only says what kind of file it is."""
    end = ending(path)
    return without_ending(path) if not end or end in _PLAIN_ENDINGS or _role_of(end) else path


def is_hidden(path: str) -> bool:
    return any(part.startswith(".") and part != ".." for part in path.split("/"))


def is_litter(path: str) -> bool:
    """What macOS adds to zips and foreign disks."""
    parts = path.split("/")
    return "__MACOSX" in parts or parts[-1].startswith("._")


def is_note(path: str) -> bool:
    return path.rpartition("/")[2].lower().startswith(("readme", "license", "makefile"))


def is_plain(path: str) -> bool:
    """Whether the name is one that any data might have, as 1.txt or 01 is."""
    end = ending(path)
    plain_ending = not end or end in _PLAIN_ENDINGS or end[1:2].isdigit()
    return plain_ending and not is_hidden(path) and not is_note(path)


def is_number(path: str) -> bool:
    return path.rpartition("/")[2].isdecimal()


def role(path: str) -> Role | None:
    """By the ending, or else a word in the name, or else one in the name of a folder above."""
    if known := _role_of(ending(path)):
        return known
    if not is_plain(path) or not (word := _last_word(path)):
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
    """The text with MARK for each word such as `input` or `out`, and one for `expected_output`."""
    return re.sub(f"{MARK}[._ -]{MARK}", MARK, _WORD.sub(MARK, text))


def natural(path: str) -> tuple[list[tuple[str, int]], str]:
    """Sorts 2.in before 10.in."""
    pieces = re.findall(r"(\D*)(\d{0,18})", path)
    return [(text, int(digits or 0)) for text, digits in pieces], path


def _role_of(end: str) -> Role | None:
    if end in (".i", ".in", ".inp", ".input"):
        return Role.INPUT
    return Role.ANSWER if end == ".a" or end[1:] in _ANSWER_WORDS else None


def _last_word(text: str) -> str | None:
    words = _WORD.findall(text)
    return words[-1].lower() if words else None
