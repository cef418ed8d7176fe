"""The report of a check or a judging, as its job stores it and `--json` prints it."""

from typing import Any, TypedDict, cast

from casemill_core.grading.result import Verdict


class JudgedTest(TypedDict):
    """`why` and `stderr` are for a test that is not accepted. One that did not run has no time."""

    file: str
    verdict: str
    seconds: float | None
    memory_mb: float | None
    why: str | None
    stderr: str | None
    score: float | None
    #: What a Kattis validator wrote for the judges, and for the program's author.
    judge_message: str | None
    team_message: str | None
    #: The start and the end of what was said on an interactive test that failed.
    exchange: str | None


class JudgedGroup(TypedDict):
    """A group that does not count, since another failed, is `skipped`."""

    name: str
    verdict: str
    score: float | None
    max_score: float | None


class FirstFailure(TypedDict):
    """`test` counts from 1. `holds_many_cases` says that `check` could find the case at fault."""

    test: int
    answer: str | None
    holds_many_cases: bool


class BadCase(TypedDict):
    """`seconds`, `memory_mb` and `stderr` are the program's. `why` is one line for people."""

    case: int
    line: int
    verdict: str
    expected: str | None
    got: str | None
    seconds: float | None
    memory_mb: float | None
    remark: str | None
    stderr: str | None
    why: str


class SlowCase(TypedDict):
    case: int
    line: int
    seconds: float | None
    memory_mb: float | None


class WholeFile(TypedDict):
    """Of the output file, or of one run on all the cases that passed alone."""

    verdict: str
    seconds: float | None
    surplus_lines: int
    remark: str | None


class Report(TypedDict):
    """`verdict` is that of the first case or test that is not accepted, or else the whole file's.

    What does not apply to the kind of job is None, or an empty list.
    """

    #: None for a hand-in that could not be run.
    job: str | None
    #: Its name, or that of the output that was checked.
    program: str
    verdict: str
    total: int
    accepted: int
    score: float | None
    max_score: float | None
    groups: list[JudgedGroup] | None
    time_limit: float | None
    memory_limit: float | None
    #: The compiler's words.
    error: str | None
    #: Remarks that change no verdict.
    notes: list[str]

    # Of a judging. The command fills in the promise of a package's submission.
    expected_verdict: str | None
    broken_promise: str | None
    first_failure: FirstFailure | None
    tests: list[JudgedTest]

    # Of a check.
    file: str | None
    whole_file: WholeFile | None
    bad: list[BadCase]
    slowest: list[SlowCase]
    #: The first and the last of some cases that go wrong together.
    leftover_range: list[int] | None
    #: The same two, if they show it without the cases between them.
    leftover_cases: list[int] | None


def new_report(verdict: str, total: int, accepted: int, **fields: Any) -> Report:
    blank = dict.fromkeys(Report.__annotations__) | {
        name: list[Any]() for name in ("notes", "tests", "bad", "slowest")
    }
    return cast(
        "Report", blank | {"verdict": verdict, "total": total, "accepted": accepted} | fields
    )


def is_as_wanted(report: Report) -> bool:
    """Whether it is accepted or, where a verdict was promised, kept the promise."""
    if report["expected_verdict"] is None:
        return report["verdict"] == Verdict.ACCEPTED
    return report["broken_promise"] is None
