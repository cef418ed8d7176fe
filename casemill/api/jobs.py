"""The routes that follow and control jobs."""

import time
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import ConfigDict, Field, create_model

from casemill.errors import UnauthorizedError, UsageError
from casemill.http import failures
from casemill.http.context import Server, Shared
from casemill.http.downloads import download
from casemill.http.poller import Watch
from casemill.paging import MOST_IDS
from casemill.records import ENDED_STATES, CaseFilter, CaseRecord, JobRecord, JobState, Page
from casemill.service.admission import check_code
from casemill_core.options import OPTIONS

_LONGEST_WAIT_SECONDS = 60
_EVENT_SECONDS = 0.25
_SILENCE_SECONDS = 15
_EVENT = {
    "type": "object",
    "required": ["event", "data"],
    "properties": {
        "event": {"enum": ["progress", "end", "deleted"]},
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"$ref": "#/components/schemas/JobRecord"},
        },
    },
}

JobId = Annotated[str, Path(alias="id", description="A job's id, or a unique prefix of one.")]
CaseNumber = Annotated[int, Path(description="The case's number, from 1.")]
Wait = Annotated[
    float, Query(ge=0, allow_inf_nan=False, description="Seconds; more than 60 means 60.")
]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=failures.documented(422))
_UNKNOWN = failures.documented(404)


def parameters(name: str, options: Iterable[str], **more: Any) -> Any:
    """A dependency that gives the query's parameters: these fields of `Options`, and `more`."""
    for each in options:
        about = OPTIONS[each]
        if about.type is tuple:
            more[each] = str | None, Field(None, description=about.help, examples=[about.metavar])
        elif about.type is bool:
            more[each] = bool, Field(False, description=about.help)
        else:
            kind: Any = Literal[about.choices] if about.choices else about.type
            unit = {"SECONDS": " In seconds.", "MB": " In MB."}.get(about.metavar or "", "")
            bounds: dict[str, Any] = dict(about.bounds)
            more[each] = kind | None, Field(None, description=about.help + unit, **bounds)
    # A misspelt limit must not pass for no limit.
    model = create_model(name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **more)

    async def given(query: Annotated[model, Query()]) -> dict[str, Any]:  # type: ignore[valid-type]
        return dict(query)

    return Depends(given)


_Limits = Annotated[dict[str, Any], parameters("Limits", ("time_limit", "memory_limit"))]


class Text(StreamingResponse):
    media_type = "text/plain"


async def _named_job(server: Server, ref: JobId) -> JobRecord:
    return await to_thread.run_sync(server.service.job, ref)


async def _watch(server: Server, ref: JobId) -> AsyncIterator[Watch]:
    with server.watcher.watch(await _named_job(server, ref), server.service.caller) as watch:
        yield watch


# As a dependency, an unknown job is refused before a stream has begun, and the watch ends with the
# request even if its stream is abandoned.
WatchedJob = Annotated[Watch, Depends(_watch)]


@router.get("")
async def list_jobs(
    server: Server,
    state: JobState | None = None,
    ids: Annotated[
        list[str] | None,
        Query(description=f"Up to {MOST_IDS} ids, with commas. Unknown ones are left out."),
    ] = None,
    wait: Wait = 0,
    limit: Annotated[
        int | None, Query(ge=1, le=10_000, description="By default 100, or all of `ids`.")
    ] = None,
    cursor: Cursor = None,
) -> Page[JobRecord]:
    """Newest first. With `ids` and `wait`, the answer comes as soon as all of them have ended."""
    refs = None if ids is None else {ref.strip() for ref in ",".join(ids).split(",")} - {""}
    if refs is not None and len(refs) > MOST_IDS:
        raise UsageError(f"ids: at most {MOST_IDS} in one request, not {len(refs):,}")
    fetch, size = server.service.jobs_page, limit or (100 if refs is None else MOST_IDS)
    if refs and wait:
        named = await to_thread.run_sync(fetch, None, None, MOST_IDS, refs)
        await _await_ends(server, named["items"], wait)
    return await to_thread.run_sync(fetch, state, cursor, size, refs)


@router.get("/{id}", responses=_UNKNOWN)
async def get_job(server: Server, ref: JobId, wait: Wait = 0) -> JobRecord:
    """With `wait`, the answer comes as soon as the job ends, or when the time is up."""
    job = await _named_job(server, ref)
    if not wait:
        return job
    (seen,) = await _await_ends(server, [job], wait)
    return seen if seen["state"] in ENDED_STATES else await _named_job(server, job["id"])


@router.get(
    "/{id}/events",
    response_class=EventSourceResponse,
    responses={
        200: {"content": {EventSourceResponse.media_type: {"itemSchema": _EVENT}}},
        **_UNKNOWN,
    },
)
async def watch_job(watch: WatchedJob) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events with the job as data: `progress`, and at last `end` or `deleted`."""
    sent, sent_at = None, time.monotonic()
    while not await watch.is_over_within(_EVENT_SECONDS if sent else 0):
        # Repeated now and then, so that a client can tell a quiet job from a dead server.
        if watch.job != sent or time.monotonic() - sent_at > _SILENCE_SECONDS:
            sent, sent_at = watch.job, time.monotonic()
            yield ServerSentEvent(event="progress", data=sent)
    if watch.deleted or watch.ended:
        yield ServerSentEvent(event="deleted" if watch.deleted else "end", data=watch.job)


@router.get("/{id}/output", response_class=Text, responses=failures.documented(404, 409))
def get_output(
    server: Server,
    ref: JobId,
    partial: Annotated[bool, Query(description="Give `?` for each missing answer.")] = False,
) -> Response:
    """The judge output."""
    stable = not partial or server.service.job(ref)["state"] in ENDED_STATES
    return download(lambda: server.service.output(ref, partial), stable=stable)


@router.get("/{id}/cases", responses=_UNKNOWN)
def list_cases(
    server: Server,
    ref: JobId,
    state: Annotated[
        CaseFilter | None, Query(description="`bad` is failed, or refused by a check.")
    ] = None,
    order: Literal["case", "slowest"] = "case",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    cursor: Cursor = None,
) -> Page[CaseRecord]:
    """In case order, or the ended cases with the slowest first."""
    return server.service.cases_page(ref, state, order == "slowest", cursor, limit)


@router.get("/{id}/cases/{n}", responses=_UNKNOWN)
def get_case(server: Server, ref: JobId, n: CaseNumber) -> CaseRecord:
    return server.service.case(ref, n)


@router.get("/{id}/cases/{n}/input", response_class=Text, responses=_UNKNOWN)
def get_case_input(
    server: Server,
    ref: JobId,
    n: CaseNumber,
    last: Annotated[int | None, Query(description="Also the cases up to this one.")] = None,
    ends: Annotated[bool, Query(description="Leave out those between `n` and `last`.")] = False,
) -> Response:
    """The case as a valid input file of its own."""
    return download(lambda: server.service.case_input(ref, n, n if last is None else last, ends))


@router.get("/{id}/report", responses=failures.documented(404, 409))
def get_report(server: Server, ref: JobId) -> dict[str, Any]:
    """What `check --json` or `judge --json` prints for this job. 409 until it has ended."""
    return server.service.report(ref)


@router.post("/{id}/cancel", responses=_UNKNOWN)
def cancel_job(server: Server, ref: JobId) -> JobRecord:
    """Finished cases are kept. A job that has ended stays as it is."""
    return server.service.cancel(ref)


@router.post("/{id}/retry", responses=failures.documented(404, 409))
def retry_job(server: Server, ref: JobId, limits: _Limits) -> JobRecord:
    """Queue the cases that have no answer. A limit that is not given stays as it was."""
    if server.service.spec(ref).is_uploaded:
        check_code(server.service.settings, "the job has uploaded code")
    return server.service.retry(ref, **limits)


@router.delete("/{id}", status_code=204, responses=_UNKNOWN)
def delete_job(server: Server, ref: JobId) -> None:
    """Remove the job, with its inputs and answers. If it is running, it stops."""
    server.service.delete(ref)


async def _await_ends(server: Shared, jobs: list[JobRecord], seconds: float) -> list[JobRecord]:
    """Waits until each has ended or gone, or the time is up. Only those that ended are fresh."""
    deadline = time.monotonic() + min(seconds, _LONGEST_WAIT_SECONDS)
    with ExitStack() as stack:
        caller = server.service.caller
        watches = [
            stack.enter_context(server.watcher.watch(job, caller, only_end=True)) for job in jobs
        ]
        for watch in watches:
            await watch.is_over_within(deadline - time.monotonic())
    if any(watch.revoked for watch in watches):
        raise UnauthorizedError("the token was revoked")
    return [watch.job for watch in watches]
