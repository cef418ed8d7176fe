"""Slow simulations that follow each statement word for word, on a case's own text."""

from itertools import count, cycle, product

LOST = "Wodex lost the game!"


def around(cells):
    return {(r + dr, c + dc) for r, c in cells for dr, dc in ((1, 0), (-1, 0), (0, 1), (0, -1))}


def cells_of(rows, letters):
    return {(r, c) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell in letters}


def hole_of_black(tokens):
    side, *rows, a, b = tokens
    blank, goal = cells_of(rows, "O"), (int(side) - 1, int(side) - 1)
    hole, edge = {(int(a), int(b))}, {(int(a), int(b))}
    walker = {(0, 0)} - hole
    visited = set(walker)
    step = 0
    while walker:
        step += 1
        edge = (around(edge) & blank) - hole
        hole |= edge
        walker = (around(walker) & blank) - hole - visited
        visited |= walker
        if goal in walker:
            return str(step)
    return LOST


def robot_arrives(rows, loop):
    r = c = 0
    moves = cycle(loop)
    while (r, c) != (len(rows) - 1, len(rows[0]) - 1):
        r, c = (r + 1, c) if next(moves) == "D" else (r, c + 1)
        if r == len(rows) or c == len(rows[0]) or rows[r][c] == "X":
            return False
    return True


def runaway_robot_by_every_loop(tokens):
    rows = tokens[2:]
    for length in range(1, len(rows) + len(rows[0]) - 1):
        if any(robot_arrives(rows, loop) for loop in product("DR", repeat=length)):
            return str(length)
    return "-1"


def runaway_robot(tokens):
    """Builds each loop a move at a time. A test ties this to trying every loop."""
    rows = tokens[2:]
    last_row, last_col = len(rows) - 1, len(rows[0]) - 1

    def survives_every_lap(r, c, down, right):
        while r + c <= last_row + last_col:
            if r > last_row or c > last_col or rows[r][c] == "X":
                return False
            r, c = r + down, c + right
        return True

    def has_loop(down, right):
        places = {(0, 0)}
        for _ in range(down + right):
            places = {
                (r, c)
                for row, col in places
                for r, c in ((row + 1, col), (row, col + 1))
                if r <= down and c <= right and survives_every_lap(r, c, down, right)
            }
            if not places:
                return False
        return True

    if not has_loop(last_row, last_col):
        return "-1"
    return str(next(n for n in count(1) if any(has_loop(d, n - d) for d in range(n + 1))))


def nightmare_ii(tokens):
    rows = tokens[2:]
    free, ghosts = cells_of(rows, ".MG"), cells_of(rows, "Z")
    boy, girl = cells_of(rows, "M"), cells_of(rows, "G")
    edge = set(ghosts)
    everywhere = cells_of(rows, ".XMGZ")
    second = 0
    while boy and girl:
        second += 1
        for _ in range(2):
            edge = (around(edge) & everywhere) - ghosts
            ghosts |= edge
            free -= edge
        boy, girl = boy & free, girl & free
        for _ in range(3):
            boy |= around(boy) & free
        girl |= around(girl) & free
        if boy & girl:
            return str(second)
    return "-1"


ORACLES = {
    "hole-of-black": hole_of_black,
    "runaway-robot": runaway_robot,
    "nightmare-ii": nightmare_ii,
}


def cases_in(name, text):
    """The tokens of each case of a clean file."""
    tokens = text.decode().split()[name == "nightmare-ii" :]
    while tokens and tokens != ["0"]:
        length = {
            "hole-of-black": int(tokens[0]) + 3,
            "runaway-robot": int(tokens[name == "runaway-robot"]) + 2,
            "nightmare-ii": int(tokens[0]) + 2,
        }[name]
        yield tokens[:length]
        del tokens[:length]


def simulate(name, text):
    return [ORACLES[name](tokens) for tokens in cases_in(name, text)]
