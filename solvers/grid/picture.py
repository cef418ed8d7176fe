"""A case and the reason for its answer, as things to draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from solvers.grid.case import Cell, Grid

#: The most blocks along a side of an SVG picture. Larger grids have several cells in a block.
SVG_BLOCKS = 128


class Key(NamedTuple):
    """One line of a legend. Its shape and its symbol each tell it from others without colour."""

    label: str
    #: One ASCII character: the mark's letter, and what a terminal shows.
    symbol: str
    shape: Literal["wall", "spread", "line", "dashes", "disc", "diamond", "dot"]
    colour: Literal["ink", "blue", "orange", "purple", "green"]

    def to_svg(self) -> str:
        """A small sample to put before the label."""
        from solvers.grid.svg import swatch

        return swatch(self)


class Route(NamedTuple):
    """`pace` is the number of steps in one unit of time."""

    key: Key
    cells: Sequence[Cell]
    pace: int = 1


class Mark(NamedTuple):
    key: Key
    cell: Cell
    since: int = 0


class Spread(NamedTuple):
    """Something that takes cells over time. `time_of` is None for a cell that it never takes."""

    key: Key
    time_of: Callable[[Cell], int | None]


class Witness(Protocol):
    """Why an answer holds, in a form that can be replayed against the statement."""

    def picture(self) -> Picture: ...


@dataclass(frozen=True)
class Picture:
    """Time runs from 0 to `steps`, in a `unit` such as "step" or "second"."""

    grid: Grid
    caption: str
    steps: int
    unit: str
    wall_word: str
    routes: Sequence[Route]
    #: Later marks are drawn over earlier ones.
    marks: Sequence[Mark]
    spread: Spread | None = None

    @property
    def legend(self) -> list[Key]:
        """The legend of the SVG picture."""
        return self.legend_for(self.block_size(SVG_BLOCKS, SVG_BLOCKS))

    def to_text(self, width: int = 80, height: int | None = None, colour: bool = False) -> str:
        """The final state, the caption and the legend. `height` bounds the grid's lines only."""
        from solvers.grid.terminal import draw

        return draw(self, width, height, colour)

    def to_svg(self, standalone: bool = False) -> str:
        """An <svg> to put in a page or, with `standalone`, a file with caption and legend.

        It shows the final state. To show time t, hide each element whose `data-from` is above t.
        """
        from solvers.grid.svg import draw

        return draw(self, standalone)

    def block_size(self, across: int, down: int) -> int:
        """The side of the square of cells that one block must cover, for so many to be enough."""
        return max(-(-self.grid.cols // across), -(-self.grid.rows // down))

    def legend_for(self, block: int) -> list[Key]:
        walls = self.wall_word
        if block > 1:
            walls = f"{walls}s, as their share of each {block} by {block} cells"
        keys = [mark.key for mark in self.marks] + [route.key for route in self.routes]
        if self.spread is not None:
            keys.append(self.spread.key)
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

    def spread_times(self, block: int) -> dict[Cell, int]:
        """When the spread takes each block, judged near its middle. Later ones are left out."""
        if self.spread is None:
            return {}
        grid, times = self.grid, {}
        middle = range(max(0, block // 2 - 1), min(block, block // 2 + 2))
        for top in range(0, grid.rows, block):
            rows = [min(top + offset, grid.rows - 1) for offset in middle]
            for left in range(0, grid.cols, block):
                cells = ((row, min(left + col, grid.cols - 1)) for row in rows for col in middle)
                taken = [time for time in map(self.spread.time_of, cells) if time is not None]
                if taken and min(taken) <= self.steps:
                    times[top // block, left // block] = min(taken)
        return times
