"""Random cases, many with the route of one loop cleared."""

from itertools import cycle
from random import Random

from solvers.grid.case import Cell, Grid
from solvers.grid.mazes import random_walls, scattered


def random_grid(rng: Random, rows: int, cols: int, family: str) -> Grid:
    route, loop_length = _loop_route(rng, rows, cols)
    if family == "last-lap":
        # The loop works until a bomb in its last lap. Whether a way round exists is left to chance.
        grid = scattered(rng, rows, cols, rng.randint(6, 26)).opened(route)
        if last_lap := route[max(1, len(route) - loop_length) : -1]:
            grid = grid.closed([rng.choice(last_lap)])
    else:
        grid = random_walls(rng, rows, cols, family)
        if rng.random() < 0.6:
            grid = grid.closed(_diagonal(rng, grid))
        if rng.random() < 0.5:
            grid = grid.opened(route)
    return grid.opened([(0, 0), grid.goal])


def _diagonal(rng: Random, grid: Grid) -> list[Cell]:
    """All cells at one distance from the start. Every route needs one of them."""
    moves = rng.randint(1, sum(grid.goal) - 1)
    return [(row, moves - row) for row in range(grid.rows) if 0 <= moves - row < grid.cols]


def _loop_route(rng: Random, rows: int, cols: int) -> tuple[list[Cell], int]:
    """The cells from start to goal of a random loop, and the loop's length."""
    laps = rng.randint(1, min(7, rows - 1, cols - 1))

    def moves_per_lap(distance: int) -> int | None:
        fewest, most = -(-distance // (laps + 1)), distance // laps
        return rng.randint(fewest, most) if fewest <= most else None

    while not ((down := moves_per_lap(rows - 1)) and (right := moves_per_lap(cols - 1))):
        laps -= 1
    # The moves left after the whole laps come first, so that the last lap stops on the goal.
    last_down, last_right = rows - 1 - laps * down, cols - 1 - laps * right
    moves = _shuffled(rng, last_down, last_right)
    moves += _shuffled(rng, down - last_down, right - last_right)
    route = [(0, 0)]
    for rows_on, cols_on in cycle(moves):
        route.append((route[-1][0] + rows_on, route[-1][1] + cols_on))
        if route[-1] == (rows - 1, cols - 1):
            break
    return route, len(moves)


def _shuffled(rng: Random, down: int, right: int) -> list[Cell]:
    moves = [(1, 0)] * down + [(0, 1)] * right
    rng.shuffle(moves)
    return moves
