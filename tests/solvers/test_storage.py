"""Jobs keep cases in their packed form, so the bytes here may never change."""

import pytest

from tests.solvers.reading import (
    HOLE,
    NIGHTMARE,
    ROBOT,
    answers_of,
    batches_of,
    cases_of,
    each_problem,
    file_of,
)

GOLDEN = [
    (HOLE, b"3\nOXO\nOOX\nXOO\n2 1\n0\n", "0300 0300 0200 0100 02 04 01"),
    (ROBOT, b"10 2\n.X......X.\nX......X..\n", "0200 0a00 0201 8100"),
    (NIGHTMARE, b"1\n2 4\nXZ.G\nZMX.\n", "0200 0400 01000100 00000300 00000100 01000000 01 04"),
    (ROBOT, b"258 2\n" + (b"." * 256 + b"X.\n") * 2, "0200 0201" + ("00" * 32 + "01") * 2),
]


@pytest.mark.parametrize(("problem", "text", "packed"), GOLDEN, ids=range(len(GOLDEN)))
def test_the_packed_form_is_as_documented(problem, text, packed):
    case = bytes.fromhex(packed)
    assert cases_of(problem, text) == [case]
    assert file_of(problem, [case]) == text
    assert problem.grid(case).pack() == case


@each_problem
def test_any_run_of_cases_can_be_written_as_a_file(problem):
    cases, answers = cases_of(problem, problem.sample()), answers_of(problem, problem.sample())
    for stop in range(len(cases) + 1):
        assert answers_of(problem, file_of(problem, cases[1:stop])) == answers[1:stop]


def test_batches_hold_at_most_20000_cases_and_number_them():
    batches = batches_of(ROBOT, b"2 2\n..\n..\n" * 45_000)
    assert [(batch.first, len(batch)) for batch in batches] == [
        (1, 20_000),
        (20_001, 20_000),
        (40_001, 5_000),
    ]
    assert [line for batch in batches for line in batch.lines] == list(range(1, 135_000, 3))


def test_a_case_that_would_pass_2_mib_opens_the_next_batch():
    def case(rows):
        return b"%d 4096\nMGZZ" % rows + b"." * 4092 + (b"\n" + b"X" * 4096) * (rows - 1) + b"\n"

    heights = [3000, 1000, 2000, 4096, 1, 2]
    text = b"6\n" + b"".join(map(case, heights))
    batches = batches_of(NIGHTMARE, text)
    assert [len(batch) for batch in batches] == [2, 1, 1, 2]
    assert [batch.lines[0] for batch in batches] == [2, 4004, 6005, 10102]
    assert file_of(NIGHTMARE, [case for batch in batches for case in batch]) == text


def test_costly_cases_make_smaller_batches():
    batches = batches_of(ROBOT, (b"512 512\n" + (b"." * 512 + b"\n") * 512) * 40)
    assert len(batches) > 1
    assert sum(len(batch.data) for batch in batches) < 2 << 20
