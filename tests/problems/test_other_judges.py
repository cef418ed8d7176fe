import pytest

from solvers.errors import InputError
from tests.support.packages import suite_of

TESTS = {"1.in": "", "1.out": ""}
NESTED = "test_cases: [{batched: [{in: 1.in, checker: c.py}]}]"


@pytest.mark.parametrize(
    ("files", "advice", "option"),
    [
        ({"config.yaml": "checker_type: testlib\nchecker: c.cc"}, "--checker c.cc", "checker"),
        ({"d/config.yaml": "interactor: {file: i.cc}"}, "--interactor i.cc", "interactor"),
        ({"task.yaml": "", "check/checker.cpp": ""}, "checker.cpp --checker-style cms", "checker"),
        ({"task.yaml": "", "check/manager.cpp": ""}, "--interactor check/manager", "interactor"),
        ({"task.yaml": "", "sol/grader.cpp": ""}, "the grader sol/grader.cpp", "checker"),
        ({"init.yml": "checker: {name: floats}"}, "--tolerance", "tolerance"),
        ({"init.yml": "interactive: {files: i.cpp}"}, "--interactor i.cpp", "interactor"),
        ({"init.yml": "signature_grader: {entry: g.c}"}, "a grader", "checker"),
        ({"init.yml": NESTED}, "--checker c.py", "checker"),
    ],
)
def test_a_program_that_would_not_be_used_refuses_the_tests(files, advice, option):
    suite = suite_of(TESTS | files)
    with pytest.raises(InputError, match=f"(?s)p/{next(iter(files))}: .*{advice}"):
        suite.require_options({"time_limit"})
    suite.require_options({option})
    assert "are not read" in suite.remarks[0]


def test_a_checker_does_not_stand_in_for_an_interactor():
    with pytest.raises(InputError, match="--interactor"):
        suite_of(TESTS | {"config.yaml": "interactor: i.cc"}).require_options({"checker"})


def test_limits_get_a_remark_and_another_tools_file_gets_none():
    assert "--time-limit" in suite_of(TESTS | {"config.yaml": "time: 1s"}).remarks[0]
    assert not suite_of(TESTS | {"config.yaml": "theme: dark"}).remarks
