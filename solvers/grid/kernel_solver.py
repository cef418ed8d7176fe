# cython: language_level=3
"""Runs a kernel over packed cases: checks each, times it and formats its answer."""

from array import array

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.libc.stdio import snprintf
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.solvers.grid.kernel import Case, Kernel, is_wall
from cython.cimports.solvers.grid.native import now_ns, thread_ns

from solvers.batch import Batch, Detail, Results
from solvers.grid.case import DAMAGED
from solvers.grid.layout import Layout
from solvers.limits import Limits

# An answer's code is a number from 0 up, or one of these.
LOST = cython.declare(cython.int, -1)
IS_DAMAGED = cython.declare(cython.int, -2)
NO_MEMORY = cython.declare(cython.int, -3)
# Answers below this share one `str` each.
SHARED_ANSWERS = cython.declare(cython.int, 4096)
# The output lines of the first codes, from LOST up, are kept ready in slots of LINE_BYTES.
READY_LINES = cython.declare(cython.int, 256)
LINE_BYTES = cython.declare(cython.int, 32)
# Time spent off the core is taken out of a case's time. It is looked for every AUDIT_NS, and a
# pause shorter than PAUSE_NS is ignored.
AUDIT_NS = cython.declare(int64_t, 100_000)
PAUSE_NS = cython.declare(int64_t, 20_000)

Scratch = cython.struct(words=cython.pointer[uint64_t], capacity=int64_t, max_bytes=cython.double)


@cython.final
@cython.cclass
class KernelSolver:
    """Solves batches with a kernel. `lost` is printed for an answer of -1. Thread-safe."""

    _kernel: Kernel
    _marks: cython.int
    _letters: cython.int
    _min_side: cython.int
    _max_side: cython.int
    _square: cython.bint
    _free_corners: cython.bint
    _lost: str
    _lines: bytes
    _line_lengths: bytes
    _texts: list[str | None]

    def __init__(self, kernel: Kernel, layout: Layout, lost: str) -> None:
        if layout.marks > 8:
            raise ValueError("a case holds at most 8 marks")
        if len(lost.encode()) >= LINE_BYTES:
            raise ValueError("the answer to a lost game is too long")
        self._kernel = kernel
        self._marks, self._letters = layout.marks, len(layout.letters)
        self._min_side, self._max_side = layout.sides[0], layout.sides[-1]
        self._square, self._free_corners = len(layout.header) == 1, layout.free_corners
        self._lost = lost
        lines = [f"{answer}\n".encode() for answer in (lost, *range(READY_LINES - 1))]
        self._lines = b"".join([line.ljust(LINE_BYTES) for line in lines])
        self._line_lengths = bytes(map(len, lines))
        self._texts = [None] * SHARED_ANSWERS

    def solve_batch(self, batch: Batch, limits: Limits, budget: float) -> Results:
        """As `Problem.solve_batch`. The memory limit is judged on a case's scratch memory."""
        count: int64_t = len(batch.offsets) - 1
        if count < 1:
            return Results()
        data: bytes = bytes(batch.data)
        start: cython.pointer[cython.const[uint8_t]] = data
        size: int64_t = len(data)
        offsets: int64_t[::1] = batch.offsets
        codes: cython.int[::1] = array("i", [0]) * count
        nanoseconds = array("q", [0]) * count
        times: int64_t[::1] = nanoseconds
        scratch = cython.declare(Scratch)
        scratch.words, scratch.capacity = cython.NULL, 0
        scratch.max_bytes = 2**20 * (1e30 if limits.memory_mb is None else limits.memory_mb)
        allowed: cython.double = budget * 1e9
        index: int64_t
        with cython.nogil:
            used: int64_t = thread_ns()
            begun: int64_t = now_ns()
            started: int64_t = begun
            audited: int64_t = begun
            for index in range(count):
                codes[index] = self._solve(
                    start, size, offsets[index], offsets[index + 1], cython.address(scratch)
                )
                # One case's end is the next one's start, so each reads the clock once.
                ended: int64_t = now_ns()
                times[index] = ended - started
                started = ended
                if ended - audited >= AUDIT_NS:
                    # Otherwise the "slowest" cases would be those that another process cut into.
                    used_before: int64_t = used
                    used = thread_ns()
                    paused: int64_t = (ended - audited) - (used - used_before)
                    if PAUSE_NS <= paused < times[index]:
                        times[index] -= paused
                    started = audited = now_ns()
                if ended - begun >= allowed:
                    count = index + 1
                    break
            free(scratch.words)

        answers: list[str | None] = [None] * count
        details = {}
        for index in range(count):
            if codes[index] >= LOST:
                answers[index] = self._text(codes[index])
            elif codes[index] == NO_MEMORY:
                details[index] = limits.out_of_memory()
            else:
                details[index] = Detail(DAMAGED, "runtime-error")
        results = Results(answers, nanoseconds[:count], details)
        limits.fail_slow_cases(results)
        return results

    def output(self, batch: Batch) -> bytes | None:
        """The judge output of a batch, with no clock read and no object made for each case.

        None if a case fails, for which `solve_batch` gives the reason.
        """
        count: int64_t = len(batch.offsets) - 1
        if count < 1:
            return b""
        data: bytes = bytes(batch.data)
        start: cython.pointer[cython.const[uint8_t]] = data
        size: int64_t = len(data)
        offsets: int64_t[::1] = batch.offsets
        lines: cython.p_char = self._lines
        lengths: cython.p_uchar = self._line_lengths
        text: cython.p_char = cython.cast(cython.p_char, malloc(count * LINE_BYTES))
        if not text:
            raise MemoryError
        end: cython.p_char = text
        scratch = cython.declare(Scratch)
        scratch.words, scratch.capacity, scratch.max_bytes = cython.NULL, 0, 1e30
        code: cython.int = LOST
        index: int64_t
        with cython.nogil:
            for index in range(count):
                code = self._solve(
                    start, size, offsets[index], offsets[index + 1], cython.address(scratch)
                )
                if code < LOST:
                    break
                if code - LOST < READY_LINES:
                    memcpy(end, lines + (code - LOST) * LINE_BYTES, LINE_BYTES)
                    end += lengths[code - LOST]
                else:
                    end += snprintf(end, LINE_BYTES, "%d\n", code)
            free(scratch.words)
        try:
            return None if code < LOST else text[: end - text]
        finally:
            free(text)

    @cython.cfunc
    def _text(self, code: cython.int) -> str | None:
        if code == LOST:
            return self._lost
        if code >= SHARED_ANSWERS:
            return str(code)
        text: str | None = self._texts[code]
        if text is None:
            text = self._texts[code] = str(code)
        return text

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _solve(
        self,
        data: cython.pointer[cython.const[uint8_t]],
        size: int64_t,
        start: int64_t,
        stop: int64_t,
        scratch: cython.pointer[Scratch],
    ) -> cython.int:
        """The answer's code for the case between two offsets. Checks the offsets and the case."""
        case = cython.declare(Case)
        if not 0 <= start <= stop <= size:
            return IS_DAMAGED
        if not self._unpack(data + start, stop - start, cython.address(case)):
            return IS_DAMAGED
        words: int64_t = self._kernel.words_needed(cython.address(case))
        if 8 * words > scratch.max_bytes:
            return NO_MEMORY
        # Kernels read whole words, so the last case is moved to where that is safe.
        moved: int64_t = case.rows * case.stride if size - stop < 8 else 0
        needed: int64_t = words + moved // 8 + 2
        if needed > scratch.capacity:
            free(scratch.words)
            scratch.words = cython.cast(cython.pointer[uint64_t], malloc(8 * needed))
            scratch.capacity = needed if scratch.words else 0
            if not scratch.words:
                return NO_MEMORY
        if moved:
            memset(scratch.words + needed - 2, 0, 16)
            memcpy(scratch.words + words, case.walls, moved)
            case.walls = cython.cast(cython.pointer[uint8_t], scratch.words + words)
        return self._kernel.answer(cython.address(case), scratch.words)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _unpack(
        self, data: cython.pointer[cython.const[uint8_t]], size: int64_t, case: cython.pointer[Case]
    ) -> cython.bint:
        """Fill in `case`. False unless the bytes are a case that the scanner could have made."""
        header: cython.int = 4 + 4 * self._marks
        if size < header:
            return False
        rows: cython.int = data[0] | data[1] << 8
        cols: cython.int = data[2] | data[3] << 8
        if min(rows, cols) < self._min_side or max(rows, cols) > self._max_side:
            return False
        case.rows, case.cols, case.stride = rows, cols, (cols + 7) >> 3
        case.walls = data + header
        if size != header + rows * case.stride or (self._square and rows != cols):
            return False
        mark: cython.int
        other: cython.int
        for mark in range(self._marks):
            row: cython.int = data[4 * mark + 4] | data[4 * mark + 5] << 8
            col: cython.int = data[4 * mark + 6] | data[4 * mark + 7] << 8
            if row >= rows or col >= cols:
                return False
            case.mark_rows[mark], case.mark_cols[mark] = row, col
            if mark < self._letters:
                if is_wall(case, row, col):
                    return False
                for other in range(mark):
                    if case.mark_rows[other] == row and case.mark_cols[other] == col:
                        return False
        return not (
            self._free_corners and (is_wall(case, 0, 0) or is_wall(case, rows - 1, cols - 1))
        )
