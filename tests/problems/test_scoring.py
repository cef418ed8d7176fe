"""From a package's settings and its tests' results to its scores."""

import json
from dataclasses import asdict

import pytest

from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.scores import ROOT, Grade, ScoreError
from casemill_core.problems.kattis.custom_grader import grade_with
from casemill_core.problems.package import Procedure
from solvers.errors import InputError
from tests.support.packages import CURRENT, data, suite_of

TESTS = data("sample/1", "secret/a/1", "secret/a/2", "secret/b/1", "secret/b/deep/2")
VERDICTS = {"A": Verdict.ACCEPTED, "W": Verdict.WRONG_ANSWER, "T": Verdict.TIME_LIMIT}


def package(version, **groups):
    name = "test_group.yaml" if version.startswith(CURRENT) else "testdata.yaml"
    folders = {"top": "data", "sample": "data/sample", "secret": "data/secret"}
    files = {f"{folders.get(g, f'data/secret/{g}')}/{name}": text for g, text in groups.items()}
    grader = {"graders/g.py": "import sys\nprint(sys.argv[1], len(sys.stdin.readlines()))"}
    files |= {"problem.yaml": f"{version}type: scoring", "output_validators/v.py": ""}
    return suite_of(TESTS | files | grader).package


def result(word):
    """A is accepted, A=3 has a score.txt, and A*0.5 a score_multiplier.txt."""
    score = float(word[2:]) if "=" in word else None
    feedback = {"score_multiplier": float(word[2:])} if "*" in word else None
    return Result(VERDICTS[word[0]], score=score, feedback=feedback)


def grades(package, words, custom=None):
    scoring = Procedure.from_data(json.loads(json.dumps(asdict(package.procedure)))).scoring
    tests = []
    for entry, word in zip(package.entries, words.split(), strict=True):
        scored = scoring.score_test(result(word), entry.group, entry.points)
        tests.append((entry.group, Grade(scored.verdict, scored.score)))
    return scoring.grade_groups(tests, custom)


A, B = "max_score: 30\n", "max_score: 70\n"
SUM, MIN = "score_aggregation: sum", "score_aggregation: min"


@pytest.mark.parametrize(
    ("groups", "words", "score"),
    [
        ({}, "W A A A W", 75),
        ({}, "A=99 A*0.2 A=5 W W", 10),
        ({"secret": "score_aggregation: pass-fail"}, "A A A A W", 0),
        ({"secret": "max_score: unbounded"}, "A A=500 A=1.5 W A=0", 501.5),
        ({"a": A, "b": B}, "A A A A T", 30),
        ({"a": A + SUM, "b": B + MIN}, "A W A A*0.5 A=40", 50),
        ({"a": A, "b": B + "require_pass: secret/a"}, "A A W A A", 0),
        ({"a": A + "require_pass: sample", "b": B + "require_pass: [secret/a]"}, "W A A A A", 0),
        ({"a": A, "b": B, "secret": "require_pass: sample"}, "W A A A A", 0),
        ({"a": A, "b": B, "secret": MIN}, "A A A A A", 30),
        (
            {"a": "scoring: {score: 40, aggregation: min}", "b": "scoring: {score: 60}"},
            "A A A A W",
            40,
        ),
        # These are the validator's faults.
        ({}, "A A=26 A A A", None),
        ({"a": A, "b": B}, "A A*0.5 A A A", None),
        ({"secret": "max_score: unbounded"}, "A A=1 A=1 A=1 A", None),
    ],
)
def test_the_current_format_scores_by_its_groups(groups, words, score):
    assert grades(package(CURRENT, **groups), words)[ROOT].score == score


def test_a_group_whose_requirement_failed_is_skipped():
    found = grades(package(CURRENT, a=A, b=B + "require_pass: secret/a"), "A T A A A")
    assert (found["secret/a"], found["secret/b"]) == (("time-limit", 0), ("skipped", 0))


def test_groups_that_give_more_than_the_whole_are_a_fault():
    with pytest.raises(ScoreError, match="140 is outside the range of secret"):
        grades(package(CURRENT, a=B, b=B), "A A A A A")


@pytest.mark.parametrize(
    ("groups", "complaint"),
    [
        ({"a": A, "b": ""}, "`max_score` must be a number"),
        ({"a": A}, "also has tests that are in none"),
        ({"a": A, "b": B, "c": A}, r"secret/c: is a group, but holds no \*.in"),
        ({"a": A + "require_pass: secret/b", "b": B}, "secret/b, which is no earlier group"),
        ({"secret": "score_aggregation: avg"}, "must be sum or pass-fail or min"),
        ({"secret": "max_score: -1"}, "not negative"),
        ({"secret": "grader_flags: minimum"}, "the default grader knows"),
        ({"secret": "range: 100"}, "must be two numbers"),
    ],
)
def test_a_mistake_in_the_groups_is_named(groups, complaint):
    with pytest.raises(InputError, match=complaint):
        package(CURRENT, **groups)


SUBTASKS = {
    "top": "on_reject: continue\ngrader_flags: ignore_sample",
    "secret": "grader_flags: first_error accept_if_any_accepted",
    "a": "on_reject: break\ngrader_flags: min\naccept_score: 30",
    "b": "on_reject: break\ngrader_flags: min\naccept_score: 70",
}
ALWAYS = "on_reject: continue\ngrader_flags: always_accept"


@pytest.mark.parametrize(
    ("groups", "words", "grade", "most"),
    [
        ({}, "A A A A A", ("accepted", 5), 5),
        ({}, "A A A W T", ("wrong-answer", 0), 5),
        ({"top": "on_reject: continue"}, "A A A W T", ("time-limit", 0), 5),
        (SUBTASKS, "W A T A A", ("accepted", 70), 100),
        (
            SUBTASKS | {"secret": SUBTASKS["secret"] + "\non_reject: break"},
            "A A T A A",
            ("time-limit", 0),
            100,
        ),
        ({"top": f"{ALWAYS}\nreject_score: -1"}, "A A W A A", ("accepted", 3), 5),
        ({"top": f"{ALWAYS} avg\naccept_score: 8"}, "A A W W W", ("accepted", 5), 8),
    ],
)
def test_the_legacy_default_grader_follows_its_flags(groups, words, grade, most):
    assert grades(package("", **groups), words)[ROOT] == grade
    assert package("", **groups).procedure.scoring.groups[ROOT].max_score == most


def test_a_legacy_validators_scores_have_only_the_range_for_a_bound():
    scored = package("validation: custom score\n", top="range: 0 20")
    assert grades(scored, "A A=7 A=9 A A")[ROOT].score == 19
    with pytest.raises(ScoreError, match="21 is outside the range of data"):
        grades(scored, "A A=7 A=11 A A")


def test_a_legacy_grader_of_its_own_gets_the_results_and_its_flags():
    own = package("", top="grading: custom\ngrader_flags: AC\nrange: 0 2")
    program = own.group_grader().build()
    found = grades(own, "A W A A A", lambda *given: grade_with(program, *given))
    assert (found["secret/a"], found[ROOT]) == (("accepted", 1), ("accepted", 2))
    with pytest.raises(ScoreError, match="the grader printed 'OK 0"):
        grade_with(program, ["OK"], [])
