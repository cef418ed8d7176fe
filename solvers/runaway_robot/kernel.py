# cython: language_level=3
"""Runaway Robot: try loops by length, and lay each loop's laps over each other.

A loop of d downs and r rights works if a right/down path leads from (0, 0) to (d, r) over cells
that are safe in every lap. One addition carries such a path along a row. The quadrant beyond the
goal counts as safe, because the robot has stopped by then; all else off the grid is a bomb.

For a side of n the worst case is about n**4 / 64 word operations. Nearly every loop fails within
a few rows, because cells on no route from start to goal are removed first.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.solvers.grid.kernel import Case, Kernel, open_cells
from cython.cimports.solvers.grid.native import low_bits, run_left, run_right

# `safe` has twice the grid's rows and columns, so that a last lap needs no bounds checks.
Field = cython.struct(
    safe=cython.pointer[uint64_t], width=cython.int, goal_row=cython.int, goal_col=cython.int
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _width(case: cython.pointer[cython.const[Case]]) -> cython.int:
    return case.cols // 32 + 3


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _window(field: cython.pointer[Field], row: cython.int, col: cython.int) -> uint64_t:
    """The 64 cells from `col` onwards."""
    words: cython.pointer[uint64_t] = field.safe + row * field.width + (col >> 6)
    return words[0] >> (col & 63) | words[1] << 1 << (63 - (col & 63))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_safe(field: cython.pointer[Field], row: cython.int, col: cython.int) -> cython.bint:
    return field.safe[row * field.width + (col >> 6)] >> (col & 63) & 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _keep_reachable(
    case: cython.pointer[cython.const[Case]], field: cython.pointer[Field]
) -> cython.bint:
    """Fill the field with the cells that the start leads to. True if the goal is among them."""
    words: cython.int = (case.cols + 63) // 64
    line: cython.pointer[uint64_t] = field.safe
    row: cython.int
    word: cython.int
    for row in range(case.rows):
        carry: uint64_t = row == 0
        alive: uint64_t = 0
        for word in range(words):
            cells: uint64_t = open_cells(case, row, word)
            above: uint64_t = line[word - field.width] if row else 0
            cells = run_right(cells, (above | carry) & cells)
            line[word], carry = cells, cells >> 63
            alive |= cells
        if not alive:
            return False
        line += field.width
    return _is_safe(field, field.goal_row, field.goal_col)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _keep_useful(field: cython.pointer[Field]) -> cython.void:
    """Remove the cells that do not lead to the goal."""
    last: cython.int = field.goal_col >> 6
    row: cython.int
    word: cython.int
    for row in range(field.goal_row, -1, -1):
        line: cython.pointer[uint64_t] = field.safe + row * field.width
        carry: uint64_t = 0
        if row == field.goal_row:
            carry = cython.cast(uint64_t, 1) << (field.goal_col & 63)
        for word in range(last, -1, -1):
            below: uint64_t = line[word + field.width] if row < field.goal_row else 0
            cells: uint64_t = run_left(line[word], (below | carry) & line[word])
            line[word], carry = cells, cells << 63


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _extend(field: cython.pointer[Field]) -> cython.void:
    """Fill in what lies off the grid."""
    last: cython.int = field.goal_col >> 6
    beyond: uint64_t = ~cython.cast(uint64_t, 0) << (field.goal_col & 63)
    row: cython.int
    word: cython.int
    for word in range(field.width):
        quadrant: uint64_t = 0 if word < last else beyond if word == last else low_bits(64)
        if word > last:
            for row in range(field.goal_row + 1):
                field.safe[row * field.width + word] = 0
        field.safe[field.goal_row * field.width + word] |= quadrant
        for row in range(field.goal_row + 1, 2 * field.goal_row + 1):
            field.safe[row * field.width + word] = quadrant


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _folded(
    field: cython.pointer[Field],
    row: cython.int,
    col: cython.int,
    down: cython.int,
    right: cython.int,
    laps: cython.int,
) -> uint64_t:
    """The 64 cells from (row, col) onwards that are safe in every lap."""
    cells: uint64_t = low_bits(64)
    lap: cython.int
    for lap in range(laps):
        cells &= _window(field, row + lap * down, col + lap * right)
    return cells


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _loop_works(
    field: cython.pointer[Field], down: cython.int, right: cython.int, laps: cython.int
) -> cython.bint:
    reached = cython.declare(uint64_t[8])
    last: cython.int = right >> 6
    used: uint64_t = low_bits((right & 63) + 1)
    cells: uint64_t = 1
    row: cython.int
    word: cython.int
    if not last:
        for row in range(down + 1):
            safe: uint64_t = _folded(field, row, 0, down, right, laps) & used
            cells = run_right(safe, cells & safe)
            if not cells:
                return False
        return cells >> right & 1

    for word in range(last + 1):
        reached[word] = word == 0
    for row in range(down + 1):
        alive: uint64_t = 0
        cells = 0
        for word in range(last + 1):
            cells = reached[word] | cells >> 63
            if cells:
                safe = _folded(field, row, 64 * word, down, right, laps)
                if word == last:
                    safe &= used
                cells = run_right(safe, cells & safe)
                reached[word] = cells
                alive |= cells
        if not alive:
            return False
    return reached[last] >> (right & 63) & 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _shortest_loop(field: cython.pointer[Field]) -> cython.int:
    rows: cython.int = field.goal_row
    cols: cython.int = field.goal_col
    length: cython.int = 2
    down: cython.int
    while length < rows + cols:
        # The goal is entered in lap `laps`, so earlier laps must not pass its row or column, and
        # that lap must reach both. These bounds hold for every length with that many laps.
        laps: cython.int = (rows + cols + length - 1) // length
        fewest_down: cython.int = (rows + laps - 1) // laps
        fewest_right: cython.int = (cols + laps - 1) // laps
        most_down: cython.int = rows // (laps - 1)
        most_right: cython.int = cols // (laps - 1)
        while (laps - 1) * length < rows + cols:
            last: cython.int = min(most_down, length - fewest_right)
            for down in range(max(fewest_down, length - most_right), last + 1):
                right: cython.int = length - down
                if (
                    _is_safe(field, down, right)
                    & _is_safe(field, (laps - 1) * down, (laps - 1) * right)
                    & _is_safe(field, rows - down, cols - right)
                    & _is_safe(field, rows - (laps - 1) * down, cols - (laps - 1) * right)
                ) and _loop_works(field, down, right, laps):
                    return length
            length += 1
    return rows + cols


@cython.cclass
class RobotKernel(Kernel):  # type: ignore[misc]
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def words_needed(self, case: cython.pointer[cython.const[Case]]) -> int64_t:
        return 2 * case.rows * _width(case)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def answer(
        self, case: cython.pointer[cython.const[Case]], scratch: cython.pointer[uint64_t]
    ) -> cython.int:
        field = cython.declare(Field)
        field.safe, field.width = scratch, _width(case)
        field.goal_row, field.goal_col = case.rows - 1, case.cols - 1
        if not _keep_reachable(case, cython.address(field)):
            return -1
        _keep_useful(cython.address(field))
        _extend(cython.address(field))
        return _shortest_loop(cython.address(field))
