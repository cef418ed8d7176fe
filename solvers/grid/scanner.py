# cython: language_level=3
"""Reads tokens from a stream and packs cases, without the GIL.

The scanner sees a window of the text. It always holds LOOKAHEAD bytes past the start of a token,
unless the file ends sooner and zeros follow. So no token is ever cut, and loops need no test for
the end. The window lies within the stream's current chunk where it can, to spare a copy, and in a
small buffer where two chunks meet.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.stdlib import free, malloc, realloc
from cython.cimports.libc.string import memcpy, memmove, memset
from cython.cimports.solvers.grid.native import pack_lines, pack_row

from solvers.grid.faults import ScanError, Spot
from solvers.grid.layout import BATCH_BYTES, MAX_CASES, Layout

MAX_SIDE = cython.declare(cython.int, 4096)
MAX_MARKS = cython.declare(cython.int, 8)
MAX_DIGITS = cython.declare(cython.int, 64)
HISTORY = cython.declare(cython.int, 256)
LOOKAHEAD = cython.declare(cython.int, 8192)
PIECE = cython.declare(cython.int, 12 << 10)
PADDING = cython.declare(cython.int, 64)
BATCH_CASES = cython.declare(cython.int, 20_000)
BATCH_NANOSECONDS = cython.declare(cython.double, 35e6)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _space_length(at: cython.pointer[uint8_t]) -> cython.int:
    """The bytes of the white space character at `at`, or 0."""
    if at[0] < 0x80:
        return at[0] == 0x20 or 0x09 <= at[0] <= 0x0D
    two: cython.int = at[0] << 8 | at[1]
    three: cython.int = two << 8 | at[2]
    if at[0] == 0xA0:  # A no-break space in Latin-1.
        return 1
    # No-break space and next line in UTF-8; the full-width space of GBK, Big5 and Shift JIS.
    if two in (0xC2A0, 0xC285, 0xA1A1, 0xA140, 0x8140):
        return 2
    # U+2000 to U+200B; line and paragraph separators; narrow, full-width and zero-width spaces.
    if 0xE28080 <= three <= 0xE2808B:
        return 3
    if three in (0xE280A8, 0xE280A9, 0xE280AF, 0xE2819F, 0xE281A0, 0xE38080, 0xEFBBBF):
        return 3
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _store_pair(at: cython.pointer[uint8_t], row: cython.int, col: cython.int) -> cython.void:
    at[0], at[1], at[2], at[3] = row & 255, row >> 8, col & 255, col >> 8


@cython.final
@cython.cclass
class GridScanner:
    """Reads one file of a grid problem. `chunks` start at its first number, on line `line`.

    A batch is bounded by `batch_bytes` and by its solve time, estimated from `GridProblem.cost`.
    With `on_breach`, every departure from the statement is reported until it returns False.
    """

    cases = cython.declare(cython.int, visibility="readonly")
    lacks_final_zero = cython.declare(cython.bint, visibility="readonly")

    _counted: cython.bint
    _ends_with_zero: cython.bint
    _square: cython.bint
    _width_first: cython.bint
    _has_trailer: cython.bint
    _free_corners: cython.bint
    _blank: uint8_t
    _letters: uint8_t[8]
    _letter_count: cython.int
    _min_side: cython.int
    _max_side: cython.int
    _statement_min_side: cython.int
    _statement_max_side: cython.int
    _statement_cases: cython.int
    _max_cases: cython.int
    _batch_bytes: int64_t
    _cell_cost: cython.double
    _cell_row_cost: cython.double
    _strict: cython.bint
    _on_breach: Any

    _chunks: Any
    _chunk: bytes
    _chunk_used: cython.Py_ssize_t
    _drained: cython.bint
    _buffer: cython.pointer[uint8_t]
    _start: cython.pointer[uint8_t]
    _at: cython.pointer[uint8_t]
    _end: cython.pointer[uint8_t]
    _refill_at: cython.pointer[uint8_t]
    _token: cython.pointer[uint8_t]

    _started: cython.bint
    _finished: cython.bint
    _announced: cython.int
    _line: int64_t
    _previous_line: int64_t
    _header_line: int64_t
    _rows: cython.int
    _cols: cython.int
    _row: cython.int
    _letters_seen: cython.int

    _data: cython.pointer[uint8_t]
    _capacity: int64_t
    _offsets: cython.pointer[int64_t]
    _lines: cython.pointer[int64_t]
    _held: cython.int

    def __init__(
        self,
        layout: Layout,
        chunks: Iterator[bytes],
        line: int,
        cost: Sequence[float],
        on_breach: Callable[[Spot], bool] | None = None,
        batch_bytes: int = BATCH_BYTES,
    ) -> None:
        if layout.sides[0] < 1 or layout.sides[-1] > MAX_SIDE or layout.marks > MAX_MARKS:
            raise ValueError("the layout is past what the scanner's buffers hold")
        self._counted, self._ends_with_zero = layout.framing == "count", layout.framing == "zero"
        self._square, self._width_first = len(layout.header) == 1, layout.header[0] == "width"
        self._has_trailer, self._free_corners = bool(layout.trailer), layout.free_corners
        self._blank, self._letter_count = ord(layout.blank), len(layout.letters)
        for index, letter in enumerate(layout.letters.encode()):
            self._letters[index] = letter
        self._min_side, self._max_side = layout.sides[0], layout.sides[-1]
        self._statement_min_side = layout.statement_sides[0]
        self._statement_max_side = layout.statement_sides[-1]
        self._statement_cases, self._max_cases = layout.statement_cases, MAX_CASES
        self._cell_cost, self._cell_row_cost = cost[0], cost[1]
        self._batch_bytes = batch_bytes
        self._strict, self._on_breach = on_breach is not None, on_breach
        self._chunks, self._chunk, self._line = chunks, b"", line

        self._buffer = cython.cast(
            cython.pointer[uint8_t], malloc(HISTORY + LOOKAHEAD + PIECE + PADDING)
        )
        self._offsets = cython.cast(cython.pointer[int64_t], malloc(8 * (BATCH_CASES + 1)))
        self._lines = cython.cast(cython.pointer[int64_t], malloc(8 * BATCH_CASES))
        if not (self._buffer and self._offsets and self._lines):
            raise MemoryError
        self._start = self._at = self._end = self._refill_at = self._token = self._buffer
        self._offsets[0] = 0

    def __dealloc__(self) -> None:
        free(self._buffer)
        free(self._data)
        free(self._offsets)
        free(self._lines)

    def next_batch(self) -> tuple[bytes, bytes, bytes] | None:
        """Packed cases, then their offsets and lines as native 64-bit numbers. Raises ScanError."""
        with cython.nogil:
            self._fill_batch()
        count: cython.int = self._held
        if not count:
            return None
        if count > 1 and self._offsets[count] > self._batch_bytes:
            count -= 1
        size: int64_t = self._offsets[count]
        batch = (
            cython.cast(cython.p_char, self._data)[:size],
            cython.cast(cython.p_char, self._offsets)[: 8 * (count + 1)],
            cython.cast(cython.p_char, self._lines)[: 8 * count],
        )
        self._held -= count
        if self._held:  # The case that did not fit opens the next batch.
            self._offsets[1], self._lines[0] = self._offsets[count + 1] - size, self._lines[count]
            memmove(self._data, self._data + size, self._offsets[1])
        return batch

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _fill_batch(self) -> cython.int:
        cost: cython.double = self._held * self._cost_of_last_case()
        while (
            not self._finished
            and self._held < BATCH_CASES
            and self._offsets[self._held] <= self._batch_bytes
            and cost < BATCH_NANOSECONDS
        ):
            if self._read_header():
                self._read_body()
                cost += self._cost_of_last_case()
            else:
                self._read_ending()
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _cost_of_last_case(self) -> cython.double:
        return self._rows * self._cols * (self._cell_cost + self._rows * self._cell_row_cost)

    # The grammar

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _read_header(self) -> cython.int:
        """Read a case's sides and give 1. After the last case, skip white space and give 0."""
        if self._started:
            self._gap(10)
        else:
            self._open_file()
        if self._counted and self.cases == self._announced:
            return 0
        if self._at_ending():
            if self._counted:
                self._refuse("missing-cases", "", self._announced)
            self.lacks_final_zero = self._ends_with_zero
            if self._strict and self.lacks_final_zero:
                self._breach("no-final-zero", "", 0, self._previous_line)
            return 0

        first: cython.int = self._number("first")
        if first == 0 and self._ends_with_zero:
            self._gap(10)
            return 0
        if first == 0 and not self._counted and self.cases == 0:
            return self._read_lone_zero()
        if self.cases == self._max_cases:
            self._refuse("too-many-cases", "", 0)
        if self._strict and self.cases == self._statement_cases:
            self._breach("statement-cases", "", 0, self._line)
        self._header_line = self._line
        self._check_side("first", first)
        second: cython.int = first
        if not self._square:
            self._gap(32)
            second = self._number("second")
            self._check_side("second", second)
        self._rows = second if self._width_first else first
        self._cols = first if self._width_first else second
        return 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _open_file(self) -> cython.int:
        self._started = True
        self._skip_space(0)
        if self._counted or self._at_ending():
            self._announced = self._number("count" if self._counted else "first")
            if self._announced > self._max_cases:
                self._refuse("too-many-cases", "count", 0)
            self._gap(10)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _read_lone_zero(self) -> cython.int:
        """Accept a file that holds only `0` as empty, even if its format has no case count."""
        line: int64_t = self._line
        self._gap(10)
        if not self._at_ending():
            self._line = line
            self._refuse("side", "first", 0)
        if self._strict:
            self._breach("lone-zero", "", 0, line)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _check_side(self, which: cython.p_const_char, side: cython.int) -> cython.int:
        if not self._min_side <= side <= self._max_side:
            self._refuse("side", which, side)
        if self._strict and not self._statement_min_side <= side <= self._statement_max_side:
            self._breach("statement-side", which, side, self._line)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _read_body(self) -> cython.int:
        rows: cython.int = self._rows
        cols: cython.int = self._cols
        header: cython.int = 4 + 4 * (self._letter_count + self._has_trailer)
        # `pack_row` writes whole words, and so up to 7 bytes past the case.
        needed: int64_t = self._offsets[self._held] + header + rows * ((cols + 7) >> 3) + 7
        if needed > self._capacity:
            self._grow(max(needed, min(2 * self._capacity, self._batch_bytes * 9 // 8)))
        case: cython.pointer[uint8_t] = self._data + self._offsets[self._held]
        bits: cython.pointer[uint8_t] = case + header
        flowing: cython.bint = False
        _store_pair(case, rows, cols)
        self._letters_seen = 0
        self._row = 0
        while self._row < rows:
            self._gap(10)
            if self._row == 0:
                flowing = self._line == self._previous_line
            if (
                self._end - self._at > cols
                and pack_row(self._at, cols, self._blank, bits)
                and (self._at[cols] == 10 or _space_length(self._at + cols))
            ):
                self._at += cols
            else:
                self._read_row_slowly(bits, flowing)
            if self._row == 0 and self._free_corners and bits[0] & 1:
                self._refuse("corner", "start", 0)
            bits += (cols + 7) >> 3
            self._row += 1
            self._read_clean_rows(cython.address(bits))
        if self._free_corners and bits[-1] >> ((cols - 1) & 7) & 1:
            self._token = self._at - 1
            self._refuse("corner", "goal", 0)
        if self._letters_seen != (1 << self._letter_count) - 1:
            self._refuse("missing-letter", "", self._letters_seen)
        if self._has_trailer:
            row: cython.int = self._place(10, "row", rows)
            _store_pair(case + 4 + 4 * self._letter_count, row, self._place(32, "column", cols))
        self._lines[self._held] = self._header_line
        self._held += 1
        self._offsets[self._held] = bits - self._data
        self.cases += 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _read_clean_rows(self, target: cython.pointer[cython.pointer[uint8_t]]) -> cython.void:
        """Pack rows for as long as each is alone on its line. Most of a file goes through here."""
        crlf: cython.bint = self._at[0] == 13 and not self._strict
        if self._at[crlf] != 10:
            return
        cols: cython.int = self._cols
        pitch: cython.int = cols + 1 + crlf
        text: cython.pointer[uint8_t] = self._at + 1 + crlf
        wanted: cython.int = self._rows - self._row
        if self._end - text < wanted * pitch:
            wanted = (self._end - text) // pitch
        done: cython.int = pack_lines(text, wanted, cols, crlf, self._blank, target[0])
        self._at += done * pitch
        target[0] += done * ((cols + 7) >> 3)
        self._row += done
        self._line += done

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _read_row_slowly(self, bits: cython.pointer[uint8_t], flowing: cython.bint) -> cython.int:
        """Read a row that has letters, lower case, spaces between its cells, or a fault.

        Spaced cells must fill exactly one line, unless the grid runs on from its header. If they
        could wrap, swapped sides or a cell in the wrong row would be read as another grid.
        """
        line: int64_t = self._line
        spaced: cython.bint = self._cols > 1 and _space_length(self._at + 1) > 0
        lower_case: cython.bint = False
        col: cython.int
        memset(bits, 0, (self._cols + 7) >> 3)
        for col in range(self._cols):
            if spaced and col:
                self._skip_space(-1)
                if self._line != line and not flowing:
                    self._line = line
                    self._refuse("row", "short", col)
            cell: uint8_t = self._at[0]
            if 97 <= cell <= 122:
                cell -= 32
                lower_case = True
            if spaced and not self._ends_token(self._at + 1):
                self._refuse("row", "spaced", col)
            if cell == 88:
                bits[col >> 3] |= 1 << (col & 7)
            elif cell != self._blank and not self._take_letter(cell, col):
                self._refuse("row", "spaced" if spaced else "", col if spaced else 0)
            self._at += 1
        if not self._ends_token(self._at):
            self._refuse("row", "", 0)
        if spaced and not flowing:
            self._refuse_more_cells()
        if self._strict and spaced:
            self._breach("spaced-cells", "", 0, line)
        if self._strict and lower_case:
            self._breach("lower-case", "", 0, line)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _refuse_more_cells(self) -> cython.int:
        """After a spaced row only a number or a fence may follow on the same line."""
        at: cython.pointer[uint8_t] = self._at
        while at[0] != 10 and at[0] != 13 and at - self._at < LOOKAHEAD // 2 and _space_length(at):
            at += _space_length(at)
        if at[0] == 46 or 65 <= at[0] & 0xDF <= 90:
            self._token = at
            self._refuse("row", "spaced", self._cols)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _take_letter(self, cell: uint8_t, col: cython.int) -> cython.int:
        """Store the place of a letter. Gives 0 if the cell is not one of the letters."""
        known: cython.bint = False
        index: cython.int
        for index in range(self._letter_count):
            if self._letters[index] != cell:
                continue
            known = True
            if not self._letters_seen >> index & 1:
                self._letters_seen |= 1 << index
                _store_pair(self._data + self._offsets[self._held] + 4 + 4 * index, self._row, col)
                return 1
        if known:
            self._token = self._at
            self._refuse("extra-letter", "", cell)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _place(self, gap: cython.int, which: cython.p_const_char, limit: cython.int) -> cython.int:
        self._gap(gap)
        place: cython.int = self._number(which)
        if place >= limit:
            self._refuse("off-grid", which, place)
        return place

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _read_ending(self) -> cython.int:
        fenced: cython.bint = self._at < self._end and self._at_ending()
        if fenced:
            if self._strict:
                self._breach("fence", "", 0, self._line)
            while self._at[0] == self._token[0] and self._at - self._token < MAX_DIGITS:
                self._at += 1
            self._skip_space(-1)
        if self._at < self._end:
            self._refuse("extra-data", "fence" if fenced else "", 0)
        self._finished = True
        return 0

    # Tokens

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _at_ending(self) -> cython.bint:
        """At the end of the file, or at a code fence."""
        at: cython.pointer[uint8_t] = self._at
        return at == self._end or at[0] == 96 or at[0] == at[1] == at[2] == 126

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _ends_token(self, at: cython.pointer[uint8_t]) -> cython.bint:
        return at[0] == 10 or _space_length(at) > 0 or at >= self._end or at[0] == 96

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _number(self, which: cython.p_const_char) -> cython.int:
        """Read a whole number. One of ten digits or more gives some value past all limits."""
        digits: cython.pointer[uint8_t] = self._at + (self._at[0] == 43)
        at: cython.pointer[uint8_t] = digits
        value: cython.int = 0
        while 48 <= at[0] <= 57 and at - digits < MAX_DIGITS:
            value = min(value, 100_000_000) * 10 + (at[0] - 48)
            at += 1
        if at == digits or not self._ends_token(at):
            self._refuse("number", which, 0)
        if self._strict and self._at[0] <= 48 and at - self._at > 1:
            self._breach("padded-number", which, value, self._line)
        self._at = at
        return value

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _gap(self, due: cython.int) -> cython.int:
        """Move to the next token. `due` is the separator that the statement puts before it."""
        at: cython.pointer[uint8_t] = self._at
        if at < self._refill_at and at[0] == due and 32 < at[1] < 128:
            self._previous_line = self._line
            self._line += due == 10
            self._at = self._token = at + 1
            return 0
        return self._skip_space(due)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _skip_space(self, due: cython.int) -> cython.int:
        """Skip any white space, and in strict mode report it unless it is the one character `due`.

        A `due` of 0 means that no white space belongs here, and -1 that any may.
        """
        skipped: int64_t = 0
        last: uint8_t = 0
        self._previous_line = self._line
        while True:
            if self._at >= self._refill_at and not self._drained:
                self._refill()
            at: cython.pointer[uint8_t] = self._at
            length: cython.int = _space_length(at)
            if not length:
                break
            last = at[0]
            # CR LF is one line end, and so is the CR CR LF of a file that was converted twice.
            if last == 10 or (last == 13 and at[1] != 10 and not (at[1] == 13 and at[2] == 10)):
                self._line += 1
            if last == 32 or last == 10:  # Skips a long run of one character quickly.
                while at + length < self._refill_at and at[length] == last:
                    length += 1
                self._line += (length - 1) * (last == 10)
            self._at += length
            skipped += length
        self._token = self._at
        if self._strict and due >= 0 and (skipped != (due > 0) or last != due):
            self._breach(
                "gap",
                "\n" if due == 10 else " " if due else "",
                min(skipped, HISTORY),
                self._previous_line,
            )
        return 0

    # Methods that take the GIL

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1, check=False)
    def _refill(self) -> cython.int:
        """Move the window on, so that LOOKAHEAD bytes lie ahead."""
        place: cython.Py_ssize_t = self._chunk_used - (self._end - self._at)
        stop: cython.Py_ssize_t = len(self._chunk) - PADDING
        if HISTORY <= place < stop - LOOKAHEAD:
            self._start = cython.cast(cython.p_uchar, self._chunk)
            self._at = self._token = self._start + place
            self._end, self._chunk_used = self._start + stop, stop
            self._refill_at = self._end - LOOKAHEAD
            return 0
        history: cython.Py_ssize_t = min(self._at - self._start, HISTORY)
        kept: cython.Py_ssize_t = history + (self._end - self._at)
        memmove(self._buffer, self._at - history, kept)
        self._start = self._buffer
        self._at = self._token = self._buffer + history
        self._end = self._buffer + kept
        while self._end - self._at <= LOOKAHEAD and not self._drained:
            if self._chunk_used == len(self._chunk):
                self._chunk, self._chunk_used = next(self._chunks, b""), 0
                self._drained = not self._chunk
            size: cython.Py_ssize_t = min(len(self._chunk) - self._chunk_used, PIECE)
            memcpy(self._end, cython.cast(cython.p_char, self._chunk) + self._chunk_used, size)
            self._end += size
            self._chunk_used += size
        memset(self._end, 0, PADDING)
        self._refill_at = self._end if self._drained else self._end - LOOKAHEAD
        return 0

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1, check=False)
    def _grow(self, capacity: int64_t) -> cython.int:
        data: cython.p_void = realloc(self._data, capacity)
        if not data:
            raise MemoryError
        self._data, self._capacity = cython.cast(cython.pointer[uint8_t], data), capacity
        return 0

    @cython.cfunc
    def _spot(
        self, kind: cython.p_const_char, subject: cython.p_const_char, amount: cython.int
    ) -> object:
        text: cython.p_char = cython.cast(cython.p_char, self._start)
        token: cython.Py_ssize_t = self._token - self._start
        return Spot(
            kind.decode("ascii"),
            subject.decode("ascii"),
            amount,
            self._line,
            self._previous_line,
            self.cases + 1,
            self._header_line,
            self._rows,
            self._cols,
            self._row,
            text[max(0, token - HISTORY) : token],
            text[token : min(token + LOOKAHEAD, self._end - self._start)],
        )

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1, check=False)
    def _refuse(
        self, kind: cython.p_const_char, subject: cython.p_const_char, amount: cython.int
    ) -> cython.int:
        # Fetch the text after the token, so that the message does not depend on the buffer.
        self._at = self._token
        self._finished = True
        if self._at >= self._refill_at and not self._drained:
            self._refill()
        raise ScanError(self._spot(kind, subject, amount))

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1, check=False)
    def _breach(
        self,
        kind: cython.p_const_char,
        subject: cython.p_const_char,
        amount: cython.int,
        line: int64_t,
    ) -> cython.int:
        if self._strict:
            self._strict = self._on_breach(self._spot(kind, subject, amount)._replace(line=line))
        return 0
