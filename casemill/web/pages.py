"""The pages. They only read: every change goes through the API."""

from contextlib import suppress
from typing import Annotated, Literal, get_args

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from casemill.errors import ForbiddenError, NotFoundError
from casemill.http.context import Server
from casemill.http.downloads import download
from casemill.records import JobState
from casemill.web import drawing, forms, job_view, matrices
from casemill.web.case_views import NOT_ACCEPTED, contrast_of, preview
from casemill.web.contrasts import IN_A_BLOCK
from casemill.web.listings import listing_of
from casemill.web.rendering import page
from casemill_core.grading.result import Verdict

_JOBS_PER_PAGE = 20
_INPUT_BYTES = 24 << 10

router = APIRouter()
_one_picture_at_a_time = CapacityLimiter(1)


class _ProblemQuery(matrices.MatrixQuery):
    again: str | None = None


@router.get("/")
def jobs_page(
    server: Server,
    request: Request,
    show: JobState | Verdict | Literal["not-accepted", ""] = "",
    cursor: str | None = None,
    again: str | None = None,
) -> Response:
    """`show` is a job's verdict or, if it has none, its state. `again` fills the form."""
    service = server.service
    # A state has an index, which spares a search through all jobs.
    state = show if show in get_args(JobState) else None
    statuses = NOT_ACCEPTED if show == "not-accepted" else [show] if show else None
    jobs = service.jobs_page(state, cursor, _JOBS_PER_PAGE, statuses=statuses)
    return page(
        request,
        "jobs.html",
        jobs=jobs,
        refusals={job["id"]: job_view.refusals_of(service, job) for job in jobs["items"]},
        retries=service.retriable([job["id"] for job in jobs["items"]]),
        show=show,
        cursor=cursor,
        form=forms.form(service, again),
    )


@router.get("/jobs/{ref}")
def job_page(
    server: Server, request: Request, ref: str, query: Annotated[job_view.JobQuery, Query()]
) -> Response:
    values = job_view.values(server.service, server.service.job(ref), query)
    return page(request, "job.html", 200, **values)


@router.get("/jobs/{ref}/files/{field}")
def sent_file(server: Server, ref: str, field: str) -> Response:
    """A file that the job was made with, by its field in the form."""
    if (file := server.service.as_sent(ref).files.get(field)) is None:
        raise NotFoundError("the job has no such file")
    return download(file.read, media_type="application/octet-stream")


@router.get("/jobs/{ref}/cases")
def go_to_case(server: Server, ref: str, number: Annotated[int, Query(alias="n")]) -> Response:
    return RedirectResponse(f"/jobs/{server.service.job(ref)['id']}/cases/{number}", 303)


@router.get("/jobs/{ref}/cases/{number}")
def case_page(server: Server, request: Request, ref: str, number: int) -> Response:
    service = server.service
    job = service.job(ref)
    if job["kind"] == "eval":
        sample = service.sample(job["id"], number)
        source = [listing_of("", sample["program"].encode())]
        return page(request, "sample.html", job=job, case=sample, source=source)
    ref, spec = job["id"], service.spec(job["id"])
    case = service.case(ref, number)
    outline = service.outline(ref) if job["kind"] == "check" and job["verdict"] else None
    shown = None
    with suppress(ForbiddenError):
        shown = preview(service.case_input(ref, number, number), _INPUT_BYTES)
    return page(
        request,
        "case.html",
        job=job,
        case=case,
        contrast=contrast_of(case, spec.rules, IN_A_BLOCK),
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
        allows_code=service.settings.allow_code,
        has_broker=service.settings.broker_url is not None,
    )


@router.get("/problems")
def problems_page(server: Server, request: Request, again: str | None = None) -> Response:
    """`again` is a published name, whose limits and rules the form starts with."""
    service = server.service
    return page(
        request,
        "problems.html",
        problems=service.published(),
        earlier=service.publication(again) if again else None,
        allows_code=service.settings.allow_code,
        max_bytes=service.settings.max_bytes,
    )


@router.get("/problems/{name}")
def problem_page(
    server: Server, request: Request, name: str, query: Annotated[_ProblemQuery, Query()]
) -> Response:
    service = server.service
    problem = service.publication(name)
    is_judged = problem["tests"] and problem["kind"] != "dataset"
    return page(
        request,
        "problem.html",
        problem=problem,
        form=forms.form(service, query.again),
        matrix=matrices.of_members(service, name, query) if is_judged else None,
        query=query,
    )
