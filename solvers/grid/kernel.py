# cython: language_level=3
"""Runs a problem's compiled solver over packed cases: checks each, times it, words its answer."""

from array import array

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.solvers.grid.native import now_ns

from solvers.batch import Batch, Detail, Results
from solvers.grid.case import DAMAGED
from solvers.grid.layout import Layout
from solvers.limits import Limits

# An answer is a number from 0 up, or one of these.
LOST = cython.declare(cython.int, -1)
IS_DAMAGED = cython.declare(cython.int, -2)
NO_MEMORY = cython.declare(cython.int, -3)
SHARED_ANSWERS = cython.declare(cython.int, 4096)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_wall(
    case: cython.pointer[cython.const[Case]], row: cython.int, col: cython.int
) -> cython.bint:
    return case.walls[row * case.stride + (col >> 3)] >> (col & 7) & 1


@cython.cclass
class Kernel:
    """A problem subclasses this and gives `words_needed` and `answer`. Safe across threads."""

    def __init__(self, layout: Layout, lost: str) -> None:
        """`lost` is what is printed for an answer of -1."""
        if layout.marks > 8:
            raise ValueError("a case holds at most 8 marks")
        self._marks, self._letters = layout.marks, len(layout.letters)
        self._min_side, self._max_side = layout.sides[0], layout.sides[-1]
        self._square, self._free_corners = len(layout.header) == 1, layout.free_corners
        self._lost = lost
        self._texts = {}

    def words_needed(self, case):
        """The 64-bit words of scratch memory that `answer` uses. They come uninitialised."""
        return 0

    def answer(self, case, scratch):
        """A number from 0 up, or -1 for a lost game."""
        return IS_DAMAGED

    def solve_batch(self, batch: Batch, limits: Limits, budget: float) -> Results:
        """As `Problem.solve_batch`. The memory limit is judged on the scratch memory."""
        count: int64_t = len(batch.offsets) - 1
        if count < 1:
            return Results()
        offsets: cython.const[int64_t][::1] = batch.offsets
        codes: cython.int[::1] = array("i", bytes(4 * count))
        nanoseconds = array("q", bytes(8 * count))
        times: int64_t[::1] = nanoseconds
        data: bytes = batch.data
        start: cython.pointer[cython.const[uint8_t]] = data
        size: int64_t = len(data)
        max_bytes: cython.double = 2**20 * (limits.memory_mb or 1e30)
        seconds: cython.double = budget
        with cython.nogil:
            count = self._run(
                start,
                size,
                offsets,
                cython.address(codes[0]),
                cython.address(times[0]),
                max_bytes,
                seconds,
            )

        answers: list = [None] * count
        details = {}
        index: int64_t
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

    def _text(self, code):
        if code == LOST:
            return self._lost
        if code >= SHARED_ANSWERS:
            return str(code)
        text = self._texts.get(code)
        if text is None:
            text = self._texts[code] = str(code)
        return text

    def _run(self, data, size, offsets, codes, nanoseconds, max_bytes, budget):
        """Solve until the budget is spent, and give the number of cases that ran."""
        case = cython.declare(Case)
        scratch: cython.pointer[uint64_t] = cython.NULL
        capacity: int64_t = 0
        begun: int64_t = now_ns()
        started: int64_t = begun
        index: int64_t = 0
        while index < offsets.shape[0] - 1:
            start: int64_t = offsets[index]
            stop: int64_t = offsets[index + 1]
            code: cython.int = IS_DAMAGED
            if 0 <= start <= stop <= size and self._unpack(
                data + start, stop - start, cython.address(case)
            ):
                words: int64_t = self.words_needed(cython.address(case))
                # Kernels read whole words, so the last case is moved to where that is safe.
                moved: int64_t = case.rows * case.stride if size - stop < 8 else 0
                needed: int64_t = words + moved // 8 + 2
                code = NO_MEMORY
                if 8 * words <= max_bytes:
                    if needed > capacity:
                        free(scratch)
                        scratch = cython.cast(cython.pointer[uint64_t], malloc(8 * needed))
                        capacity = needed if scratch else 0
                    if scratch and moved:
                        memset(scratch + needed - 2, 0, 16)
                        memcpy(scratch + words, case.walls, moved)
                        case.walls = cython.cast(cython.pointer[uint8_t], scratch + words)
                    if scratch:
                        code = self.answer(cython.address(case), scratch)
            ended: int64_t = now_ns()
            codes[index], nanoseconds[index] = code, ended - started
            started = ended
            index += 1
            if ended - begun >= budget * 1e9:
                break
        free(scratch)
        return index

    def _unpack(self, data, size, case):
        """False unless the bytes are a case that the scanner could have made."""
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
                if _is_wall(case, row, col):
                    return False
                for other in range(mark):
                    if case.mark_rows[other] == row and case.mark_cols[other] == col:
                        return False
        return not (
            self._free_corners and (_is_wall(case, 0, 0) or _is_wall(case, rows - 1, cols - 1))
        )
