"""All that a job's page shows. Every read is bounded, however large the job and its answers."""

from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, Field

from casemill.errors import CasemillError
from casemill.records import CaseFilter, CaseRecord, JobRecord, Page
from casemill.service.jobs import Service
from casemill.web import charts, judgings
from casemill.web.case_views import MOST_TEXT, CaseReader, Preview, preview
from casemill.web.contrasts import IN_A_CELL
from casemill_core.grading.result import Verdict
from worker.spec import Spec

View = Literal["all", "slowest", "failed", "pending"]

_CASES_PER_PAGE = 25
_SINGLED_OUT = 5
_PERIODS = 48
_OUTPUT_BYTES = 8 << 10
_FILTER_OF: dict[View, CaseFilter] = {"failed": "bad", "pending": "pending"}


class JobQuery(BaseModel):
    """Which cases to list, and which programs and tests to show in a judging's matrix."""

    view: View = "all"
    cursor: str | None = None
    programs: str | None = None
    tests: int = Field(0, ge=0, le=10**9)


def values(service: Service, job: JobRecord, query: JobQuery) -> dict[str, object]:
    ref, view, cursor = job["id"], query.view, query.cursor
    spec = service.spec(ref)
    reader = CaseReader(service, ref, spec.rules, spec.checker is not None)
    cases = _cases(reader, _FILTER_OF.get(view), view == "slowest", cursor, _CASES_PER_PAGE)
    slowest = _cases(reader, None, True, None, _SINGLED_OUT)["items"]
    seconds, activity = service.activity(ref, _PERIODS)
    matrix = None
    if job["kind"] == "judge":
        matrix = judgings.matrix(service, job, query.programs, query.tests)
    return {
        "job": job,
        "spec": spec,
        "retriable": service.retriable([ref]),
        **_findings(reader, job, spec),
        "output": _output(service, job),
        "matrix": matrix,
        "histogram": charts.histogram(service.solve_times(ref)),
        "timeline": charts.timeline(seconds, _PERIODS, activity),
        "slowest": [case for case in slowest if case["seconds"]],
        "cases": cases,
        "contrasts": {case["case"]: reader.contrast(case, IN_A_CELL) for case in cases["items"]},
        "query": query,
        "previous": max(0, int(cursor or 0) - _CASES_PER_PAGE) if view == "all" else 0,
        "last": ((job["cases"]["total"] or 0) - 1) // _CASES_PER_PAGE * _CASES_PER_PAGE,
    }


def _cases(
    reader: CaseReader, state: CaseFilter | None, slowest: bool, cursor: str | None, limit: int
) -> Page[CaseRecord]:
    return reader.service.cases_page(reader.job, state, slowest, cursor, limit, MOST_TEXT)


def _findings(reader: CaseReader, job: JobRecord, spec: Spec) -> dict[str, object]:
    """A check's faults come from its report once it has one, and any others from the cases."""
    service = reader.service
    outline = service.outline(job["id"]) if job["verdict"] else None
    refusals = dict(sorted(service.refusals(job).items()))
    faults, has_more, command = [], False, None
    if outline and job["kind"] == "check":
        faults = list(map(reader.listed_fault, outline["listed"]))
    elif job["cases"]["failed"] or refusals:
        bad = _cases(reader, "bad", False, None, _SINGLED_OUT)
        ran = (case for case in bad["items"] if case["verdict"] != Verdict.SKIPPED)
        faults = [reader.fault(case) for case in ran]
        has_more = bad["next_cursor"] is not None
    if outline and (failure := outline.get("first_failure")) and failure["holds_many_cases"]:
        command = judgings.check_command(service, job, spec, failure["test"])
    return {
        "outline": outline,
        "refusals": refusals,
        "passed": max(job["cases"]["done"] + job["cases"]["failed"] - sum(refusals.values()), 0),
        "is_final": service.verdicts_are_final(job["id"]),
        "faults": faults,
        "has_more_faults": has_more,
        "check_command": command,
    }


def _output(service: Service, job: JobRecord) -> Preview | None:
    if job["kind"] == "solve" and job["state"] == "done":
        # The page still opens if the job's plug-in, which writes the output, is gone.
        with suppress(CasemillError):
            return preview(service.output(job["id"]), _OUTPUT_BYTES)
    return None
