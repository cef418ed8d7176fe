"""The pages. They only read: every change goes through the API."""

from contextlib import suppress
from typing import Annotated, get_args

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from casemill.errors import ForbiddenError
from casemill.http.context import Server
from casemill.records import JobState
from casemill.service.jobs import Service
from casemill.web import case_views, drawing, job_view
from casemill.web.contrasts import IN_A_BLOCK
from casemill.web.rendering import page
from casemill_core.execution.languages import languages
from casemill_core.options import PROGRAM_SECONDS
from solvers.builtin import builtin, builtin_names

_JOBS_PER_PAGE = 20
_INPUT_BYTES = 24 << 10

router = APIRouter()
_one_picture_at_a_time = CapacityLimiter(1)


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
        refusals={job["id"]: service.refusals(job) for job in jobs["items"]},
        retriable=service.retriable([job["id"] for job in jobs["items"]]),
        state=state,
        states=get_args(JobState),
        cursor=cursor,
        form=_form(service),
    )


@router.get("/jobs/{ref}")
def job_page(
    server: Server, request: Request, ref: str, query: Annotated[job_view.JobQuery, Query()]
) -> Response:
    values = job_view.values(server.service, server.service.job(ref), query)
    return page(request, "job.html", 200, **values)


@router.get("/jobs/{ref}/cases")
def go_to_case(server: Server, ref: str, number: Annotated[int, Query(alias="n")]) -> Response:
    return RedirectResponse(f"/jobs/{server.service.job(ref)['id']}/cases/{number}", 303)


@router.get("/jobs/{ref}/cases/{number}")
def case_page(server: Server, request: Request, ref: str, number: int) -> Response:
    service = server.service
    job = service.job(ref)
    ref, spec = job["id"], service.spec(job["id"])
    case, rules = service.case(ref, number), spec.rules
    outline = service.outline(ref) if job["kind"] == "check" and job["verdict"] else None
    shown = None
    with suppress(ForbiddenError):
        shown = case_views.preview(service.case_input(ref, number, number), _INPUT_BYTES)
    return page(
        request,
        "case.html",
        job=job,
        case=case,
        contrast=case_views.contrast_of(case, rules, IN_A_BLOCK),
        outline=outline,
        input=shown,
        has_picture=spec.problem is not None and drawing.has_pictures(job["problem"]),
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


def _form(service: Service) -> dict[str, object]:
    """What the form offers. With no worker to ask, it offers every language."""
    known, allows_code = languages().values(), service.settings.allow_code
    live = service.languages() if allows_code else []
    return {
        "allows_code": allows_code,
        "has_sandbox": bool(live),
        "languages": live or list(known),
        "endings": sorted({ending for language in known for ending in language.endings}),
        "problems": service.problems(),
        "samples": {name: builtin(name).sample().decode() for name in builtin_names()},
        "max_bytes": service.settings.max_bytes,
        "program_seconds": PROGRAM_SECONDS,
    }
