import random
from array import array
from concurrent.futures import ThreadPoolExecutor

import pytest

from solvers import Batch, Limits, ProblemError
from solvers.grid.case import Grid
from solvers.grid.mazes import scattered
from tests.solvers import oracles
from tests.solvers.mangling import check_answers, check_damaged_storage, random_file
from tests.solvers.reading import (
    HOLE,
    NIGHTMARE,
    ROBOT,
    answers_of,
    batches_of,
    cases_of,
    each_problem,
    generated,
)
from tests.support.commands import CASES


@each_problem
@pytest.mark.parametrize("kind", ["sample", "random"])
def test_known_cases_get_their_answers(problem, kind):
    text = (CASES / f"{problem.name}.{kind}.in").read_bytes()
    expected = (CASES / f"{problem.name}.{kind}.ans").read_text()
    assert problem.join(answers_of(problem, text)) == expected


@each_problem
def test_small_cases_agree_with_the_statement(problem):
    rng = random.Random(1)
    for rows in range(2, 14):
        for cols in range(2, 14):
            check_answers(problem, random_file(problem, rng, rows, cols, cases=4))


@each_problem
@pytest.mark.parametrize("cols", [15, 16, 17, 32, 33, 63, 64, 65, 127, 128, 129])
def test_rows_that_just_fill_a_word_agree_with_the_statement(problem, cols):
    rng = random.Random(cols)
    for rows in [cols] if problem is HOLE else [2, 7, 9, 17]:
        check_answers(problem, random_file(problem, rng, rows, cols, cases=3))


@each_problem
def test_every_family_agrees_with_the_statement(problem):
    for family in problem.families:
        check_answers(problem, generated(problem, 60, 10, family=family))
        check_answers(problem, generated(problem, 10, 35, family=family))


@pytest.mark.parametrize("family", ["ties", "corridors"])
def test_holes_in_grids_wider_than_two_words_agree_with_the_statement(family):
    check_answers(HOLE, generated(HOLE, 5, 135, family=family))


def test_winding_routes_across_several_words_agree_with_the_statement():
    rng = random.Random(3)
    for _ in range(30):
        # The ghosts are far enough away to cut only some of the routes.
        people = zip(rng.sample(range(9), 2), rng.sample(range(40, 200), 2), strict=True)
        marks = (*people, (0, 0), (1, 0))
        grid = scattered(rng, 9, 200, rng.randint(5, 14)).opened(marks)._replace(marks=marks)
        check_answers(NIGHTMARE, b"".join(NIGHTMARE.write([grid.pack()], 1)))


@pytest.mark.parametrize("side", [11, 16, 65, 130])
def test_a_goal_in_a_pocket_is_reached_only_through_its_door(side):
    for size in range(1, 10):
        edge = side - 1 - size
        fence = [cell for at in range(edge, side) for cell in ((edge, at), (at, edge))]
        grid = Grid(side, (0,) * side, ((0, side - 1),)).closed([(0, side - 2), (1, side - 1)])
        grid = grid.closed(fence)
        assert HOLE.solve(grid.pack()) == oracles.LOST
        assert HOLE.solve(grid.opened([(side - 1, edge)]).pack()) == str(2 * side - 2)


def test_the_quick_robot_oracle_agrees_with_trying_every_loop():
    for tokens in oracles.cases_in(ROBOT.name, generated(ROBOT, 200, 6)):
        assert oracles.runaway_robot(tokens) == oracles.runaway_robot_by_every_loop(tokens)


@pytest.mark.parametrize(
    ("rows", "answer"),
    [
        pytest.param("Z..M/Z..G", "1", id="people may take fewer steps"),
        pytest.param("ZZ.M/..G.", "-1", id="the cell being left must be free"),
        pytest.param("ZZ/MG", "-1", id="ghosts move first"),
        pytest.param("ZZ.M/...G", "-1", id="a visited cell may be haunted since"),
        pytest.param("ZZ..M/...GX", "-1", id="no passing through a ghost"),
        pytest.param("ZXM/ZXG", "-1", id="walls do not stop ghosts"),
        pytest.param("ZZ...MG", "1", id="one row"),
        pytest.param("Z/Z/./././M/G", "1", id="one column"),
    ],
)
def test_nightmare_rules(rows, answer):
    rows = rows.split("/")
    text = f"1 {len(rows)} {len(rows[0])} {' '.join(rows)}"
    assert answers_of(NIGHTMARE, text.encode()) == [answer]


@pytest.mark.parametrize(
    ("case", "answer"),
    [
        pytest.param("2 OO OO 0 0", oracles.LOST, id="a hole on the start"),
        pytest.param("2 OO OO 1 1", oracles.LOST, id="a hole on the goal"),
        pytest.param("4 OOOO OOXX OOOO XXXO 0 3", "6", id="won by one step"),
        pytest.param("3 OOX OXX OOO 0 2", "4", id="a hole on a wall, a step behind"),
        pytest.param("3 OOO XOX XOO 0 2", oracles.LOST, id="a tie on the way"),
    ],
)
def test_hole_rules(case, answer):
    assert answers_of(HOLE, case.encode()) == oracles.simulate(HOLE.name, case.encode()) == [answer]


def test_the_largest_grids_are_solved():
    side = 4096
    fenced = Grid(side, (0,) * side, ((0, side - 1),)).closed([(0, side - 2), (1, side - 1)])
    fenced = fenced.closed((9, col) for col in range(side - 1))
    fenced = fenced.closed((19, col) for col in range(1, side))
    assert HOLE.solve(fenced.pack()) == str(4 * (side - 1))
    marks = ((side - 1, side - 2001), (side - 1, side - 1), (0, 0), (0, 1))
    assert NIGHTMARE.solve(Grid(side, (0,) * side, marks).pack()) == "500"
    one_way = Grid(512, (0,) * 512).closed((510, col) for col in range(1, 512))
    assert ROBOT.solve(one_way.pack()) == "1022"


@each_problem
def test_a_damaged_stored_case_fails_alone(problem):
    rng = random.Random(2)
    for case in cases_of(problem, generated(problem, 300, 9)):
        check_damaged_storage(problem, case, rng)
    with pytest.raises(ProblemError, match="damaged"):
        problem.solve(b"\xff" * 40)


def test_offsets_outside_the_data_fail_their_cases():
    (case,) = cases_of(ROBOT, b"2 2 .. ..")
    batch = Batch(1, case, array("q", [-6, 0, 6, 1 << 40, 0]), array("q", [1] * 4))
    assert ROBOT.solve_batch(batch).answers == [None, "2", None, None]


@each_problem
def test_the_quick_output_is_the_joined_answers(problem):
    for batch in batches_of(problem, generated(problem, 60, 140)):
        answers = problem.solve_batch(batch).answers
        assert problem.quick_output(batch) == problem.join(answers).encode()


def test_the_quick_output_has_answers_of_every_length():
    sides = [2, 6, 51, 128, 129, 501]
    one_way = (Grid(side, (-2 % 2**side,) * (side - 1) + (0,)).pack() for side in sides)
    batch = Batch.of(1, enumerate(one_way))
    assert ROBOT.quick_output(batch) == b"2\n10\n100\n254\n256\n1000\n"


def test_there_is_no_quick_output_for_a_batch_with_a_damaged_case():
    (case,) = cases_of(ROBOT, b"2 2 .. ..")
    assert ROBOT.quick_output(Batch.of(1, enumerate([case, case[:-1], case]))) is None


def test_each_case_has_its_own_time():
    small, large = (Grid(side, (0,) * side, ((0, 1),)).pack() for side in (2, 4096))
    results = HOLE.solve_batch(Batch.of(1, enumerate([small] * 9 + [large])))
    assert len(results.nanoseconds) == 10
    assert min(results.nanoseconds[:9]) < results.nanoseconds[9]


@each_problem
def test_a_spent_budget_lets_only_the_first_case_run(problem):
    (batch,) = batches_of(problem, problem.sample())
    results = problem.solve_batch(batch, budget=0)
    assert results.answers == problem.solve_batch(batch).answers[:1]
    assert len(results.nanoseconds) == 1


def test_a_case_past_the_memory_limit_fails_alone():
    marks = ((0, 7), (1, 7), (0, 0), (1, 0))
    small, large = (Grid(side, (0,) * side, marks).pack() for side in (8, 2048))
    batch = Batch.of(1, enumerate([small, large, small]))
    results = NIGHTMARE.solve_batch(batch, Limits(memory_mb=1))
    assert results.answers == ["1", None, "1"]
    assert results.details[1].verdict == "memory-limit"


def test_a_case_past_the_time_limit_fails():
    batch = Batch.of(1, [(1, Grid(512, (0,) * 512).pack())])
    results = ROBOT.solve_batch(batch, Limits(seconds=1e-10))
    assert results.answers == [None]
    assert results.details[0].verdict == "time-limit"


@each_problem
def test_threads_can_share_a_problem(problem):
    batches = [batches_of(problem, generated(problem, 20, 150, seed))[0] for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = [results.answers for results in pool.map(problem.solve_batch, batches * 3)]
    assert together == [problem.solve_batch(batch).answers for batch in batches] * 3
