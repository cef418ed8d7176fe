import gzip
import math
from pathlib import Path

import pytest

from casemill_core.execution.executable import Executable
from casemill_core.file_tree import FileTree
from casemill_core.formats.text_format import TextFormat
from casemill_core.grading.checkers import make_checker
from casemill_core.grading.rules import Rules
from casemill_core.grading.standard import StandardGrader
from casemill_core.problems.margins import fastest_to_fail
from casemill_core.problems.pack_checker import PackChecker
from casemill_core.problems.promises import TLE, Promise, Requirement
from casemill_core.problems.report import report_on, settled
from casemill_core.problems.runner import SuiteRunner
from casemill_core.problems.suite import read_suite
from solvers.batch import Batch
from solvers.errors import InputError
from solvers.limits import Limits
from tests.support.trees import make_folder

RULES = Rules(tokens=True)


def shell(script):
    return Executable(("sh", "-c", script, "sh"), Path.cwd())


@pytest.fixture
def judge(tmp_path):
    """Each test is a script for the shell, which is the program, and its expected output."""

    def run(tests, checker=None, limits=None, stop_early=False, program=None, margin=1, **options):
        files = {}
        for number, (given, answer) in enumerate(tests, 1):
            files |= {f"{number}.in": given, f"{number}.ans": answer}
        entries = read_suite(FileTree.of_folder(make_folder(tmp_path / "set", files))).entries
        checkers, limits = [checker or make_checker(RULES)], limits or Limits(60)
        runner = SuiteRunner(
            program=program or shell("sh"),
            folder=tmp_path / "set",
            grader=lambda own: StandardGrader(
                checkers=lambda flags: checkers, limits=own, **options
            ),
            limits=limits,
            time_margin=margin,
            failed_before=(lambda number: False) if stop_early else None,
        )
        results = runner.solve_batch(Batch.of(1, [(1, e.to_bytes()) for e in entries]), limits)
        report = report_on(entries, settled(results, stop_early=stop_early))
        return report | {"time_limit": limits.seconds}

    return run


def verdicts(record):
    return [test["verdict"] for test in record["tests"]]


def test_each_test_gets_its_verdict_and_the_program_that_of_the_first_bad_one(judge):
    tests = [("echo 1; echo 2", "1 2"), ("echo 3", "4"), ("", "1"), ("echo oops >&2; exit 3", "")]
    record = judge([*tests, ("", ""), ("yes", "y")], output_mb=1)
    assert verdicts(record) == [
        *("accepted", "wrong-answer", "missing", "runtime-error", "accepted", "runtime-error")
    ]
    assert (record["verdict"], record["accepted"], record["total"]) == ("wrong-answer", 2, 6)
    assert record["first_failure"]["test"] == 2
    assert "'4'" in record["tests"][1]["why"]
    assert record["tests"][3]["stderr"].strip() == "oops"
    assert record["tests"][5]["why"] == "printed more than 1 MB"


def test_a_test_that_passes_the_time_limit_is_stopped(judge):
    assert verdicts(judge([("sleep 600", "")], limits=Limits(0.05))) == ["time-limit"]


def test_stopping_early_runs_nothing_after_the_first_failure(judge, tmp_path):
    record = judge([("", ""), ("echo 1", "2"), (f"touch {tmp_path}/ran", "")], stop_early=True)
    assert verdicts(record) == ["accepted", "wrong-answer", "skipped"]
    assert record["tests"][2]["seconds"] is None
    assert not (tmp_path / "ran").exists()


def test_gzip_and_byte_order_marks_are_undone_and_binary_data_reaches_the_program(judge):
    tests = [
        (gzip.compress(b"ab"), "6162".encode("utf-16")),
        (b"\xef\xbb\xbfa\r\n", b"\xef\xbb\xbf610a"),
        (b"\0\xff\x1a", gzip.compress(b"00ff1a")),
        (b"\x1f\x8bdamaged", b""),
    ]
    record = judge(tests, program=shell("od -An -tx1 | tr -d ' '"))
    assert verdicts(record) == ["accepted", "accepted", "accepted", "judge-error"]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [(["no"], ["judge-error"]), (["no", "yes"], ["wrong-answer", "accepted"])],
)
def test_a_checkers_refusal_stands_only_if_it_accepts_something(judge, outputs, expected):
    checker = make_checker(RULES, shell('grep -q yes "$2" || { echo "not yes" >&2; exit 1; }'))
    record = judge([(f"echo {output}", "unused") for output in outputs], checker)
    assert verdicts(record) == expected
    assert "not yes" in record["tests"][0]["why"]


def test_a_checker_that_knows_one_case_is_asked_about_each(judge):
    first_line_only = shell('test "$(head -1 "$2")" -ge "$(head -1 "$3")"')
    checker = PackChecker(TextFormat.parse("count", "n"), RULES, first_line_only)
    tests = [("2\n5\n7\n", "4\n6\n"), ("2\n5\n7\n", "4\n8\n"), ("2\n5\n", "")]
    record = judge(tests, checker, program=shell("tail -n +2"))
    assert verdicts(record) == ["accepted", "wrong-answer", "judge-error"]
    assert record["tests"][1]["why"].startswith("case 2: ")


def test_an_input_with_no_answer_is_refused_unless_there_is_a_checker(tmp_path):
    tree = FileTree.of_folder(make_folder(tmp_path, {"a/1.in": "", "a/1.ans": "", "b/2.in": ""}))
    assert len(read_suite(tree, has_checker=True).entries) == 2
    with pytest.raises(InputError, match=r"no answer file goes with: b/2\.in"):
        read_suite(tree)


def test_a_run_within_the_margin_is_too_slow_and_shows_by_how_much(judge):
    record = judge([("sleep 0.2; echo 1", "1")], limits=Limits(0.1), margin=100)
    promise = Promise((Requirement(required=TLE),))
    assert verdicts(record) == ["time-limit"]
    assert 0.1 < fastest_to_fail(promise, record, 100).seconds < 10


def test_one_run_that_uses_up_the_margin_is_proof_enough(judge):
    record = judge([("sleep 9", "")] * 2, limits=Limits(0.05), margin=8)
    assert "0.4 s" in record["tests"][0]["why"]
    assert "0.05 s" in record["tests"][1]["why"]
    assert fastest_to_fail(Promise((Requirement(required=TLE),)), record, 8).seconds == math.inf
