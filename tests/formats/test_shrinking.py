import random

import pytest

from casemill_core.formats.shrinking import Bounds, smaller
from casemill_core.formats.text_format import TextFormat
from tests.formats import shapes
from tests.formats.reading import batches_of, cases_of


def shrunk(layout, shape, fails, valid=lambda _: True, framing="count", **options):
    """The end of greedy shrinking. Every candidate on the way must be a valid case."""
    format = TextFormat.parse(framing, layout)
    text, _ = shapes.make_file(shape, 60, most=12, counted=framing == "count", **options)
    batches = batches_of(format, text)
    bounds = Bounds.of(format, batches)

    def tried(case):
        assert cases_of(format, b"".join(format.write([case], 1))) == [case]
        assert valid(rows_of(case)), case
        return fails(rows_of(case))

    case = max((case for batch in batches for case in batch if tried(case)), key=len)
    while better := next(filter(tried, smaller(format, case, b"", bounds)), None):
        case = better
    return case.decode()


def rows_of(case):
    return [
        [int(token) if token.isdigit() else token for token in line.split()]
        for line in case.decode().splitlines()
    ]


def small_array(rng, size):
    return [size, shapes.numbers(rng, size, 20, low=5)]


def permutation(rng, size):
    return [size, " ".join(map(str, rng.sample(range(1, size + 1), size)))]


def ranges(rng, size):
    asked = [sorted(rng.choices(range(1, size + 1), k=2)) for _ in range(rng.randint(1, 9))]
    return [f"{size} {len(asked)}", shapes.numbers(rng, size, 99), *(f"{a} {b}" for a, b in asked)]


def is_tree(rows):
    reached = {1}
    for _ in rows:
        reached |= {node for edge in rows[1:] if reached.intersection(edge) for node in edge}
    return reached == set(range(1, rows[0][0] + 1)) and len(rows) == rows[0][0]


@pytest.mark.parametrize("layout", ["n\na[n]", "n\nline"])
def test_a_list_gets_shorter_and_its_values_stay_in_the_generators_range(layout):
    found = shrunk(
        layout,
        small_array,
        fails=lambda rows: max(rows[1]) >= 13 and len(rows[1]) > 1,
        valid=lambda rows: len(rows[1]) == rows[0][0] and min(rows[1]) >= 5,
    )
    assert found in ("2\n5 13\n", "2\n13 5\n")


def test_a_list_of_a_fixed_length_gets_shorter_but_never_empty():
    assert shrunk("n\na[n]", lambda rng, _: small_array(rng, 40), lambda _: True) == "1\n5\n"


def test_a_permutation_stays_one():
    found = shrunk(
        "n\na[n]",
        permutation,
        fails=lambda rows: rows[1] != sorted(rows[1]),
        valid=lambda rows: sorted(rows[1]) == list(range(1, rows[0][0] + 1)),
    )
    assert found == "2\n2 1\n"


def test_a_tree_stays_one():
    def has_fork(rows):
        ends = [node for edge in rows[1:] for node in edge]
        return max(map(ends.count, ends)) >= 3

    found = shrunk("n\nrepeat n-1: u v", shapes.tree, has_fork, is_tree)
    assert found.startswith("4\n")


def test_queries_stay_in_order_and_within_the_list():
    found = shrunk(
        "n q\na[n]\nrepeat q: l r",
        ranges,
        fails=lambda rows: any(right - left == 2 for left, right in rows[2:]),
        valid=lambda rows: all(1 <= left <= right <= rows[0][0] for left, right in rows[2:]),
    )
    assert found == "3 1\n1 1 1\n1 3\n"


def test_a_grid_loses_rows_and_columns():
    found = shrunk(
        "r c\nrows[r]",
        shapes.grid,
        fails=lambda rows: any("#." in row[0] for row in rows[1:]),
        valid=lambda rows: [len(row[0]) for row in rows[1:]] == [rows[0][1]] * rows[0][0],
    )
    assert found == "1 2\n#.\n"


@pytest.mark.parametrize("layout", ["n\nrepeat n: a[n]", "n\na[n*n]"])
def test_a_matrix_keeps_its_rows_on_their_lines(layout):
    found = shrunk(
        layout,
        shapes.matrix,
        fails=lambda rows: rows[0][0] >= 2,
        valid=lambda rows: list(map(len, rows[1:])) == [rows[0][0]] * rows[0][0],
    )
    assert found == "2\n1 1\n1 1\n"


@pytest.mark.parametrize("command", ["op\n  if op = 1: l r\n  else: x", "c[*]"])
def test_a_command_keeps_its_kind(command):
    found = shrunk(
        f"n q\na[n]\nrepeat q:\n  {command}",
        shapes.commands,
        fails=lambda rows: any(row[0] == 2 for row in rows[2:]),
        valid=lambda rows: all(len(row) == 4 - row[0] for row in rows[2:]),
    )
    assert found.startswith("1 1\n")
    assert found.endswith("\n2 1\n")


def test_no_case_shrinks_into_the_sentinel():
    def digit(rng, _):
        return [rng.choice((-3, 4, 9))]

    assert shrunk("x", digit, lambda rows: rows != [["-3"]], framing="until 0") in ("1\n", "-1\n")


def test_a_size_from_the_preamble_is_left_alone():
    format, rng = TextFormat.parse("count T", "a[w]", "T w"), random.Random(1)
    rows = "".join(f"{shapes.numbers(rng, 3, 9)}\n" for _ in range(20))
    (batch,) = batches_of(format, f"20 3\n{rows}")
    found = list(smaller(format, b"7 8 9\n", batch.preamble, Bounds.of(format, [batch])))
    assert found[0] == b"1 1 1\n"
    assert {len(case.split()) for case in found} == {3}
