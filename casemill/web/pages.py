"""The pages. They only read: every change goes through the API."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, get_args

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from casemill.http.context import Server
from casemill.records import CaseFilter, JobRecord, JobState
from casemill.service.jobs import Service
from casemill.web import charts, drawing
from casemill.web.rendering import page
from solvers.builtin import builtin, builtin_names

View = Literal["all", "slowest", "failed", "pending"]

_JOBS_PER_PAGE = 20
_CASES_PER_PAGE = 25
_SINGLED_OUT = 5
_PERIODS = 48
_PREVIEW_BYTES = 24 << 10
_FILTER_OF: dict[View, CaseFilter] = {"failed": "bad", "pending": "pending"}

router = APIRouter()
_one_picture_at_a_time = CapacityLimiter(1)


class _Preview(NamedTuple):
    text: str
    whole: bool


@router.get("/")
def jobs_page(
    server: Server, request: Request, state: JobState | None = None, cursor: str | None = None
) -> Response:
    service = server.service
    jobs = service.jobs_page(state, cursor, _JOBS_PER_PAGE)
    return page(
        request,
        "jobs.html",
        jobs=jobs,
        refused={job["id"]: sum(service.refusals(job).values()) for job in jobs["items"]},
        state=state,
        states=get_args(JobState),
        cursor=cursor,
        problems=[problem for problem in service.problems() if problem["can_solve"]],
        samples={name: builtin(name).sample().decode() for name in builtin_names()},
        max_bytes=service.settings.max_bytes,
    )


@router.get("/jobs/{ref}")
def job_page(
    server: Server, request: Request, ref: str, view: View = "all", cursor: str | None = None
) -> Response:
    service = server.service
    job = service.job(ref)
    ref, slowest = job["id"], view == "slowest"
    seconds, activity = service.activity(ref, _PERIODS)
    cases = service.cases_page(ref, _FILTER_OF.get(view), slowest, cursor, _CASES_PER_PAGE)
    may_be_bad = job["cases"]["failed"] or job["kind"] == "check"
    in_full = view == "all" and cursor
    return page(
        request,
        "job.html",
        job=job,
        histogram=charts.histogram(service.solve_times(ref)),
        timeline=charts.timeline(seconds, _PERIODS, activity),
        slowest=service.cases_page(ref, None, True, None, _SINGLED_OUT)["items"],
        bad=service.cases_page(ref, "bad", False, None, _SINGLED_OUT) if may_be_bad else None,
        verdicts=_verdicts(service, job),
        cases=cases,
        view=view,
        cursor=cursor,
        previous=max(0, int(cursor or 0) - _CASES_PER_PAGE) if in_full else 0,
        last=((job["cases"]["total"] or 0) - 1) // _CASES_PER_PAGE * _CASES_PER_PAGE,
    )


@router.get("/jobs/{ref}/cases")
def go_to_case(server: Server, ref: str, number: Annotated[int, Query(alias="n")]) -> Response:
    return RedirectResponse(f"/jobs/{server.service.job(ref)['id']}/cases/{number}", 303)


@router.get("/jobs/{ref}/cases/{number}")
def case_page(server: Server, request: Request, ref: str, number: int) -> Response:
    job = server.service.job(ref)
    return page(
        request,
        "case.html",
        job=job,
        case=server.service.case(job["id"], number),
        input=_preview(server.service.case_input(job["id"], number, number)),
        has_picture=drawing.has_pictures(job["problem"]),
    )


@router.get("/jobs/{ref}/cases/{number}/picture")
async def picture(server: Server, request: Request, ref: str, number: int) -> Response:
    """A part of the case's page, fetched after it because a large grid takes a while."""
    drawn = await to_thread.run_sync(
        drawing.draw, server.service, ref, number, limiter=_one_picture_at_a_time
    )
    return page(request, "picture.html", picture=drawn, ref=ref, number=number)


@router.get("/workers")
def workers_page(server: Server, request: Request) -> Response:
    service = server.service
    return page(
        request,
        "workers.html",
        workers=service.workers(),
        backlog=service.backlog(),
        has_broker=service.settings.broker_url is not None,
    )


def _verdicts(service: Service, job: JobRecord) -> dict[str, int]:
    if job["kind"] != "check":
        return {}
    refusals = service.refusals(job)
    accepted = job["cases"]["done"] + job["cases"]["failed"] - sum(refusals.values())
    return {"accepted": max(accepted, 0), **dict(sorted(refusals.items()))}


def _preview(pieces: Iterator[bytes]) -> _Preview:
    head = bytearray()
    for piece in pieces:
        head += piece
        if len(head) > _PREVIEW_BYTES:
            cut = head.rfind(b"\n", _PREVIEW_BYTES // 2, _PREVIEW_BYTES)
            return _Preview(head[: max(cut, 0) or _PREVIEW_BYTES].decode(errors="replace"), False)
    return _Preview(head.decode(errors="replace"), True)
