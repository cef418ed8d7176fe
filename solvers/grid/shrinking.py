"""Smaller versions of a case, for finding the least input that shows a fault."""

from collections.abc import Iterator
from itertools import chain

from solvers.grid.case import Grid
from solvers.grid.layout import Layout


def smaller_grids(grid: Grid, layout: Layout) -> Iterator[Grid]:
    """Smaller grids. Each has fewer cells, or as many and fewer walls, and fits the layout."""
    for candidate in chain(
        _cropped(grid, layout), _opened(grid), _cropped_and_nudged(grid, layout)
    ):
        mended = candidate.opened([(0, 0), candidate.goal]) if layout.free_corners else candidate
        if mended.fits(layout):
            yield mended


def _cropped(grid: Grid, layout: Layout) -> Iterator[Grid]:
    for length in _halvings(max(grid.rows, grid.cols) // 2):
        rows, cols = _spans(grid.rows, length), _spans(grid.cols, length)
        # Cutting both ways at once keeps a square a square, and a diagonal route diagonal.
        for row in rows:
            # A small grid tries every pair of cuts, or shrinking would stop too early.
            for col in cols if len(cols) <= 12 else dict.fromkeys([row, cols[0], cols[-1]]):
                if col in cols:
                    yield _without(grid, row, col)
        if len(layout.header) > 1:
            yield from (_without(grid, row, range(0)) for row in rows)
            yield from (_without(grid, range(0), col) for col in cols)


def _cropped_and_nudged(grid: Grid, layout: Layout) -> Iterator[Grid]:
    """Cropped grids with a mark moved too, which keeps faults that depend on a tie."""
    if max(grid.rows, grid.cols) <= 200:
        for cropped in _cropped(grid, layout):
            if grid.rows - cropped.rows > 2 or grid.cols - cropped.cols > 2:
                continue
            for index, mark in enumerate(cropped.marks):
                for cell in cropped.neighbours(mark):
                    marks = (*cropped.marks[:index], cell, *cropped.marks[index + 1 :])
                    yield cropped._replace(marks=marks)


def _opened(grid: Grid) -> Iterator[Grid]:
    def cleared(rows: range, mask: int) -> Grid:
        walls = (bits & ~mask if row in rows else bits for row, bits in enumerate(grid.walls))
        return grid._replace(walls=tuple(walls))

    for length in _halvings(grid.rows):
        for start in range(0, grid.rows, length):
            if any(grid.walls[start : start + length]):
                yield cleared(range(start, start + length), -1)
    for length in _halvings(grid.cols // 2):
        for row, bits in enumerate(grid.walls):
            for start in range(0, grid.cols, length):
                if 0 != (mask := bits & ((1 << length) - 1) << start) != bits:
                    yield cleared(range(row, row + 1), mask)


def _halvings(length: int) -> Iterator[int]:
    while length:
        yield length
        length //= 2


def _spans(side: int, length: int) -> list[range]:
    """Runs of rows or columns to cut out, which always leave one."""
    if length >= side:
        return []
    return [range(stop - length, stop) for stop in range(side, length - 1, -length)]


def _without(grid: Grid, rows: range, cols: range) -> Grid:
    """The grid without these rows and columns. A mark on one moves to the one before it."""

    def moved(place: int, removed: range) -> int:
        if place >= removed.stop:
            return place - len(removed)
        return max(0, removed.start - 1) if place in removed else place

    kept = (1 << cols.start) - 1
    walls = tuple(
        bits & kept | bits >> cols.stop << cols.start
        for row, bits in enumerate(grid.walls)
        if row not in rows
    )
    marks = tuple((moved(row, rows), moved(col, cols)) for row, col in grid.marks)
    return Grid(grid.cols - len(cols), walls, marks)
