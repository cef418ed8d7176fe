"""Random cases, with the ghosts far enough away that the two often meet."""

from random import Random

from solvers.grid.case import Cell, Grid
from solvers.grid.mazes import random_cell, random_walls


def random_grid(rng: Random, rows: int, cols: int, family: str) -> Grid:
    if family == "close-calls":
        grid = random_walls(rng, rows, cols, rng.choice(["open", "scattered"]))
        marks = _close_call(rng, grid)
    else:
        grid = random_walls(rng, rows, cols, family)
        marks = [random_cell(rng, grid) for _ in range(4)]
        if rng.random() < 0.6:
            row, col = rng.choice([0, rows - 1]), rng.choice([0, cols - 1])
            marks[2:] = (row, col), (row, abs(col - 1))
    for index in range(4):
        while marks[index] in marks[:index]:
            marks[index] = random_cell(rng, grid)
    # The reader finds the ghosts in reading order, and equal cases must have equal bytes.
    return grid.opened(marks)._replace(marks=(*marks[:2], *sorted(marks[2:])))


def _close_call(rng: Random, grid: Grid) -> list[Cell]:
    """The ghosts get to the likely meeting place within a step or two of the people."""
    boy, girl = random_cell(rng, grid), random_cell(rng, grid)
    seconds = -(-_distance(boy, girl) // 4)
    meeting = (boy[0] + 3 * girl[0]) // 4, (boy[1] + 3 * girl[1]) // 4

    def ghost() -> Cell:
        wanted = 2 * seconds + rng.randint(0, 3)
        tries = (random_cell(rng, grid) for _ in range(grid.rows + grid.cols))
        return min(tries, key=lambda cell: abs(_distance(cell, meeting) - wanted))

    return [boy, girl, ghost(), ghost()]


def _distance(one: Cell, other: Cell) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])
