import sys
from pathlib import Path

import pytest

from casemill_core.execution.executable import Executable
from casemill_core.grading.checkers import make_checker
from casemill_core.grading.grader import Test
from casemill_core.grading.interactive import InteractiveGrader
from casemill_core.grading.multi_pass import MultiPassGrader
from casemill_core.grading.rules import Rules
from casemill_core.grading.standard import StandardGrader
from solvers.limits import Limits

TEST = Test(input=b"7\n", answer=b"14\n")
DOUBLES = "read n; echo $((2 * n))"
ASKS = (
    'cat "$1"; read got; [ "$got" = 14 ] && exit 42; echo "not $got" >"$3"judgemessage.txt; exit 43'
)
WRONG, CRASH, BROKEN = "wrong-answer", "runtime-error", "judge-error"


def shell(script):
    return Executable(("sh", "-c", script, "sh"), Path("/"))


def standard(checker=None, style="testlib", **options):
    checkers = [make_checker(Rules(checker_style=style), checker and shell(checker))]
    return StandardGrader(checkers=lambda flags: checkers, limits=Limits(60), **options)


def interactive(script, style="kattis", seconds=30, **options):
    limits = Limits(seconds)
    return InteractiveGrader(interactor=shell(script), style=style, limits=limits, **options)


@pytest.mark.parametrize(
    ("style", "checker", "verdict", "score", "words"),
    [
        ("cms", '[ "$(cat "$2" "$3" | xargs)" = "14 7" ] && echo 1.0', "accepted", 1, None),
        ("cms", "echo 0.5; echo half >&2", WRONG, 0.5, "checker: half"),
        ("cms", "echo 50", BROKEN, None, "from 0 to 1"),
        ("cms", "true", BROKEN, None, "where a score belongs"),
        ("cms", "echo 1; exit 1", BROKEN, None, "exited with code 1"),
        ("testlib", "echo 0.0", BROKEN, None, "--checker-style cms"),
        ("testlib", "echo 'Score: 0/100'", BROKEN, None, "--checker-style cms"),
        ("testlib", "echo ok 1 number", "accepted", None, None),
        ("testlib", 'echo points $(cat "$2") >&2; exit 7', WRONG, 7, "and 14 to the answer"),
        ("testlib", "echo points 2.5 fine >&2; exit 7", "accepted", 2.5, None),
        ("testlib", "echo points 0 none >&2; exit 7", WRONG, 0, "points 0 none"),
        ("testlib", 'cmp -s "$2" "$3" || { echo points 50 >&2; exit 7; }', WRONG, 50, "full marks"),
        ("testlib", "echo 'partially correct (0) no' >&2", WRONG, 0, "partially correct"),
        ("testlib", 'n=$(cat "$2"); echo "partially correct ($n)" >&2; exit $n', WRONG, 7, "14"),
        ("kattis", 'echo 3.5 >"$3"score.txt; exit 42', "accepted", 3.5, None),
        ("kattis", 'echo nan >"$3"score.txt; exit 42', BROKEN, None, "score.txt"),
        ("kattis", 'echo 2 >"$3"score_multiplier.txt; exit 42', BROKEN, None, "from 0 to 1"),
    ],
)
def test_a_checkers_score_is_read_in_its_style(style, checker, verdict, score, words):
    result = standard(checker, style).grade(shell("cat"), TEST)
    assert (result.verdict, result.score) == (verdict, score)
    assert words in result.reason if words else result.reason is None


def test_a_problem_may_use_files():
    grader = standard(input_file="sum.in", output_file="sum.out")
    test = Test(input=b"1\n", answer=b"1\n2\n", files={"extra": b"2\n"})
    assert grader.grade(shell("cat sum.in extra >sum.out"), test).accepted
    assert grader.grade(shell("cat sum.in extra"), test).reason == "it did not write sum.out"


@pytest.mark.parametrize(
    ("interactor", "program", "verdict", "words"),
    [
        (ASKS, DOUBLES, "accepted", None),
        (ASKS, "read n; echo 1", WRONG, "interactor: not 1"),
        (ASKS, "true", WRONG, "interactor: not"),
        (ASKS, "read n; echo 1; read more || exit 9", WRONG, "not 1"),
        (ASKS, "read n; yes", WRONG, "not y"),
        (ASKS, "exit 9", CRASH, "code 9"),
        (ASKS, "exec >&-; sleep 1.6; exit 9", CRASH, "code 9"),
        (ASKS, f"{DOUBLES}; cat; exit 9", CRASH, "code 9"),
        ("while :; do sleep 1; done", "exit 9", CRASH, "code 9"),
        ("exit 1", "read n || exit 9", BROKEN, "the interactor exited with code 1"),
    ],
)
def test_whoever_fails_first_decides(interactor, program, verdict, words):
    result = interactive(interactor).grade(shell(program), TEST)
    assert result.verdict == verdict
    assert words in result.reason if words else result.reason is None


def test_two_sides_that_wait_for_each_other_pass_the_time_limit():
    result = interactive(ASKS, seconds=0.2).grade(shell("read n; read more"), TEST)
    assert (result.verdict, result.feedback["exchange"]) == ("time-limit", "< 7")
    assert "flush" in result.reason


def test_time_after_a_refusal_is_not_counted():
    grader = interactive("read n; exit 43", seconds=0.3)
    result = grader.grade(shell("echo 1; read n; while :; do :; done"), TEST)
    assert (result.verdict, result.usage.nanoseconds < 0.15e9) == (WRONG, True)


def test_the_interactors_time_is_not_the_programs():
    result = interactive(f"sleep 1.5; {ASKS}", seconds=0.2).grade(shell(DOUBLES), TEST)
    assert result.accepted
    assert result.usage.nanoseconds < 0.2e9


def test_a_failed_test_keeps_the_start_and_the_end_of_the_exchange():
    counts = "for n in $(seq 100); do echo $n; read got; done; exit 43"
    result = interactive(counts).grade(shell("while read n; do echo -$n; done"), TEST)
    lines = result.feedback["exchange"].splitlines()
    assert (lines[:2], lines[10], lines[-2:]) == (["< 1", "> -1"], "...", ["< 100", "> -100"])


def test_a_checker_judges_what_a_testlib_interactor_wrote():
    checkers = [make_checker(Rules())]
    grader = interactive('cat "$1"; head -1 >"$2"', "testlib", checkers=lambda flags: checkers)
    assert grader.grade(shell(DOUBLES), TEST).accepted
    assert grader.grade(shell("head -1"), TEST).reason == "expected '14', got '7'"


@pytest.mark.parametrize(("points", "verdict"), [(0.5, WRONG), (30, "accepted")])
def test_an_interactors_points_are_not_lost_to_the_checker(points, verdict):
    checkers = [make_checker(Rules(), shell("true"))]
    script = f"echo points {points} >&2; exit 7"
    grader = interactive(script, "testlib", checkers=lambda flags: checkers)
    result = grader.grade(shell("true"), TEST)
    assert (result.verdict, result.score) == (verdict, points)


def test_many_quick_turns_may_outlast_the_wall_limit():
    asks = "for n in $(seq 150); do echo $n; read got; done; exit 42"
    answers = "import sys, time\nfor line in sys.stdin: time.sleep(0.01); print(flush=True)"
    program = Executable((sys.executable, "-Sc", answers), Path("/"))
    assert interactive(asks, seconds=0.3).grade(program, TEST).accepted


def test_a_program_that_never_reads_is_not_given_the_interactors_time():
    grader = interactive("head -c 300000 /dev/zero; exit 43", seconds=0.2)
    result = grader.grade(shell("sleep 100"), TEST)
    assert result.verdict == "time-limit"
    assert "after 1.2 s" in result.reason


PASSES = """read got; echo $got >>"$3"seen
[ "$(xargs <"$3"seen)" = "14 28" ] && exit 42
[ $got = 0 ] && exit 43
echo $got >"$3"nextpass.in; exit 42"""


@pytest.mark.parametrize(
    "each_pass", [standard(PASSES, "kattis"), interactive(f'cat "$1"; {PASSES}')]
)
def test_each_pass_reads_what_the_validator_made_of_the_last(each_pass):
    grader = MultiPassGrader(each_pass, 2)
    assert grader.grade(shell(DOUBLES), TEST).accepted
    assert grader.grade(shell("read n; echo $((n % 2 * 14))"), TEST).reason.startswith("pass 2: ")
    endless = grader.grade(shell("head -1"), TEST)
    assert (endless.verdict, "more than the 2 passes" in endless.reason) == (BROKEN, True)


def test_a_program_sees_the_end_of_its_input_when_the_interactor_closes_its_output():
    closes = 'echo 5; exec >&-; read got; [ "$got" = 5 ] && exit 42'
    assert interactive(closes).grade(shell('echo "$(cat)"'), TEST).accepted
