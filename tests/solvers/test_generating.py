from collections import Counter

import pytest

from solvers import ProblemError
from solvers.grid.strict import StrictReading
from tests.solvers.reading import (
    HOLE,
    PROBLEMS,
    ROBOT,
    answers_of,
    cases_of,
    each_problem,
    file_of,
    generated,
    source_of,
)

each_family = pytest.mark.parametrize(
    ("problem", "family"),
    [pytest.param(p, family, id=f"{p.name}-{family}") for p in PROBLEMS for family in p.families],
)


def is_lost(answer):
    return not answer.isdigit()


@each_family
def test_files_are_strictly_valid_at_every_small_size(problem, family):
    for size in range(2, 13):
        reading = StrictReading(problem, source_of(generated(problem, 20, size, size, family)))
        grids = [problem.grid(case) for batch in reading.batches() for case in batch]
        assert reading.breaches == []
        assert len(grids) == 20
        assert grids[0].rows == max(max(grid.rows, grid.cols) for grid in grids) == size


@each_problem
@pytest.mark.parametrize("size", [6, 10, 100])
def test_both_outcomes_are_common(problem, size):
    lost = Counter(map(is_lost, answers_of(problem, generated(problem, 200, size))))
    assert min(lost[True], lost[False]) >= 40


@each_problem
def test_the_seed_alone_decides_the_file(problem):
    files = [generated(problem, 5, 10, seed) for seed in (1, 1, 2, -1)]
    assert files[0] == files[1]
    assert len(set(files)) == 3


@each_problem
def test_generating_streams(problem):
    assert next(problem.generate(10_000_000, 100, 1))


def test_ties_are_lost_or_won_by_a_hair():
    margins = Counter()
    for case in cases_of(HOLE, generated(HOLE, 100, 12, family="ties")):
        escape = HOLE.explain(case)
        if (taken := escape.hole.steps_to(escape.grid.goal)) is not None:
            margins[taken - sum(escape.grid.goal)] += 1
    assert min(margins[0], margins[1]) >= 15


def test_last_lap_cases_are_often_one_bomb_from_a_shorter_loop():
    near_misses = 0
    for case in cases_of(ROBOT, generated(ROBOT, 40, 12, family="last-lap")):
        grid, answer = ROBOT.grid(case), ROBOT.solve(case)
        cells = [(row, col) for row in range(grid.rows) for col in range(grid.cols)]
        near_misses += any(ROBOT.solve(grid.opened([cell]).pack()) != answer for cell in cells)
    assert near_misses >= 25


@each_problem
@pytest.mark.parametrize(
    ("arguments", "says"),
    [((1, 1, 1), "size"), ((1, 5000, 1), "size"), ((-1, 5, 1), "cases"), ((1, 5, 1, "x"), "try")],
)
def test_bad_arguments_are_refused_before_any_output(problem, arguments, says):
    with pytest.raises(ProblemError, match=says):
        problem.generate(*arguments)


@each_problem
def test_smaller_cases_are_valid_and_smaller(problem):
    def size(case):
        grid = problem.grid(case)
        return grid.rows * grid.cols, sum(row.bit_count() for row in grid.walls)

    for case in cases_of(problem, generated(problem, 12, 9)):
        candidates = list(problem.smaller(case))
        assert len(cases_of(problem, file_of(problem, candidates))) == len(candidates)
        assert all(size(candidate) < size(case) for candidate in candidates)


@each_problem
def test_shrinking_a_won_case_ends_on_a_tiny_one(problem):
    def is_won(case):
        return not is_lost(problem.solve(case))

    case = next(filter(is_won, cases_of(problem, generated(problem, 20, 60))))
    while smaller := next(filter(is_won, problem.smaller(case)), None):
        case = smaller
    assert problem.grid(case).rows * problem.grid(case).cols <= 16


def test_a_tie_can_be_shrunk_to_a_side_of_three():
    def is_tie(case):
        escape = HOLE.explain(case)
        grid = escape.grid
        walker = HOLE.explain(grid._replace(marks=((0, 0),)).pack()).hole
        steps = walker.steps_to(grid.goal)
        return grid.marks != ((0, 0),) and steps and steps == escape.hole.steps_to(grid.goal)

    ties = list(filter(is_tie, cases_of(HOLE, generated(HOLE, 16, 12, family="ties"))))
    assert len(ties) >= 3
    for case in ties:
        while smaller := next(filter(is_tie, HOLE.smaller(case)), None):
            case = smaller
        assert HOLE.grid(case).rows == 3
