# cython: language_level=3
"""What inference knows of each line: its width, the kinds and sizes of its tokens, its counts."""

from typing import NamedTuple

import cython
from cython.cimports.casemill_core.formats.inference.structs import (
    COLUMNS,
    FIRST_SIZE,
    GAP,
    KINDS,
    LAST_SIZE,
    SECOND_SIZE,
    WIDTH,
    LineFacts,
)
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.libc.string import memcmp, memset

# Classes of bytes. A token's kind is the greatest class among its bytes.
SPACE = cython.declare(cython.int, 0)
DIGIT = cython.declare(cython.int, 1)
POINT = cython.declare(cython.int, 2)
OTHER = cython.declare(cython.int, 3)
CLASSES = cython.declare(cython.uchar[256])
for _byte in range(256):
    _text = bytes([_byte])
    CLASSES[_byte] = SPACE if _text.isspace() else DIGIT if _text.isdigit() else OTHER
CLASSES[ord(".")] = POINT


class Extent(NamedTuple):
    """`inked` is `lines` without final blank ones. A gap is a blank line above one with text."""

    lines: int
    inked: int
    size: int
    has_gaps: bool


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _size_symbol(kind: cython.int, length: cython.int, value: cython.int) -> cython.int:
    """0, 1, 2 to 3 and 4 to 9 are told apart; other tokens by their length, long ones roughly."""
    if 0 <= value < 10 and length == 1:
        return value if value < 2 else 2 if value < 4 else 3
    size: cython.int = min(length, 20)
    while length > 20:
        size, length = size + 1, length >> 1
    return (kind - 1) * 64 + 4 + size


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _looks_final(token: cython.p_const_uchar, length: cython.int) -> cython.bint:
    """Whether a token is one that sentinels are made of: 0, 0.0, -1, `#`, `***`, END and such."""
    if length == 1:
        return token[0] in b"0#*$"
    if length == 2:
        return memcmp(token, b"-1", 2) == 0
    if token[0] | 32 == ord("e"):
        return memcmp(token + 1, b"ND", 2) == 0 or (length == 3 and memcmp(token, b"end", 3) == 0)
    return length == 3 and (memcmp(token, b"0.0", 3) == 0 or memcmp(token, b"***", 3) == 0)


@cython.final
@cython.cclass
class LineTable:
    """The first `most` lines of `text`, which ends with LF. Blank ones count only `with_blanks`.

    One more record follows the last.
    """

    def __init__(self, text: bytes, most: cython.int, with_blanks: cython.bint = False) -> None:
        if text and not text.endswith(b"\n"):
            raise ValueError("the text must end with a line end")
        self.with_blanks = with_blanks
        most = min(most, text.count(b"\n"))
        self.lines = cython.cast(
            cython.pointer[LineFacts], calloc(most + 1, cython.sizeof(LineFacts))
        )
        if not self.lines:
            raise MemoryError
        data: cython.p_const_uchar = text
        size: cython.int = len(text)
        number: cython.int = 0
        gap: cython.bint = False
        while self.bytes_read < size and self.count < most:
            number += 1
            self.bytes_read = self._add(data, self.bytes_read, number, gap)
            blank: cython.bint = self.lines[self.count].width == 0
            if not blank:
                self.has_gaps |= gap
                self.inked = self.count + 1
            self.count += with_blanks or not blank
            gap = blank
        self._link()

    def __dealloc__(self) -> None:
        free(self.lines)

    def extent(self) -> Extent:
        return Extent(self.count, self.inked, self.bytes_read, self.has_gaps)

    def number(self, index: cython.int) -> int:
        """The line's number in the file."""
        if not 0 <= index < self.count:
            raise IndexError(index)
        return int(self.lines[index].number)

    def probes(self, first: cython.int, changes: cython.int, last: cython.int) -> list[int]:
        """The numbers of the lines to score: the first, the last, and some of a new shape."""
        found: list[int] = []
        index: cython.int
        for index in range(self.count):
            changed: cython.bint = (
                index and self.lines[index].changes > self.lines[index - 1].changes
            )
            if index < first or index >= self.count - last:
                found.append(self.lines[index].number)
            elif changed and changes > 0:
                found.append(self.lines[index].number)
                changes -= 1
        return found

    @cython.cfunc
    @cython.exceptval(check=False)
    def _add(
        self, text: cython.p_const_uchar, at: cython.int, number: cython.int, gap: cython.bint
    ) -> cython.int:
        """Describe the line at `at` in the next record, and return where the next line starts."""
        line: cython.pointer[LineFacts] = self.lines + self.count
        memset(line, 0, cython.sizeof(LineFacts))
        memset(line.values, -1, cython.sizeof(line.values))
        digest: cython.uint = 0
        kinds: cython.int = 0
        is_mark: cython.bint = True
        while text[at] != ord("\n"):
            if CLASSES[text[at]] == SPACE:
                at += 1
                continue
            start: cython.int = at
            negative: cython.bint = text[at] == ord("-") and CLASSES[text[at + 1]] == DIGIT
            at += negative
            kind: cython.int = 0
            digits: cython.uint = 0
            while CLASSES[text[at]] != SPACE:
                kind = max(kind, CLASSES[text[at]])
                digits = digits * 10 + text[at] - ord("0")
                at += 1
            length: cython.int = at - start
            # Zeros in front make a word such as 0110, and digits with many points a row of a grid.
            is_count: cython.bint = kind == DIGIT and not negative and length < 10
            value: cython.int = (
                digits if is_count and (length == 1 or text[start] > ord("0")) else -1
            )
            if kind == POINT and (text[start] == ord(".") or text[at - 1] == ord(".")):
                kind = OTHER
            if line.width < COLUMNS:
                line.values[line.width] = value
                line.has_count |= value >= 0
                is_mark = is_mark and _looks_final(text + start, length)
            symbol: cython.int = _size_symbol(kind, length, value) + 192 * negative & 255
            if line.width == 0:
                line.length, line.symbols[FIRST_SIZE], kinds = length, symbol, kind << 4
            else:
                line.symbols[SECOND_SIZE if line.width == 1 else LAST_SIZE] = symbol
            kinds |= 1 << kind
            digest = (digest + digits * cython.cast(cython.uint, 31) + length + negative) * 16777619
            line.width += 1
        line.number, line.digest = number, digest
        line.symbols[WIDTH] = line.width if line.width < 192 else 192 + line.width % 61
        line.symbols[KINDS], line.symbols[GAP] = kinds, gap
        line.has_words = kinds & 1 << OTHER != 0
        line.is_mark = is_mark and 0 < line.width <= COLUMNS
        return at + 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _link(self) -> cython.void:
        """Fill in what depends on other lines."""
        lines: cython.pointer[LineFacts] = self.lines
        index: cython.int
        for index in range(1, self.count + 1):
            before: cython.pointer[LineFacts] = lines + index - 1
            lines[index].tokens_before = before.tokens_before + before.width
            lines[index].changes = before.changes + (
                before.width != lines[index].width
                or before.symbols[KINDS] != lines[index].symbols[KINDS]
            )
        lines[self.count].next_gap = lines[self.count].next_mark = self.count
        for index in range(self.count - 1, -1, -1):
            line: cython.pointer[LineFacts] = lines + index
            after: cython.pointer[LineFacts] = line + 1
            line.next_gap = index + 1 if after.symbols[GAP] else after.next_gap
            # A word that ends the file, or stands just above its last line, may end each case.
            is_mark: cython.bint = line.is_mark or (
                line.has_words
                and line.width == 1
                and (
                    line.digest == lines[self.inked - 1].digest
                    or line.digest == lines[max(self.inked - 2, 0)].digest
                )
            )
            line.next_mark = index if is_mark else after.next_mark
