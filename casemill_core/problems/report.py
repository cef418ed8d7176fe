"""The record of one program's judging, from which a command or a page draws its row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

from casemill_core.grading.result import Verdict
from casemill_core.problems.entries import Entry
from casemill_core.problems.runner import SKIPPED
from solvers.batch import Detail, Results
from solvers.limits import Limits

_JUDGED = (Verdict.WRONG_ANSWER, Verdict.MISSING)


class JudgedFileRecord(TypedDict):
    """`why` and `stderr` are for a test that is not accepted. One that did not run has no time."""

    file: str
    verdict: str
    seconds: float | None
    memory_mb: float | None
    why: str | None
    stderr: str | None


class FirstFailure(TypedDict):
    """`test` counts from 1. `holds_many_cases` says that `check` could find the case at fault."""

    test: int
    answer: str | None
    holds_many_cases: bool


class JudgeRecord(TypedDict):
    """`verdict` is that of the first test that is not accepted, and `error` the compiler's words.

    The command fills in `expected_verdict` and `broken_promise` for a package's submissions.
    """

    job: str
    program: str
    verdict: str
    expected_verdict: str | None
    broken_promise: str | None
    total: int
    accepted: int
    time_limit: float | None
    memory_limit: float | None
    error: str | None
    first_failure: FirstFailure | None
    tests: list[JudgedFileRecord]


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


def record_of(
    job: str, program: str, limits: Limits, entries: Sequence[Entry], results: Results
) -> JudgeRecord:
    tests = [_test(entry, results, index) for index, entry in enumerate(entries)]
    first = next((i for i, test in enumerate(tests) if test["verdict"] != Verdict.ACCEPTED), None)
    failure: FirstFailure | None = None
    if first is not None:
        failure = {"test": first + 1, "answer": entries[first].answer, "holds_many_cases": False}
    return {
        "job": job,
        "program": program,
        "verdict": Verdict.ACCEPTED if first is None else tests[first]["verdict"],
        "expected_verdict": None,
        "broken_promise": None,
        "total": len(tests),
        "accepted": sum(test["verdict"] == Verdict.ACCEPTED for test in tests),
        "time_limit": limits.seconds,
        "memory_limit": limits.memory_mb,
        "error": None,
        "first_failure": failure,
        "tests": tests,
    }


def not_compiled(count: int) -> Results:
    results = Results()
    for _ in range(count):
        results.add(None, 0, Detail("the program does not compile", Verdict.COMPILE_ERROR))
    return results


def _verdict(results: Results, index: int) -> str:
    if results.answers[index] is not None:
        return Verdict.ACCEPTED
    # A test fails with no verdict only if its worker died, which is not the program's doing.
    return results.details[index].verdict or Verdict.JUDGE_ERROR


def _test(entry: Entry, results: Results, index: int) -> JudgedFileRecord:
    detail, nanoseconds = results.details.get(index, Detail()), results.nanoseconds[index]
    return {
        "file": entry.file,
        "verdict": _verdict(results, index),
        "seconds": round(nanoseconds / 1e9, 6) if nanoseconds else None,
        "memory_mb": detail.memory_mb,
        "why": detail.error,
        "stderr": detail.stderr,
    }
