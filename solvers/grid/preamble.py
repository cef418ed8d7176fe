"""Finds where the data starts, below titles and code fences and behind a bullet.

Skipping must never lose a case. So a line with cells in it is no title, and neither is a line
whose number the first case cannot do without.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from solvers.grid.layout import Layout
from solvers.grid.tokens import first_tokens, is_number
from solvers.line_ends import lines_with_ends

#: Titles are looked for this far into a file.
HEAD_BYTES = 64 << 10
_HEAD_LINES = 500

_PLAIN_START = re.compile(rb"\d+(?: \d+)?\r?\n(?:\d+ \d+\r?\n)?[.A-Z]+\r?\n")
_DIGIT = rb"\d|\xef\xbc[\x90-\x99]"  # Also a full-width one.
_FENCE = rb"\s*(?:`{3,}|~{3,})\s*[A-Za-z+-]*\s*"
# Bullets and dashes in UTF-8 (also Word's private one), in Windows-1252 and in ASCII; `1.`.
_BULLET = (
    rb"(?:\s|\xc2\xa0|\xe3\x80\x80)*(?:\xe2\x80[\xa2\xa3\x93\x94]|\xe2[\x96\x97][\x80-\xbf]"
    rb"|\xe2\x81\x83|\xe2\x88\x99|\xe3\x83\xbb|\xef\x82\xb7|\xc2?\xb7|\x95|`+|[-*+>](?=\s)"
    rb"|\d[.)](?=[ \t]+\d))"
)


class Preamble(NamedTuple):
    """The data starts at byte `size`, on line `line`. `titles` are the skipped (line, text)."""

    size: int = 0
    line: int = 1
    titles: tuple[tuple[int, bytes], ...] = ()


def find_preamble(head: bytes, layout: Layout) -> Preamble:
    """`head` is the first HEAD_BYTES of the text."""
    if _PLAIN_START.match(head):
        return Preamble()
    found = Preamble()
    numbered: Preamble | None = None
    for text in lines_with_ends(head)[:_HEAD_LINES]:
        size, line, titles = found
        if size + len(text) == HEAD_BYTES and not first_tokens(text, 1):
            break  # The line, and even its last character, may go on past the head.
        bullet = re.match(_BULLET, text)
        indent = bullet.end() if bullet else 0
        tokens = first_tokens(text[indent:], 200)
        if size + len(text) == HEAD_BYTES or _is_data(tokens, layout):
            if is_number(tokens[0] if tokens else b""):
                found = Preamble(size + indent, line, titles)
            break
        if tokens and not re.fullmatch(_FENCE, text):
            if re.search(_DIGIT, text):
                numbered = found
            titles += ((line, text.strip()),)
        found = Preamble(size + len(text), line + text.endswith((b"\n", b"\r")), titles)

    opening = first_tokens(head[found.size :], layout.opening_numbers)
    if opening[:1] == [b"0"] or (opening and all(map(is_number, opening))):
        return found
    # What looked like a title, such as `3 cases` or `2,2`, is a damaged header: refuse it there.
    if numbered is not None:
        return numbered
    return found if opening or not found.titles else _first_title(head, found)


def _is_data(tokens: list[bytes], layout: Layout) -> bool:
    if not tokens:
        return False
    cells = layout.alphabet.encode()
    rows = [token for token in tokens if not token.upper().strip(cells)]
    # One lone letter, as in `Problem X 1`, is not yet a row.
    if len(rows) == len(tokens) or (len(b"".join(rows)) > 1 and any(map(is_number, tokens))):
        return True
    if not is_number(tokens[0]):
        return False
    # A word is two letters, of any script, that are not cells.
    word = b"[^\\x00-@\\[-`{-\\x7f" + re.escape(cells + cells.lower()) + b"]{2}"
    return len(tokens) == 1 or is_number(tokens[1]) or not re.search(word, b" ".join(tokens))


def _first_title(head: bytes, found: Preamble) -> Preamble:
    """With no data below them, the lines were no titles."""
    line = found.titles[0][0]
    return Preamble(sum(map(len, lines_with_ends(head)[: line - 1])), line)
