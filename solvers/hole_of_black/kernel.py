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
from cython.cimports.solvers.grid.native import bit, load_word, run_right

NEVER = cython.declare(cython.int, 1 << 29)
# Of 8 by 8 cells in one word, with a byte for each row.
TOP_EDGE = cython.declare(uint64_t, 0xFF)
LEFT_EDGE = cython.declare(uint64_t, 0x0101010101010101)

Row = cython.struct(
    unseen_low=uint64_t, unseen_high=uint64_t, seeds_low=uint64_t, seeds_high=uint64_t
)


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
    goal: uint64_t = bit(case.cols - 1)

    word = (row + 1) * width + (col >> 6)
    cells: uint64_t = bit(col)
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


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _detours_by_rows(
    case: cython.pointer[cython.const[Case]], row: cython.int, col: cython.int, most: cython.int
) -> cython.int:
    """As `_detours_by_words`, for sides up to 128, where a row is two words.

    A round sweeps down from each queued row, and so queues the next round's rows in order.
    """
    rows = cython.declare(Row[130])
    queues = cython.declare(cython.uchar[260])
    side: cython.int = case.rows
    index: cython.int
    for index in range(side):
        at: cython.pointer[Row] = rows + index + 1
        at.unseen_low = open_cells(case, index, 0)
        at.unseen_high = open_cells(case, index, 1) if side > 64 else 0
        at.seeds_low = at.seeds_high = 0
    memset(rows, 0, cython.sizeof(Row))
    memset(rows + side + 1, 0, cython.sizeof(Row))
    goal: uint64_t = bit(side - 1)
    start: uint64_t = bit(col)
    at = rows + row + 1
    at.seeds_low, at.seeds_high = start if col < 64 else 0, 0 if col < 64 else start
    at.unseen_low |= at.seeds_low
    at.unseen_high |= at.seeds_high
    queues[0] = row + 1
    length: cython.int = 1
    detours: cython.int = 0
    while length and detours <= most:
        queue: cython.p_uchar = queues + 130 * (detours & 1)
        later: cython.p_uchar = queues + 130 * (~detours & 1)
        end: cython.p_uchar = later
        row = 0
        for index in range(length):
            if queue[index] <= row:
                continue
            row = queue[index]
            low: uint64_t = 0
            high: uint64_t = 0
            while True:
                at = rows + row
                low = run_right(at.unseen_low, (low | at.seeds_low) & at.unseen_low)
                high = run_right(
                    at.unseen_high, (high | at.seeds_high | low >> 63) & at.unseen_high
                )
                at.unseen_low ^= low
                at.unseen_high ^= high
                up_low: uint64_t = low & at[-1].unseen_low
                up_high: uint64_t = high & at[-1].unseen_high
                end[0] = row - 1
                end += ((up_low | up_high) != 0) & ((at[-1].seeds_low | at[-1].seeds_high) == 0)
                at[-1].seeds_low |= up_low
                at[-1].seeds_high |= up_high
                # Left of the row's first way up or down lies a dead end, which is not entered.
                ways_low: uint64_t = at[-1].unseen_low | at[1].unseen_low
                ways_high: uint64_t = at[-1].unseen_high | at[1].unseen_high | (ways_low != 0)
                at.seeds_low = (low >> 1 | high << 63) & at.unseen_low & (ways_low | -ways_low)
                at.seeds_high = high >> 1 & at.unseen_high & (ways_high | -ways_high)
                end[0] = row
                end += (at.seeds_low | at.seeds_high) != 0
                if not (low & at[1].unseen_low | high & at[1].unseen_high):
                    break
                row += 1
        if not (rows[side].unseen_high if side > 64 else rows[side].unseen_low) & goal:
            return detours
        length = end - later
        detours += 1
    return NEVER


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _answer_small(case: cython.pointer[cython.const[Case]]) -> cython.int:
    """For sides up to 10, the whole grid is two words, and one plain search runs from the goal.

    A row takes 12 bits, so that a closed cell parts it from the next. A word holds 5 rows.
    """
    unseen = cython.declare(uint64_t[2])
    front = cython.declare(uint64_t[2])
    hole = cython.declare(uint64_t[2])
    last: cython.int = case.rows - 1
    row: cython.int
    unseen[0] = unseen[1] = front[0] = front[1] = hole[0] = hole[1] = 0
    for row in range(10):  # A fixed count, to spare a mispredicted branch.
        cells: uint64_t = open_cells(case, min(row, last), 0) * (row <= last)
        unseen[row // 5] |= cells << row % 5 * 12
    row = case.mark_rows[0]
    hole[row // 5] = cython.cast(uint64_t, 1) << (row % 5 * 12 + case.mark_cols[0])
    front[last // 5] = cython.cast(uint64_t, 1) << (last % 5 * 12 + last)
    top: uint64_t = front[0]
    bottom: uint64_t = front[1]
    unseen[0] |= hole[0]
    unseen[1] |= hole[1]
    steps: cython.int = 0
    while ((top | bottom) != 0) & ((top & (hole[0] | 1) | bottom & hole[1]) == 0):
        unseen[0] ^= top
        unseen[1] ^= bottom
        top, bottom = (
            (top << 1 | top >> 1 | top << 12 | top >> 12 | bottom << 48) & unseen[0],
            (bottom << 1 | bottom >> 1 | bottom << 12 | bottom >> 12 | top >> 48) & unseen[1],
        )
        steps += 1
    won: cython.bint = top & 1 & ((top & hole[0] | bottom & hole[1]) == 0)
    return steps if won else -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _goal_is_walled_in(case: cython.pointer[cython.const[Case]]) -> cython.bint:
    """True if no way leads from the goal to the edge of the last 8 by 8 cells.

    That is common among many walls, and a search towards the goal would flood the grid to find it.
    """
    first: cython.int = case.rows - 8
    unseen: uint64_t = 0
    row: cython.int
    for row in range(8):
        walls: uint64_t = load_word(case.walls + (first + row) * case.stride + (first >> 3))
        unseen |= (~walls >> (first & 7) & 0xFF) << 8 * row
    front: uint64_t = bit(63)
    while front and not front & (TOP_EDGE | LEFT_EDGE):
        unseen ^= front
        front = (front << 1 & ~LEFT_EDGE | front >> 1 | front << 8 | front >> 8) & unseen
    return not front


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _detours(
    case: cython.pointer[cython.const[Case]],
    scratch: cython.pointer[uint64_t],
    row: cython.int,
    col: cython.int,
    most: cython.int,
) -> cython.int:
    if case.rows <= 128:
        return _detours_by_rows(case, row, col, most)
    return _detours_by_words(case, scratch, row, col, most)


@cython.cclass
class HoleKernel(Kernel):  # type: ignore[misc]
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def words_needed(self, case: cython.pointer[cython.const[Case]]) -> int64_t:
        return 0 if case.rows <= 128 else 4 * ((case.cols + 63) // 64 + 1) * (case.rows + 2)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def answer(
        self, case: cython.pointer[cython.const[Case]], scratch: cython.pointer[uint64_t]
    ) -> cython.int:
        if case.rows <= 10:
            return _answer_small(case)
        if _goal_is_walled_in(case):
            return -1
        row: cython.int = case.mark_rows[0]
        col: cython.int = case.mark_cols[0]
        hole: cython.int = _detours(case, scratch, row, col, NEVER)
        # The hole starts row + col steps ahead, and the walker must beat it by a step.
        most: cython.int = (2 * hole - row - col - 1) >> 1
        if most < 0:
            return -1
        walker: cython.int = _detours(case, scratch, 0, 0, most)
        return -1 if walker == NEVER else 2 * (case.rows - 1 + walker)
