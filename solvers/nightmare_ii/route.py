# cython: language_level=3
"""Nightmare II, the quick way: find one shortest route from M to G, and check it for ghosts.

Together they take 4 steps a second, so a shortest route of d steps bounds the answer from below by
d / 4, rounded up. If they can walk that route without touching a ghost, the bound is the answer.

The search is A*, on words of 64 cells. A route's length is its Manhattan distance plus 2 for each
step away from G: a detour. Round k finds the cells that need k detours. It visits words from the
outside in, so that cells offered towards G are entered in this round, and all others in the next.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.stdlib import abs as distance
from cython.cimports.libc.string import memset
from cython.cimports.solvers.grid.kernel import Case, is_wall, open_cells
from cython.cimports.solvers.grid.native import (
    bit,
    highest_bit,
    low_bits,
    lowest_bit,
    run_left,
    run_right,
)

# `odd` holds the cells found in odd rounds, which is enough to trace a route back.
Word = cython.struct(unseen=uint64_t, offered=uint64_t, odd=uint64_t)
# `pending` has, for each row, a bit for each word with offered cells. Closed words surround the
# grid. `odd_round` is all ones or all zeros.
Flood = cython.struct(
    words=cython.pointer[Word],
    pending=cython.pointer[uint64_t],
    width=cython.int,
    goal_col=cython.int,
    odd_round=uint64_t,
    visits=cython.int,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _width(case: cython.pointer[cython.const[Case]]) -> cython.int:
    return (case.cols + 63) // 64 + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offer(word: cython.pointer[Word], cells: uint64_t) -> uint64_t:
    """Offer those of the cells that are unseen. 1 if there are any, and otherwise 0."""
    cells &= word.unseen
    word.offered |= cells
    return cells != 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _enter(
    flood: cython.pointer[Flood],
    row: cython.int,
    index: cython.int,
    before: uint64_t,
    after: uint64_t,
) -> cython.void:
    """Enter a word's offered cells, run along the row towards G, and offer the neighbours.

    `before` and `after` are the word's cells up to G's column, and from it onwards.
    """
    word: cython.pointer[Word] = flood.words + row * flood.width + index
    pending: cython.pointer[uint64_t] = flood.pending + row
    offered: uint64_t = word.offered & word.unseen
    cells: uint64_t = run_right(word.unseen & before, offered & before)
    cells |= run_left(word.unseen & after, offered & after)
    word.unseen ^= cells
    word.odd |= cells & flood.odd_round
    word.offered = 0
    flood.visits += 1
    pending[0] = (
        pending[0] & ~bit(index)
        | _offer(word, cells << 1 | cells >> 1) << index
        | _offer(word - 1, cells << 63) << index >> 1
        | _offer(word + 1, cells >> 63) << index << 1
    )
    pending[-1] |= _offer(word - flood.width, cells) << index
    pending[1] |= _offer(word + flood.width, cells) << index


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sweep_row(flood: cython.pointer[Flood], row: cython.int) -> cython.void:
    """Visit a row's pending words from the left, then from the right, and G's word last."""
    middle: cython.int = flood.goal_col >> 6
    index: cython.int
    ahead: uint64_t = bit(middle) - 1
    while flood.pending[row] & ahead:
        index = lowest_bit(flood.pending[row] & ahead)
        ahead &= ~low_bits(index + 1)
        _enter(flood, row, index, low_bits(64), 0)
    ahead = ~low_bits(middle + 1)
    while flood.pending[row] & ahead:
        index = highest_bit(flood.pending[row] & ahead)
        ahead &= bit(index) - 1
        _enter(flood, row, index, 0, low_bits(64))
    if flood.pending[row] & bit(middle):
        goal: uint64_t = bit(flood.goal_col)
        _enter(flood, row, middle, goal | (goal - 1), ~(goal - 1))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word_at(
    flood: cython.pointer[Flood], row: cython.int, col: cython.int
) -> cython.pointer[Word]:
    return flood.words + row * flood.width + (col >> 6)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _fewest_detours(
    case: cython.pointer[cython.const[Case]], flood: cython.pointer[Flood], most: cython.int
) -> cython.int:
    """The fewest detours from M to G, or -1 if that is over `most` or takes too long to find."""
    row: cython.int = case.mark_rows[0]
    goal_row: cython.int = case.mark_rows[1]
    top: cython.int = min(row, goal_row)
    bottom: cython.int = max(row, goal_row)
    _word_at(flood, row, case.mark_cols[0]).offered = bit(case.mark_cols[0])
    flood.pending[row] = bit(case.mark_cols[0] >> 6)
    detours: cython.int
    for detours in range(most + 1):
        flood.odd_round = low_bits(64) if detours & 1 else 0
        for row in range(top, goal_row):
            if flood.pending[row]:
                _sweep_row(flood, row)
        for row in range(bottom, goal_row - 1, -1):
            if flood.pending[row]:
                _sweep_row(flood, row)
        if not _word_at(flood, goal_row, flood.goal_col).unseen & bit(flood.goal_col):
            return detours
        # This search is slow to find that G is cut off, which the full one may see at once.
        if flood.visits > case.rows * case.stride + 1000:
            break
        top -= flood.pending[top - 1] != 0
        bottom += flood.pending[bottom + 1] != 0
    return -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance_to(
    case: cython.pointer[cython.const[Case]], mark: cython.int, row: cython.int, col: cython.int
) -> cython.int:
    return distance(row - case.mark_rows[mark]) + distance(col - case.mark_cols[mark])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ghost_distance(
    case: cython.pointer[cython.const[Case]], row: cython.int, col: cython.int
) -> cython.int:
    return min(_distance_to(case, 2, row, col), _distance_to(case, 3, row, col))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_at_step(
    case: cython.pointer[cython.const[Case]],
    flood: cython.pointer[Flood],
    row: cython.int,
    col: cython.int,
    step: cython.int,
) -> cython.bint:
    """True if a cell is `step` steps from M. It must border one that is a step further.

    So it is either `step` or `step + 2` away, and the parity of its round tells which.
    """
    if not (0 <= row < case.rows and 0 <= col < case.cols) or is_wall(case, row, col):
        return False
    word: cython.pointer[Word] = _word_at(flood, row, col)
    straight: cython.int = _distance_to(case, 1, case.mark_rows[0], case.mark_cols[0])
    detours: cython.int = (step + _distance_to(case, 1, row, col) - straight) >> 1
    return not word.unseen & bit(col) and (word.odd & bit(col) != 0) == detours & 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _route_is_safe(
    case: cython.pointer[cython.const[Case]], flood: cython.pointer[Flood], length: cython.int
) -> cython.bint:
    """Trace a shortest route back from G, keeping away from ghosts. True if none cuts it."""
    seconds: cython.int = (length + 3) // 4
    meeting: cython.int = min(length, 3 * seconds)
    row: cython.int = case.mark_rows[1]
    col: cython.int = case.mark_cols[1]
    clearance: cython.int = _ghost_distance(case, row, col)
    step: cython.int
    side: cython.int
    for step in range(length, -1, -1):
        # The last second in which someone is on this cell.
        second: cython.int = step // 3 + 1 if step < meeting else length - step + 1
        if clearance <= 2 * (seconds if step == meeting else second):
            return False
        clearance = -1
        from_row: cython.int = row
        from_col: cython.int = col
        for side in range(4):
            next_row: cython.int = from_row + (side == 0) - (side == 1)
            next_col: cython.int = from_col + (side == 2) - (side == 3)
            away: cython.int = _ghost_distance(case, next_row, next_col)
            if away > clearance and _is_at_step(case, flood, next_row, next_col, step - 1):
                row, col, clearance = next_row, next_col, away
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def route_words(case: cython.pointer[cython.const[Case]]) -> int64_t:
    return (3 * _width(case) + 1) * (case.rows + 2)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def earliest_meeting(
    case: cython.pointer[cython.const[Case]], scratch: cython.pointer[uint64_t]
) -> cython.int:
    flood = cython.declare(Flood)
    flood.width, flood.goal_col = _width(case), case.mark_cols[1]
    flood.pending, flood.visits = scratch + 1, 0
    flood.words = cython.cast(cython.pointer[Word], scratch + case.rows + 2) + flood.width
    memset(scratch, 0, 8 * route_words(case))
    row: cython.int
    index: cython.int
    for row in range(case.rows):
        for index in range(flood.width - 1):
            flood.words[row * flood.width + index].unseen = open_cells(case, row, index)
    straight: cython.int = _distance_to(case, 1, case.mark_rows[0], case.mark_cols[0])
    # On a route much longer than the straight one, the full search is the quicker.
    detours: cython.int = _fewest_detours(case, cython.address(flood), straight // 3 + 16)
    length: cython.int = straight + 2 * detours
    if detours < 0 or not _route_is_safe(case, cython.address(flood), length):
        return 0
    return (length + 3) // 4
