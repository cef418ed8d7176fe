"""What a picture shows: a grid with routes, marks and areas, apart from how it is drawn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from solvers.grid.case import Cell, Grid


class Key(NamedTuple):
    """One line of a legend. Its shape and its symbol each tell it from others without colour."""

    label: str
    #: One ASCII character: the mark's letter, and what a terminal shows.
    symbol: str
    shape: Literal["wall", "hatching", "tint", "dots", "line", "dashes", "disc", "diamond", "dot"]
    colour: Literal["ink", "blue", "orange", "purple", "green"]


class Route(NamedTuple):
    """A walk from cell to cell. `pace` is the number of steps in one unit of time."""

    key: Key
    cells: Sequence[Cell]
    pace: int = 1


class Mark(NamedTuple):
    key: Key
    cell: Cell
    since: int = 0


class Area(NamedTuple):
    """Cells that something takes or can get to, over time.

    `times` gets the side of a block of cells, and gives the time at which each block joins.
    """

    key: Key
    times: Callable[[int], dict[Cell, int]]


def first_times(cells: Iterable[tuple[int, int, int]], block: int) -> dict[Cell, int]:
    """The earliest time in each block, from (row, column, time) triples.

    One cell is enough for a block to count, so that a narrow passage shows in a large grid.
    """
    times: dict[Cell, int] = {}
    for row, col, time in cells:
        place = row // block, col // block
        if time < times.setdefault(place, time):
            times[place] = time
    return times


@dataclass(frozen=True)
class Scene:
    """What a picture shows. Time runs from 0 to `steps`, in a `unit` such as "second"."""

    grid: Grid
    caption: str
    steps: int
    unit: str
    wall_word: str
    routes: Sequence[Route]
    #: Later marks are drawn over earlier ones.
    marks: Sequence[Mark]
    #: Where a terminal has room for only one, the later area shows.
    areas: Sequence[Area] = ()

    def block_size(self, across: int, down: int) -> int:
        """The side of a block, in cells, at which the grid fits into so many blocks."""
        return max(-(-self.grid.cols // across), -(-self.grid.rows // down))

    def legend_for(self, block: int) -> list[Key]:
        walls = self.wall_word
        if block > 1:
            walls = f"{walls}s, as their share of each {block} by {block} cells"
        keys = [mark.key for mark in self.marks] + [route.key for route in self.routes]
        keys += [area.key for area in self.areas]
        return [*dict.fromkeys(keys), Key(walls, "#", "wall", "ink")]

    def wall_shares(self, block: int) -> list[list[float]]:
        """For each block, the part of its cells that are walls."""
        grid, mask = self.grid, (1 << block) - 1
        bands = (grid.walls[top : top + block] for top in range(0, grid.rows, block))
        return [
            [
                sum((bits >> left & mask).bit_count() for bits in band)
                / (len(band) * min(block, grid.cols - left))
                for left in range(0, grid.cols, block)
            ]
            for band in bands
        ]

    def blocks_of(self, area: Area, block: int) -> list[tuple[Cell, int]]:
        """An area's blocks and their times, in reading order, up to the scene's last moment."""
        return sorted(item for item in area.times(block).items() if item[1] <= self.steps)
