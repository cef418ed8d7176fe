"""Both people's routes, their meeting cell and the ghosts' reach."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from solvers.grid.case import Cell, Grid
from solvers.grid.picture import Key, Mark, Picture, Route, Spread
from solvers.grid.waves import Wave
from solvers.plurals import counted

_PACES = (3, 1)
_GHOST = Key("where a ghost starts", "Z", "diamond", "purple")
_PEOPLE = (Key("where M starts", "M", "disc", "blue"), Key("where G starts", "G", "disc", "orange"))
_ROUTES = (
    Key("M's route, 3 steps a second", "*", "line", "blue"),
    Key("G's route, 1 step a second", "+", "dashes", "orange"),
)
_MEETING = Key("where they meet", "@", "disc", "green")
_NEAREST = Key("the nearest that they get", "x", "dot", "green")


@dataclass(frozen=True)
class Meeting:
    """Each walks their route at full pace from second 1, and waits at its end.

    If they cannot meet, the routes end near each other, and `second` is the one in which the
    person `stuck` ("M" or "G") runs out of new cells.
    """

    grid: Grid
    second: int
    routes: tuple[list[Cell], list[Cell]]
    stuck: str | None = None

    def picture(self) -> Picture:
        grid = self.grid
        routes = [Route(*route) for route in zip(_ROUTES, self.routes, _PACES, strict=True)]
        marks = [Mark(_GHOST, cell) for cell in grid.marks[2:]]
        marks += [Mark(key, cell) for key, cell in zip(_PEOPLE, grid.marks, strict=False)]
        if self.stuck is None:
            (row, col), steps = self.routes[0][-1], [len(route) - 1 for route in self.routes]
            caption = (
                f"They meet in second {self.second:,} at row {row}, column {col} (from 0), "
                f"after {counted(steps[0], 'step')} by M and {steps[1]:,} by G."
            )
            marks.append(Mark(_MEETING, (row, col), self.second))
        else:
            caption = (
                f"They cannot meet: by second {self.second:,}, walls and ghosts leave "
                f"{self.stuck} nowhere new to go."
            )
            marks += [
                Mark(_NEAREST, route.cells[-1], -(-(len(route.cells) - 1) // route.pace))
                for route in routes
                if len(route.cells) > 1
            ]
        ghosts = Spread(Key("held by ghosts", "~", "spread", "purple"), partial(_haunted_at, grid))
        return Picture(grid, caption, self.second, "second", "wall", routes, marks, ghosts)


def explain(grid: Grid) -> Meeting:
    waves = boy, girl = Wave(grid, grid.marks[0]), Wave(grid, grid.marks[1])
    second = 0

    def is_free(cell: Cell) -> bool:
        return _haunted_at(grid, cell) > second

    while boy.front and girl.front:
        second += 1
        for wave, other, pace in zip(waves, waves[::-1], _PACES, strict=True):
            wave.front = list(filter(is_free, wave.front))
            for _ in range(pace):
                wave.advance(is_free)
                for cell in wave.front:
                    if other.steps_to(cell) is not None:
                        return Meeting(grid, second, _routes(grid, waves, (cell, cell)))
    girls_end = girl.nearest(boy.nearest(grid.marks[1]))
    routes = _routes(grid, waves, (boy.nearest(girls_end), girls_end))
    return Meeting(grid, second, routes, stuck="G" if boy.front else "M")


def _haunted_at(grid: Grid, cell: Cell) -> int:
    """The first second in which a ghost holds the cell."""
    (row, col), (_, _, (row1, col1), (row2, col2)) = cell, grid.marks
    return (min(abs(row - row1) + abs(col - col1), abs(row - row2) + abs(col - col2)) + 1) // 2


def _routes(
    grid: Grid, waves: tuple[Wave, Wave], ends: tuple[Cell, Cell]
) -> tuple[list[Cell], list[Cell]]:
    def route(person: int) -> list[Cell]:
        pace = _PACES[person]
        return waves[person].route(
            ends[person], lambda cell, step: _haunted_at(grid, cell) > -(-step // pace)
        )

    return route(0), route(1)
