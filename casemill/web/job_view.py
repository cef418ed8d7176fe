"""All that a job's page shows. Every read is bounded, however large the job and its answers."""

import shlex
from contextlib import suppress
from functools import partial
from typing import Literal

from pydantic import Field

from casemill.check_command import check_command
from casemill.errors import CasemillError, UsageError
from casemill.records import CaseFilter, CaseRecord, JobRecord, Page
from casemill.service.jobs import Service
from casemill.service.second_attempts import Submission
from casemill.web import charts, matrices
from casemill.web.case_views import MOST_TEXT, CaseReader, Preview, preview
from casemill.web.contrasts import IN_A_CELL
from casemill.web.listings import listings
from casemill.web.matrices import MatrixQuery
from casemill_core.grading.result import Verdict
from casemill_core.problems.entries import Entry
from casemill_core.problems.package import Procedure
from worker.spec import Spec

View = Literal["all", "slowest", "failed", "pending"]

_CASES_PER_PAGE = 25
_SINGLED_OUT = 5
_PERIODS = 48
_OUTPUT_BYTES = 8 << 10
_FILTER_OF: dict[View, CaseFilter] = {"failed": "bad", "pending": "pending"}


class JobQuery(MatrixQuery):
    """Which cases to list. `verdict` and `problem` narrow them down."""

    view: View = "all"
    cursor: str | None = None
    verdict: Verdict | None = None
    problem: str = Field("", pattern=r"^[^\x00]*$")


def values(service: Service, job: JobRecord, query: JobQuery) -> dict[str, object]:
    ref, view, cursor = job["id"], query.view, query.cursor
    spec, sent = service.spec(ref), service.as_sent(ref)
    reader = CaseReader(service, ref, spec.rules, spec.checker is not None)
    state = _FILTER_OF.get(view)
    if query.verdict:
        state = "done" if query.verdict is Verdict.ACCEPTED else "bad"
    cases = service.cases_page(
        ref,
        state,
        view == "slowest",
        cursor,
        _CASES_PER_PAGE,
        MOST_TEXT,
        problem=query.problem.strip() or None,
        verdict=query.verdict,
    )
    slowest = _cases(reader, None, True, _SINGLED_OUT)["items"]
    seconds, activity = service.activity(ref, _PERIODS)
    is_plain = view == "all" and not (query.verdict or query.problem)
    return {
        "job": job,
        "spec": spec,
        "sent": sent,
        "source": listings(sent.solution) if sent.solution else [],
        "retry": service.retriable([ref]).get(ref),
        **_findings(reader, job, spec),
        "output": _output(service, job),
        **_matrix(service, job, sent, query),
        "histogram": charts.histogram(service.solve_times(ref) if job["timings"]["max"] else []),
        "timeline": charts.timeline(seconds, _PERIODS, activity),
        "slowest": [case for case in slowest if case["seconds"] and job["timings"]["max"]],
        "cases": cases,
        "contrast": partial(reader.contrast, window=IN_A_CELL),
        "query": query,
        "is_plain": is_plain,
        "previous": max(0, int(cursor or 0) - _CASES_PER_PAGE) if is_plain else 0,
        "last": ((job["cases"]["total"] or 0) - 1) // _CASES_PER_PAGE * _CASES_PER_PAGE,
    }


def refusals_of(service: Service, job: JobRecord) -> dict[str, int]:
    """How many cases have each verdict other than `accepted`. An eval keeps count itself."""
    if (counts := job["verdicts"]) is None:
        return dict(sorted(service.refusals(job).items()))
    return {verdict: count for verdict, count in counts.items() if verdict != Verdict.ACCEPTED}


def _cases(
    reader: CaseReader, state: CaseFilter | None, slowest: bool, limit: int
) -> Page[CaseRecord]:
    return reader.service.cases_page(reader.job, state, slowest, None, limit, MOST_TEXT)


def _matrix(
    service: Service, job: JobRecord, sent: Submission, query: JobQuery
) -> dict[str, object]:
    """Beside a member's job, an admin sees the class. Otherwise it is the other programs."""
    if job["kind"] != "judge":
        return {"matrix": None}
    if sent.problem and job["owner"] and service.caller.admin:
        with suppress(UsageError):  # Its name may now stand for something with no tests.
            matrix = matrices.of_members(service, sent.problem, query)
            return {"matrix": matrix, "standings_of": sent.problem}
    return {"matrix": matrices.of_programs(service, job, query), "standings_of": None}


def _findings(reader: CaseReader, job: JobRecord, spec: Spec) -> dict[str, object]:
    """A check's faults come from its report once it has one, and any others from the cases."""
    service = reader.service
    outline = service.outline(job["id"])
    refusals = refusals_of(service, job)
    faults, has_more, command = [], False, None
    if outline and job["kind"] == "check":
        faults = list(map(reader.listed_fault, outline["listed"]))
    elif job["kind"] != "eval" and (job["cases"]["failed"] or refusals):
        bad = _cases(reader, "bad", False, _SINGLED_OUT)
        ran = (case for case in bad["items"] if case["verdict"] != Verdict.SKIPPED)
        faults = [reader.fault(case) for case in ran]
        has_more = bad["next_cursor"] is not None
    if outline and (failure := outline.get("first_failure")) and failure["holds_many_cases"]:
        command = _check_command(service, job, spec, failure["test"])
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


def _check_command(service: Service, job: JobRecord, spec: Spec, test: int) -> str | None:
    """To be run in the folder of the tests."""
    command = check_command(
        job,
        Entry.from_bytes(next(service.batches(job["id"], test, test)).case(0)),
        program=job["name"],
        pack=job["problem"] if spec.format is not None else None,
        rules=spec.rules,
        checker=spec.checker.name if spec.checker else None,
        package_style=Procedure.from_data(spec.procedure or {}).style if spec.package else None,
        validators=spec.validator_sources or [None] * len(spec.validators or ()),
    )
    return shlex.join(command) if command else None
