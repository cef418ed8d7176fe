# cython: language_level=3
"""Hole of Black: the walker wins exactly when strictly nearer to the goal than the hole is.

The goal is the bottom right corner, so a route's length is its Manhattan distance plus 2 for each
step up or left: a detour. The search takes one round per detour, not one per step, because a single
addition carries it along a row. Time is linear in the cells at worst.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.solvers.grid.kernel import Case, Kernel, open_cells
from cython.cimports.solvers.grid.native import run_right

NEVER = cython.declare(cython.int, 1 << 29)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offer(
    seeds: cython.pointer[uint64_t],
    queue: cython.p_int,
    length: cython.int,
    word: cython.int,
    cells: uint64_t,
) -> cython.int:
    """Add cells to a word's seeds, and queue the word if they are its first. Gives the length."""
    queue[length] = word
    length += (seeds[word] == 0) & (cells != 0)
    seeds[word] |= cells
    return length


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _detours_by_words(
    case: cython.pointer[cython.const[Case]],
    scratch: cython.pointer[uint64_t],
    row: cython.int,
    col: cython.int,
    most: cython.int,
) -> cython.int:
    """The fewest detours from a cell to the goal, or NEVER if that is more than `most`.

    Only words with new cells are visited. A closed word follows each row, and a closed row lies
    above and below the grid.
    """
    width: cython.int = (case.cols + 63) // 64 + 1
    size: cython.int = width * (case.rows + 2)
    unseen: cython.pointer[uint64_t] = scratch
    seeds: cython.pointer[uint64_t] = scratch + size
    later_seeds: cython.pointer[uint64_t] = scratch + 2 * size
    queue: cython.p_int = cython.cast(cython.p_int, scratch + 3 * size)
    later_queue: cython.p_int = queue + size
    memset(scratch, 0, 24 * size)
    line: cython.int
    word: cython.int
    for line in range(case.rows):
        for word in range(width - 1):
            unseen[(line + 1) * width + word] = open_cells(case, line, word)
    goal_word: cython.int = case.rows * width + width - 2
    goal: uint64_t = cython.cast(uint64_t, 1) << ((case.cols - 1) & 63)

    word = (row + 1) * width + (col >> 6)
    cells: uint64_t = cython.cast(uint64_t, 1) << (col & 63)
    unseen[word] |= cells
    length: cython.int = _offer(seeds, queue, 0, word, cells)
    detours: cython.int = 0
    while length and detours <= most:
        later: cython.int = 0
        while length:
            length -= 1
            word = queue[length]
            cells = seeds[word] & unseen[word]
            seeds[word] = 0
            while cells:
                cells = run_right(unseen[word], cells)
                unseen[word] &= ~cells
                if cells >> 63:
                    length = _offer(seeds, queue, length, word + 1, unseen[word + 1] & 1)
                if cells & 1:
                    later = _offer(
                        later_seeds, later_queue, later, word - 1, unseen[word - 1] & cells << 63
                    )
                later = _offer(later_seeds, later_queue, later, word, unseen[word] & cells >> 1)
                later = _offer(
                    later_seeds, later_queue, later, word - width, unseen[word - width] & cells
                )
                word += width
                cells = (cells | seeds[word]) & unseen[word]
        if not unseen[goal_word] & goal:
            return detours
        seeds, later_seeds = later_seeds, seeds
        queue, later_queue = later_queue, queue
        length = later
        detours += 1
    return NEVER


@cython.cclass
class HoleKernel(Kernel):
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def words_needed(self, case: cython.pointer[cython.const[Case]]) -> int64_t:
        return 4 * ((case.cols + 63) // 64 + 1) * (case.rows + 2)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def answer(
        self, case: cython.pointer[cython.const[Case]], scratch: cython.pointer[uint64_t]
    ) -> cython.int:
        row: cython.int = case.mark_rows[0]
        col: cython.int = case.mark_cols[0]
        hole: cython.int = _detours_by_words(case, scratch, row, col, NEVER)
        # The hole starts row + col steps ahead, and the walker must beat it by a step.
        most: cython.int = (2 * hole - row - col - 1) >> 1
        if most < 0:
            return -1
        walker: cython.int = _detours_by_words(case, scratch, 0, 0, most)
        return -1 if walker == NEVER else 2 * (case.rows - 1 + walker)
