"""Plain breadth-first search, for witnesses. It shares no code with the kernels."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator

from solvers.grid.case import Cell, Grid
from solvers.grid.scene import first_times

_UNSEEN, _WALL = -1, -2


class Wave:
    """The fewest steps to each cell, found a step at a time. `start` may be a wall."""

    def __init__(self, grid: Grid, start: Cell) -> None:
        # A wall follows each row, and a row of walls lies below the grid. Negative indexes wrap
        # around into that row, so it also serves above the grid.
        self._width = grid.cols + 1
        codes = bytes.maketrans(b"01", bytes([_UNSEEN & 255, _WALL & 255]))
        self._steps = array("i")
        for bits in (*grid.walls, (1 << grid.cols) - 1):
            digits = f"{bits | 1 << grid.cols:b}"[::-1].encode()
            self._steps.fromlist(array("b", digits.translate(codes)).tolist())
        self._moves = (self._width, 1, -self._width, -1)
        self._steps[start[0] * self._width + start[1]] = 0
        #: The cells that the last step entered.
        self.front = [start]
        self.age = 0
        #: The number of cells reached so far.
        self.size = 1

    def advance(self, may_enter: Callable[[Cell], bool] | None = None) -> None:
        steps, width, front = self._steps, self._width, []
        self.age += 1
        for row, col in self.front:
            here = row * width + col
            for move in self._moves:
                if steps[here + move] == _UNSEEN:
                    cell = divmod(here + move, width)
                    if may_enter is None or may_enter(cell):
                        steps[here + move] = self.age
                        front.append(cell)
        self.front = front
        self.size += len(front)

    def steps_to(self, cell: Cell) -> int | None:
        steps = self._steps[cell[0] * self._width + cell[1]]
        return steps if steps >= 0 else None

    def times(self, block: int, pace: int = 1) -> dict[Cell, int]:
        """When each block of cells is first entered, at `pace` steps in a unit of time."""
        return {at: -(-steps // pace) for at, steps in first_times(self._reached(), block).items()}

    def nearest(self, target: Cell) -> Cell:
        """The reached cell nearest to `target` by Manhattan distance, and of those the earliest."""
        rank = min(
            (abs(row - target[0]) + abs(col - target[1]), steps, row, col)
            for row, col, steps in self._reached()
        )
        return rank[2:]

    def route(self, end: Cell, may_leave: Callable[[Cell, int], bool] | None = None) -> list[Cell]:
        """A shortest way from the start to a reached cell. `may_leave` gets a cell and a step."""
        route = [end]
        for step in range(self.steps_to(end) or 0, 0, -1):
            here = route[-1][0] * self._width + route[-1][1]
            earlier = (here - move for move in self._moves if self._steps[here - move] == step - 1)
            cells = (divmod(index, self._width) for index in earlier)
            route.append(next(c for c in cells if may_leave is None or may_leave(c, step)))
        return route[::-1]

    def _reached(self) -> Iterator[tuple[int, int, int]]:
        for index, steps in enumerate(self._steps):
            if steps >= 0:
                yield index // self._width, index % self._width, steps
