import pytest

from casemill_core.problems.other_judges import settings_beside
from solvers.errors import InputError
from tests.support.packages import suite_of
from tests.support.trees import make_folder, make_zip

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


@pytest.mark.parametrize("words", [("judge", "p/data.zip", "a.py"), ("publish", "p/data.zip")])
def test_the_settings_beside_a_zip_that_they_name_count(cli, words):
    make_folder(cli.folder, {"p/init.yml": "archive: data.zip\nchecker: c.py", "a.py": ""})
    make_zip(cli.folder / "p/data.zip", TESTS)
    assert "p/init.yml: DMOJ's settings ask for the checker" in cli(*words, code=2).stderr
    assert not settings_beside(make_zip(cli.folder / "p/other.zip", TESTS))
