import pytest

from casemill.cli.matrix import matrix
from casemill_core.problems.entries import Entry
from casemill_core.problems.report import report_on
from solvers.batch import Detail, Results


def record(program, total, **bad):
    """`bad` gives a verdict for some tests, as in t3="time-limit"."""
    results = Results()
    for number in range(1, total + 1):
        verdict = bad.get(f"t{number}")
        results.add(None if verdict else "", 250_000_000, verdict and Detail("why", verdict))
    entries = [Entry(f"data/{number}.in", None) for number in range(1, total + 1)]
    return report_on(entries, results) | {"program": program}


def test_a_few_tests_each_get_a_column_with_their_time():
    assert matrix([record("a.cpp", 2), record("b.py", 2, t2="time-limit")], 80) == [
        "program  verdict     passed  slowest  1        2",
        "a.cpp    accepted    2/2     0.25 s   AC 0.25  AC 0.25",
        "b.py     time-limit  1/2     0.25 s   AC 0.25  TLE 0.25",
    ]


def test_more_tests_each_get_a_row():
    lines = matrix([record("a.cpp", 12), record("b.py", 12, t12="wrong-answer")], 80)
    assert (lines[0].split(), lines[12].split()) == (
        ["test", "a.cpp", "b.py"],
        ["12", "AC", "0.25", "WA", "0.25"],
    )


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("total", [1, 31, 2000])
def test_any_number_of_tests_fits_and_no_failure_is_hidden(width, total):
    programs = [
        record(f"time_limit_exceeded/{n}{'x' * 70}\x1b.cc", total, **{f"t{total}": "time-limit"})
        for n in range(9)
    ]
    lines = matrix(programs, width)
    assert max(map(len, lines)) <= width
    assert all(line.isprintable() for line in lines)
    assert all(line.endswith(("T", "TLE 0.25")) for line in lines[1:10])
