"""A program is never blamed for a fault of the checker or of the reference."""

import pytest

from casemill_core.grading.checkers import judge_file, make_checker
from casemill_core.grading.rules import Rules
from solvers import InputError
from solvers.limits import Limits
from tests.diagnosis.checks import bad_cases, checked, python, reference_of, shell

WRONG, JUDGE_ERROR = "wrong-answer", "judge-error"
THREE = "3\n1\n2\n3\n"
ORDERS = pytest.mark.parametrize("inferred", [False, True], ids=["declared", "inferred"])

# The answer to n is a count, and that many numbers that add up to n, each on a line.
SUMS_CHECKER = """
import sys
given, output = ([*map(int, open(path).read().split())] for path in sys.argv[1:3])
for n in given[1:{last}]:
    count = output[0]
    assert len(output) > count and sum(output[1 : count + 1]) == n, "not a sum"
    output = output[count + 1 :]
assert {lax} or not output
"""
WHOLE_FILES = SUMS_CHECKER.format(last="", lax=False)
FIRST_CASE_ONLY = SUMS_CHECKER.format(last=2, lax=True)


def echo(folder):
    return shell(folder, "tail -n +2")


def reference(folder, code, seconds=60):
    return {"reference": reference_of(shell(folder, code), seconds)}


@pytest.mark.parametrize(
    ("style", "script", "verdict", "why"),
    [
        ("testlib", "exit 0", "accepted", None),
        ("testlib", 'cmp -s "$2" "$3" || { echo too big >&2; exit 1; }', WRONG, "checker: too big"),
        ("testlib", 'cmp -s "$2" "$3" || exit 2', WRONG, "expected '1', got '2'"),
        ("testlib", 'cmp -s "$2" "$3" || exit 3', JUDGE_ERROR, "testlib's FAIL"),
        ("testlib", 'cmp -s "$2" "$3" || kill -SEGV $$', JUDGE_ERROR, "SIGSEGV"),
        ("testlib", "no-such-command", JUDGE_ERROR, "could not start"),
        ("testlib", "echo No module >&2; exit 1", JUDGE_ERROR, "refuses the expected answer too"),
        ("testlib", "exit 42", JUDGE_ERROR, "--checker-style kattis"),
        ("testlib", "exit 43", JUDGE_ERROR, "--checker-style kattis"),
        (
            "kattis",
            '[ "$(cat "$1" "$2" -) $4" = "$(printf "0\\n1\\n2 flag")" ] && exit 42',
            "accepted",
            None,
        ),
        ("kattis", 'echo off by one > "$3"judgemessage.txt; exit 43', WRONG, "checker: off by one"),
        ("kattis", "exit 0", JUDGE_ERROR, "42 or 43"),
        ("kattis", "exit 1", JUDGE_ERROR, "42 or 43"),
    ],
)
def test_only_a_working_checker_can_refuse(tmp_path, style, script, verdict, why):
    checker = make_checker(Rules(checker_style=style), shell(tmp_path, script), ["flag"])
    found = judge_file(checker, b"0\n", b"2\n", b"1\n")
    assert found.verdict == verdict
    assert why in found.reason if why else found.reason is None


@pytest.mark.parametrize(
    ("rules", "output", "verdict", "why"),
    [
        ({}, b"1 2 \r\n3\n\n", "accepted", None),
        ({}, b"1 2 3\n", WRONG, "on line 1 of the output, expected '1 2', got '1 2 3'"),
        ({"tokens": True}, b"1\n2 3", "accepted", None),
        ({"tokens": True}, b"1\n2 4", WRONG, "on line 2 of the output, expected '3', got '4'"),
        ({"tokens": True, "tolerance": 0.1}, b"1.05 2 3", "accepted", None),
        ({}, b"\n", "missing", "expected '1 2' ..., got nothing"),
    ],
)
def test_a_whole_file_is_compared_by_lines_or_tokens(rules, output, verdict, why):
    found = judge_file(make_checker(Rules(**rules)), b"", output, b"1 2\n3\n")
    assert found.verdict == verdict
    assert found.reason.startswith(why) if why else found.reason is None


@ORDERS
def test_a_checker_that_refuses_everything_blames_no_case(tmp_path, inferred):
    setting = {"checker": shell(tmp_path, "echo broken >&2; exit 1"), "expected": "1\n2\n4\n"}
    conclusion = checked(THREE, inferred=inferred, program=echo(tmp_path), **setting)
    assert bad_cases(conclusion) == dict.fromkeys([1, 2, 3], JUDGE_ERROR)
    assert all("broken" in case["why"] for case in conclusion.report()["bad"])
    assert conclusion.verdict == JUDGE_ERROR


@pytest.mark.parametrize("pack", [{}, {"label": "#{case} "}])
@pytest.mark.parametrize("tested", ["program", "output"])
def test_a_refusal_stands_if_the_checker_accepts_a_later_output(tmp_path, pack, tested):
    """The answer file holds no valid output, as when it has only each case's best score."""
    lines = [f"#{n} " if pack else "" for n in (1, 2, 3)]
    subject = {
        "program": shell(tmp_path, "tail -n +2" + """ | awk '{ print "#" NR, $0 }'""" * bool(pack)),
        "output": "".join(f"{label}{n}\n" for n, label in enumerate(lines, 1)),
    }
    setting = {"checker": shell(tmp_path, 'grep -q "[23]$" "$2"'), tested: subject[tested]}
    expected = "".join(f"{label}score\n" for label in lines)
    assert bad_cases(checked(THREE, pack, expected=expected, **setting)) == {1: WRONG}


@pytest.mark.parametrize("tested", ["program", "output"])
def test_a_checker_gets_the_programs_own_bytes(tmp_path, tested):
    own = b"\xc4\xe3 \r\n"
    subject = {"program": python(tmp_path, f"import os; os.write(1, {own!r})"), "output": own}
    checker = shell(tmp_path, 'cat "$2" > seen')
    checked("1\n1\n", expected="x\n", checker=checker, **{tested: subject[tested]})
    assert (tmp_path / "seen").read_bytes() == own


@pytest.mark.parametrize("checker", [WHOLE_FILES, FIRST_CASE_ONLY], ids=["whole", "first"])
@pytest.mark.parametrize(
    ("output", "bad"),
    [("1\n4\n2\n1\n4\n1\n6\n", {}), ("1\n4\n2\n1\n3\n3\n2\n2\n2\n", {2: WRONG})],
)
def test_checked_answers_may_be_longer_or_shorter_than_the_references(
    tmp_path, checker, output, bad
):
    ones = reference(tmp_path, "read t; while read n; do echo $n; yes 1 | head -$n; done")
    setting = {"output": output, "checker": python(tmp_path, checker), **ones}
    assert bad_cases(checked("3\n4\n5\n6\n", **setting)) == bad


def test_a_checker_is_believed_on_a_whole_file_only_if_it_reads_to_the_end(tmp_path):
    """These answers are broken into lines by no rule, so they cannot be cut."""
    setting = {"output": "1 4 2\n1\n4\n", **reference(tmp_path, "read t; read n; echo 1; echo $n")}
    whole = checked("2\n4\n5\n", checker=python(tmp_path, WHOLE_FILES), **setting)
    assert whole.verdict == "accepted"
    setting["output"] = "1 4 2\n1\n9\n"
    whole = checked("2\n4\n5\n", checker=python(tmp_path, WHOLE_FILES), **setting)
    assert (whole.verdict, set(bad_cases(whole).values())) == (WRONG, {"unknown"})
    with pytest.raises(InputError, match="cannot tell which lines"):
        checked("2\n4\n5\n", checker=python(tmp_path, FIRST_CASE_ONLY), **setting)


def test_a_checker_of_whole_files_finds_wrong_cases_among_many_in_few_runs(tmp_path):
    numbers = [f"{n}\n" for n in range(1000)]
    checker = shell(tmp_path, 'echo >> runs; tail -n +2 "$1" | cmp -s - "$2"')
    program = shell(tmp_path, "tail -n +2 | sed 's/^70$/x/; s/^999$/x/'")
    setting = {"checker": checker, "program": program, "expected": "".join(numbers)}
    conclusion = checked("".join(["1000\n", *numbers]), inferred=True, **setting)
    assert bad_cases(conclusion) == {71: WRONG, 1000: WRONG}
    assert (tmp_path / "runs").stat().st_size < 100


@pytest.mark.parametrize("tested", ["program", "inferred", "output"])
def test_a_reference_that_hangs_costs_its_case_and_names_its_limit(tmp_path, tested):
    hangs = reference(
        tmp_path, "read t; while read n; do [ $n = 2 ] && sleep 600; echo $n; done", 0.3
    )
    subject = (
        {"output": "1\n2\n4\n"}
        if tested == "output"
        else {"program": shell(tmp_path, "tail -n +2 | tr 3 4")}
    )
    setting = {"limits": Limits(30), **hangs, **subject}
    conclusion = checked(THREE, inferred=tested == "inferred", **setting)
    assert bad_cases(conclusion) == {2: JUDGE_ERROR, 3: WRONG}
    assert "--solver-time-limit" in conclusion.report()["bad"][0]["why"]


@ORDERS
@pytest.mark.parametrize(("script", "why"), [("true", "--expect"), ("cat > own.txt", "own.txt")])
def test_a_reference_that_prints_nothing_passes_nobody(tmp_path, inferred, script, why):
    (folder := tmp_path / "own").mkdir()
    setting = {"program": shell(folder, "true"), **reference(folder, script)}
    conclusion = checked(THREE, inferred=inferred, **setting)
    assert conclusion.verdict == JUDGE_ERROR
    assert why in conclusion.report()["bad"][0]["why"]


@ORDERS
def test_a_program_that_writes_a_file_of_its_own_is_told_so(tmp_path, inferred):
    setting = {"program": shell(tmp_path, "tail -n +2 > own.txt"), "expected": "1\n2\n3\n"}
    conclusion = checked(THREE, inferred=inferred, **setting)
    assert set(bad_cases(conclusion).values()) == {"missing"}
    assert "own.txt" in str(conclusion.report())


def test_a_program_that_agrees_with_the_reference_on_the_file_has_no_leftover_state(tmp_path):
    script = "echo REPORT; tail -n +2"
    conclusion = checked(THREE, program=shell(tmp_path, script), **reference(tmp_path, script))
    assert (bad_cases(conclusion), conclusion.verdict) == ({}, "accepted")
    assert "`header`" in conclusion.results.remarks[0]


def test_a_declared_label_is_due_although_the_packs_own_solver_leaves_it_out(tmp_path):
    setting = {"program": echo(tmp_path), **reference(tmp_path, "tail -n +2")}
    assert checked(THREE, {"label": "Case {case}: "}, **setting).verdict == WRONG
