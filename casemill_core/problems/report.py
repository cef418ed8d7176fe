"""From the results of a program's tests to its report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from casemill_core.grading.report import FirstFailure, JudgedGroup, JudgedTest, Report, new_report
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.scores import ROOT, CustomGrader, Grade, Scoring
from casemill_core.problems.entries import Entry
from casemill_core.problems.runner import SKIPPED
from solvers.batch import Detail, Results

_JUDGED = (Verdict.WRONG_ANSWER, Verdict.MISSING)


def settled(results: Results, *, stop_early: bool) -> Results:
    """The final results, which do not depend on which worker ran which test, or when.

    A judge error with `expected` set is a refusal by a checker that had accepted nothing so far.
    It stands, with that text as its reason, if the checker proved sound on another test.
    """
    final = Results(results.answers[:], results.nanoseconds[:], dict(results.details))
    verdicts = [_verdict(results, index) for index in range(len(results))]
    is_sound = any(verdict == Verdict.ACCEPTED or verdict in _JUDGED for verdict in verdicts)
    has_failed = False
    for index, verdict in enumerate(verdicts):
        detail = final.details.get(index)
        if has_failed and stop_early:
            final.answers[index], final.nanoseconds[index], final.details[index] = None, 0, SKIPPED
        elif is_sound and detail and verdict == Verdict.JUDGE_ERROR and detail.expected is not None:
            why = detail.expected or "the checker refuses the output"
            final.details[index] = replace(
                detail, error=why, verdict=Verdict.WRONG_ANSWER, expected=None
            )
        has_failed = has_failed or verdict != Verdict.ACCEPTED
    return final


def report_on(entries: Sequence[Entry], results: Results) -> Report:
    tests = [_test(entry, results, index) for index, entry in enumerate(entries)]
    first = next((i for i, test in enumerate(tests) if test["verdict"] != Verdict.ACCEPTED), None)
    failure: FirstFailure | None = None
    if first is not None:
        failure = {"test": first + 1, "answer": entries[first].answer, "holds_many_cases": False}
    return new_report(
        Verdict.ACCEPTED if first is None else tests[first]["verdict"],
        len(tests),
        sum(test["verdict"] == Verdict.ACCEPTED for test in tests),
        first_failure=failure,
        tests=tests,
    )


def add_scores(
    record: Report,
    entries: Sequence[Entry],
    scoring: Scoring | None,
    custom: CustomGrader | None = None,
) -> None:
    """Without `scoring`, only if a checker gave points. Raises ScoreError."""
    tests = record["tests"]
    if scoring is None and all(test["score"] is None for test in tests):
        return
    scoring = scoring or Scoring.of_equal_tests(None)
    record["max_score"] = scoring.groups[ROOT].max_score
    for entry, test in zip(entries, tests, strict=True):
        if test["score"] is None:
            result = Result(Verdict(test["verdict"]))
            test["score"] = scoring.score_test(result, entry.group, entry.points).score
    graded = [
        (e.group, Grade(t["verdict"], t["score"])) for e, t in zip(entries, tests, strict=True)
    ]
    grades = scoring.grade_groups(graded, custom)
    record["score"] = grades[ROOT].score
    # Left out are samples that are worth nothing, and a group that only holds all the others.
    with_tests = {
        e.group for e in entries if not e.sample or scoring.groups[e.group].max_score != 0
    }
    record["groups"] = [
        JudgedGroup(name=name, verdict=verdict, score=score, max_score=group.max_score)
        for name, group in scoring.groups.items()
        if name != ROOT and (name in with_tests or group.parent != ROOT)
        for verdict, score in [grades[name]]
    ]


def not_run(count: int, verdict: Verdict = Verdict.COMPILE_ERROR) -> Results:
    why = "does not compile" if verdict is Verdict.COMPILE_ERROR else "was not judged"
    results = Results()
    for _ in range(count):
        results.add(None, 0, Detail(f"the program {why}", verdict))
    return results


def _verdict(results: Results, index: int) -> str:
    if results.answers[index] is not None:
        return Verdict.ACCEPTED
    # A test fails with no verdict only if its worker died, which is not the program's doing.
    return results.details[index].verdict or Verdict.JUDGE_ERROR


def _test(entry: Entry, results: Results, index: int) -> JudgedTest:
    detail, nanoseconds = results.details.get(index, Detail()), results.nanoseconds[index]
    said = {key: str(value) for key, value in (detail.feedback or {}).items()}
    return {
        "file": entry.file,
        "verdict": _verdict(results, index),
        "seconds": round(nanoseconds / 1e9, 6) if nanoseconds else None,
        "memory_mb": detail.memory_mb,
        "why": detail.error,
        "stderr": detail.stderr,
        "score": detail.score,
        "judge_message": said.get("judge_message"),
        "team_message": said.get("team_message"),
        "exchange": said.get("exchange"),
    }
