"""A check's report, as a job stores it and `check --json` prints it. Releases may add to it."""

from typing import TYPE_CHECKING, TypedDict

from casemill_core.grading.result import Verdict

if TYPE_CHECKING:
    from casemill_core.execution.builds import CompileError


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


class CheckRecord(TypedDict):
    """`whole_file` is None if no case passed alone. `leftover_range` is [first, last].

    `notes` are remarks that change no verdict.
    """

    job: str
    file: str
    total: int
    accepted: int
    whole_file: WholeFile | None
    bad: list[BadCase]
    slowest: list[SlowCase]
    leftover_range: list[int] | None
    #: The two ends of that range, if they show it without the cases between them.
    leftover_cases: list[int] | None
    verdict: str
    notes: list[str]


def compile_error_report(error: "CompileError", total: int | None) -> CheckRecord:
    """No case has run, so the fault is the whole file's. Its remark has several lines."""
    verdict = Verdict.COMPILE_ERROR.value
    return {
        "job": "",
        "file": "",
        "verdict": verdict,
        "total": total or 0,
        "accepted": 0,
        "whole_file": WholeFile(verdict=verdict, seconds=None, surplus_lines=0, remark=str(error)),
        "bad": [],
        "slowest": [],
        "leftover_range": None,
        "leftover_cases": None,
        "notes": [],
    }


def all_is_well(record: CheckRecord) -> bool:
    return record["verdict"] == Verdict.ACCEPTED
