"""Random cases, of which about half are won."""

from random import Random

from solvers.grid.case import Grid
from solvers.grid.mazes import random_cell, random_walls


def random_grid(rng: Random, rows: int, cols: int, family: str) -> Grid:
    """A square grid with a side of `rows`; `cols` is ignored."""
    if family == "ties":
        return _near_tie(rng, rows)
    grid = random_walls(rng, rows, rows, family)
    hole = random_cell(rng, grid)
    if rng.random() < 0.6:
        # A hole that is free to spread is nearly always nearer to the goal than the walker is.
        grid = grid.closed(grid.neighbours(hole))
    return grid.opened([(0, 0), grid.goal])._replace(marks=(hole,))


def _near_tie(rng: Random, side: int) -> Grid:
    """The hole's way to the goal is within two steps of the walker's.

    They come along the top row from either side of a door, behind which the way is free.
    """
    grid = random_walls(rng, side, side, rng.choice(["open", "scattered"]))
    if side < 4:
        return grid.opened([(0, 0), grid.goal])._replace(marks=(random_cell(rng, grid),))
    door = rng.randint(1, (side - 1) // 2)
    end = min(side - 1, 2 * door + rng.choice([-1, 0, 0, 1, 1, 2]))
    route = [(row, door) for row in range(side)] + [(side - 1, col) for col in range(door, side)]
    grid = grid.closed((1, col) for col in range(door, side))
    grid = grid.opened([(0, col) for col in range(side)] + route)
    return grid._replace(marks=((0, end),))
