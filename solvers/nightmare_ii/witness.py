"""Both people's routes, their meeting cell or what each can get to, and the ghosts' reach."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from solvers.grid.case import Cell, Grid
from solvers.grid.picture import Picture
from solvers.grid.scene import Area, Key, Mark, Route
from solvers.grid.waves import Wave
from solvers.plurals import counted

_PACES = (3, 1)
_GHOST = Key("where a ghost starts", "Z", "diamond", "purple")
_PEOPLE = (Key("where M starts", "M", "disc", "blue"), Key("where G starts", "G", "disc", "orange"))
_ROUTES = (
    Key("M's route, 3 steps a second", "*", "line", "blue"),
    Key("G's route, 1 step a second", "+", "dashes", "orange"),
)
_REACHES = (
    Key("where M can get to", "m", "tint", "blue"),
    Key("where G can get to", "g", "dots", "orange"),
)
_HAUNTED = Key("held by ghosts", "~", "hatching", "purple")
_MEETING = Key("where they meet", "@", "disc", "green")
_NEAREST = Key("the nearest that they get", "x", "dot", "green")


@dataclass(frozen=True)
class Meeting:
    """Each walks their route at full pace from second 1, and waits at its end.

    If they cannot meet, the routes end near each other, and `second` is the one in which the
    person `stuck` ("M" or "G") runs out of new cells. `waves` then hold all the cells that each
    can ever get to, and `last_second` is when the other one runs out too.
    """

    grid: Grid
    second: int
    routes: tuple[list[Cell], list[Cell]]
    stuck: str | None = None
    waves: tuple[Wave, ...] = ()
    last_second: int = 0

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
        areas = [Area(_HAUNTED, partial(_haunted_times, grid))]
        for key, wave, pace in zip(_REACHES, self.waves, _PACES, strict=False):
            label = f"{key.label}: {counted(wave.size, 'cell')}"
            areas.append(Area(key._replace(label=label), partial(wave.times, pace=pace)))
        last = max(self.second, self.last_second)
        return Picture(grid, caption, last, "second", "wall", routes, marks, areas)


def explain(grid: Grid) -> Meeting:
    waves = boy, girl = Wave(grid, grid.marks[0]), Wave(grid, grid.marks[1])
    second = 0
    while boy.front and girl.front:
        second += 1
        for wave, other, pace in zip(waves, waves[::-1], _PACES, strict=True):
            for cell in _walk(grid, wave, pace, second):
                if other.steps_to(cell) is not None:
                    return Meeting(grid, second, _routes(grid, waves, (cell, cell)))
    girls_end = girl.nearest(boy.nearest(grid.marks[1]))
    routes = _routes(grid, waves, (boy.nearest(girls_end), girls_end))
    stuck, walker, pace = ("G", boy, _PACES[0]) if boy.front else ("M", girl, _PACES[1])
    last_second = second
    while walker.front:
        last_second += 1
        _walk(grid, walker, pace, last_second)
    return Meeting(grid, second, routes, stuck, waves, last_second)


def _walk(grid: Grid, wave: Wave, pace: int, second: int) -> list[Cell]:
    """Advance a person's wave by one second. Gives the cells that it enters, in order."""

    def is_free(cell: Cell) -> bool:
        return _haunted_at(grid, cell) > second

    wave.front = list(filter(is_free, wave.front))
    entered = []
    for _ in range(pace):
        wave.advance(is_free)
        entered += wave.front
    return entered


def _haunted_times(grid: Grid, block: int) -> dict[Cell, int]:
    """When ghosts take the middle of each block."""
    return {
        (top // block, left // block): _haunted_at(grid, (top + block // 2, left + block // 2))
        for top in range(0, grid.rows, block)
        for left in range(0, grid.cols, block)
    }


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
