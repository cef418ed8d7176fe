"""Random walls that every problem's generator starts from."""

from random import Random

from solvers.grid.case import Cell, Grid


def random_walls(rng: Random, rows: int, cols: int, family: str) -> Grid:
    """Few walls for `open`, long ones with doors for `corridors`, and otherwise scattered ones."""
    if family == "open":
        return scattered(rng, rows, cols, rng.choice([0, 0, 1, 2]))
    if family == "corridors":
        return _corridors(rng, rows, cols)
    return scattered(rng, rows, cols, rng.randint(3, 11))


def scattered(rng: Random, rows: int, cols: int, share: int) -> Grid:
    """Each cell is a wall with a chance of `share` in 32."""

    def row() -> int:
        # Each binary digit of the share halves the chance, and a 1 then adds a half.
        bits = 0
        for digit in range(5):
            coins = rng.getrandbits(cols)
            bits = bits | coins if share >> digit & 1 else bits & coins
        return bits

    return Grid(cols, tuple(row() for _ in range(rows)))


def random_cell(rng: Random, grid: Grid) -> Cell:
    return rng.randrange(grid.rows), rng.randrange(grid.cols)


def _corridors(rng: Random, rows: int, cols: int) -> Grid:
    doors, period = rng.choice([1, 1, 2, 4]), rng.choice([2, 2, 3, 5])
    if rng.random() < 0.5:
        fences = range(1, rows - 1, period)
        walls = tuple((1 << cols) - 1 if row in fences else 0 for row in range(rows))
        gaps = [(row, rng.randrange(cols)) for row in fences for _ in range(doors)]
    else:
        fences = range(1, cols - 1, period)
        walls = (sum(1 << col for col in fences),) * rows
        gaps = [(rng.randrange(rows), col) for col in fences for _ in range(doors)]
    return Grid(cols, walls).opened(gaps)
