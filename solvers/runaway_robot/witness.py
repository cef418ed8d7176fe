"""The robot's loop and its laps."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

from solvers.grid.case import Cell, Grid
from solvers.grid.picture import Picture
from solvers.grid.scene import Area, Key, Mark, Route, first_times
from solvers.plurals import counted

_START = Key("start", "S", "disc", "blue")
_GOAL = Key("goal", "G", "disc", "green")
_LAP = Key("a new lap starts", "o", "dot", "blue")
_STUCK = Key("the furthest that the robot gets", "x", "disc", "orange")
_REACH = Key("within reach of right and down moves", "~", "hatching", "purple")
_MOST_LAP_MARKS = 40


@dataclass(frozen=True)
class Drive:
    """`loop` is a shortest loop, such as "DDRR". With None, `route` goes as far as any can."""

    grid: Grid
    loop: str | None
    route: list[Cell]

    def picture(self) -> Picture:
        moves, areas = len(self.route) - 1, []
        marks = [Mark(_START, (0, 0)), Mark(_GOAL, self.grid.goal)]
        if self.loop is None:
            caption = (
                "No loop works: bombs block every way of right and down moves. "
                f"The longest has {counted(moves, 'move')}."
            )
            areas.append(Area(_REACH, partial(_reach_times, self.grid)))
            if moves:
                marks.append(Mark(_STUCK, self.route[-1], moves))
        else:
            laps = range(0, moves, len(self.loop))
            # The moves are grouped in tens, so that the caption can wrap.
            loop = textwrap.shorten(" ".join(textwrap.wrap(self.loop, 10)), 220, placeholder="..")
            caption = (
                f"The shortest loop has {len(self.loop):,} moves: {loop}. "
                f"The robot enters the goal in lap {len(laps)}, after {moves:,} moves."
            )
            if len(laps) <= _MOST_LAP_MARKS:
                marks[:0] = [Mark(_LAP, self.route[step], step) for step in laps[1:]]
        route = Route(Key("the robot's route", "*", "line", "blue"), self.route)
        return Picture(self.grid, caption, moves, "move", "bomb", [route], marks, areas)


def explain(grid: Grid, length: int) -> Drive:
    """Find a loop of `length` moves, which is the case's answer; for -1, the longest way."""
    if length < 0:
        reach = _reach(_safe_rows(grid))
        ends = ((row, bits.bit_length() - 1) for row, bits in enumerate(reach) if bits)
        moves = _moves_to(reach, max(ends, key=sum))
        return Drive(grid, None, _walk(moves, len(moves)))
    for down in range(min(length - 1, grid.rows - 1), 0, -1):
        reach = _reach(_folded(grid, down, length - down))
        if _has(reach, (down, length - down)):
            loop = _moves_to(reach, (down, length - down))
            return Drive(grid, loop, _walk(loop, sum(grid.goal)))
    raise ValueError(f"no loop of {length} moves works")


def _safe_rows(grid: Grid) -> list[int]:
    return [~bits & (1 << grid.cols) - 1 for bits in grid.walls]


def _folded(grid: Grid, down: int, right: int) -> list[int]:
    """The cells of one lap that are safe in every lap. Beyond the goal, the robot has stopped."""
    beyond, safe = -1 << (grid.cols - 1), _safe_rows(grid)
    safe[-1] |= beyond
    rows = [(2 << right) - 1] * (down + 1)
    for lap in range(-(-sum(grid.goal) // (down + right))):
        for row in range(down + 1):
            at = row + lap * down
            rows[row] &= (safe[at] if at < grid.rows else beyond) >> lap * right
    return rows


def _reach(safe_rows: list[int]) -> list[int]:
    """For each row, the cells that right and down moves lead to from the top left."""
    reach, cells = [], 1
    for safe in safe_rows:
        cells &= safe
        cells |= safe & ~(safe + cells)
        reach.append(cells)
    return reach


def _reach_times(grid: Grid, block: int) -> dict[Cell, int]:
    rows = enumerate(_reach(_safe_rows(grid)))
    cells = ((row, col) for row, bits in rows for col in range(grid.cols) if bits >> col & 1)
    return first_times(((row, col, row + col) for row, col in cells), block)


def _has(rows: list[int], cell: Cell) -> bool:
    return bool(rows[cell[0]] >> cell[1] & 1)


def _moves_to(reach: list[int], end: Cell) -> str:
    (row, col), moves = end, ""
    while row or col:
        if col and _has(reach, (row, col - 1)):
            col, moves = col - 1, "R" + moves
        else:
            row, moves = row - 1, "D" + moves
    return moves


def _walk(loop: str, moves: int) -> list[Cell]:
    route = [(0, 0)]
    for move in islice(cycle(loop), moves):
        route.append((route[-1][0] + (move == "D"), route[-1][1] + (move == "R")))
    return route
