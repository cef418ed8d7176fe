"""What a member sees of a job on a published problem's tests: only what is listed here.

A program can copy a test into anything that it controls: its output, its exit code, a file's name.
A checker's words quote the answer. So a field that is not listed is left empty, and one that is
added later stays so until it is listed. Samples are shown whole.
"""

from collections.abc import Collection, Mapping
from typing import Any

from casemill.errors import ForbiddenError
from casemill_core.grading.result import Verdict
from casemill_core.problems.entries import Entry
from db.cases import Case
from db.jobs import JobRow

# fmt: off
_OF_A_JOB = {
    "key", "id", "kind", "name", "problem", "version", "spec", "stages", "stage", "verdict",
    "owner", "secret", "edition", "webhook", "idle_seconds", "queue", "state", "time_limit",
    "memory_limit", "total", "done", "failed", "slowest_case", "slowest_nanoseconds", "timings",
    "marks", "created_at", "started_at", "finished_at", "now", "refusals",
}
_OF_A_CASE = {
    "number", "line", "attempts", "worker", "celery_id", "task", "verdict", "score", "nanoseconds",
    "cpu_nanoseconds", "timing", "memory_mb",
}
_OF_A_REPORT = {
    "job", "program", "verdict", "total", "accepted", "time_limit", "memory_limit", "score",
    "max_score", "groups",
}
# fmt: on
_OF_A_TEST = {"file", "verdict", "score", "seconds", "memory_mb", "team_message"}
_OF_FEEDBACK = {"team_message", "problem", "total", "tests", "module"}

_SECRET = "the test is secret"
_SECRET_ERROR = "the cause may tell of the secret tests, so only an admin sees it"


def job(row: JobRow) -> JobRow:
    """A program is built apart from the tests, so its compiler's words are its owner's to see."""
    if not row.secret:
        return row
    error = row.error
    if error and row.verdict != Verdict.COMPILE_ERROR:
        error = _only(error, {"code"}) | {"message": _SECRET_ERROR}
    return JobRow(**_only(row._asdict(), _OF_A_JOB))._replace(error=error)


def case(row: JobRow, found: Case, test: Entry | None) -> Case:
    """`test` is None for a case that is no test of a judging."""
    if not row.secret or (test.sample if test else (found.feedback or {}).get("sample")):
        return found
    feedback = {k: v for k, v in (found.feedback or {}).items() if k in _OF_FEEDBACK}
    error = None if found.error is None else feedback.get("team_message") or _SECRET
    shown = Case(**_only(found._asdict(), _OF_A_CASE))
    # A sample's answer is why it is not accepted.
    why = _SECRET if row.kind == "eval" and found.answer else None
    return shown._replace(answer=why, error=error, feedback=feedback or None)


def report(row: JobRow, record: dict[str, Any], tests: Mapping[int, Entry]) -> dict[str, Any]:
    """Of a secret job, whose `tests` are by their numbers."""
    shown = _only(record, _OF_A_REPORT)
    if row.verdict == Verdict.COMPILE_ERROR:
        shown["error"] = record.get("error")
    if "tests" in record:
        shown["tests"] = [
            test if tests[number].sample else _secret_test(test)
            for number, test in enumerate(record["tests"], 1)
        ]
    if failure := record.get("first_failure"):
        is_sample = tests[failure["test"]].sample
        hidden = _only(failure, {"test"}) | {"holds_many_cases": False}
        shown["first_failure"] = failure if is_sample else hidden
    return shown


def require_open(row: JobRow, tests: Collection[Entry] = ()) -> None:
    """For whatever gives out stored bytes: those of these tests, or else of the whole job."""
    if row.secret and not (tests and all(test.sample for test in tests)):
        raise ForbiddenError(f"the tests of {row.problem} are secret, apart from its samples")


def _secret_test(test: Mapping[str, Any]) -> dict[str, Any]:
    why = test["why"] and (test.get("team_message") or _SECRET)
    return _only(test, _OF_A_TEST) | {"why": why, "secret": True}


def _only(record: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """With every key, so that it keeps its shape."""
    return {name: value if name in names else None for name, value in record.items()}
