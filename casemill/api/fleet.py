"""The routes about the service itself: problems, workers, metrics and probes."""

from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.responses import PlainTextResponse
from typing_extensions import TypedDict

from casemill.api import metrics
from casemill.api.jobs import Cursor
from casemill.errors import CasemillError, UnavailableError
from casemill.http import failures
from casemill.http.context import Server
from casemill.paging import numbers_in
from casemill.records import Item, Page, ProblemRecord, WorkerRecord

_READY_SECONDS = 3

Limit = Annotated[int, Query(ge=1, le=10_000)]

router = APIRouter(tags=["service"])
probes = APIRouter(tags=["probes"])


class Health(TypedDict):
    status: Literal["ok"]


@router.get("/v1/problems", responses=failures.documented(422))
def list_problems(
    server: Server, limit: Limit = 1000, cursor: Cursor = None
) -> Page[ProblemRecord]:
    """The problems that an upload can name."""
    return page_of(server.service.problems(), cursor, limit)


@router.get("/v1/workers", responses=failures.documented(422))
def list_workers(server: Server, limit: Limit = 1000, cursor: Cursor = None) -> Page[WorkerRecord]:
    """The live workers, by name."""
    return page_of(server.service.workers(), cursor, limit)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(server: Server) -> Response:
    """Figures in Prometheus's text format. For admins."""
    server.service.caller.require_admin("read the metrics")
    text = generate_latest(metrics.Figures(server.service, waiting=len(server.watcher)))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@probes.head("/healthz", include_in_schema=False)
@probes.get("/healthz", openapi_extra={"security": []})
async def get_health() -> Health:
    """The process is alive."""
    return {"status": "ok"}


@probes.head("/readyz", include_in_schema=False)
@probes.get("/readyz", responses=failures.documented(503), openapi_extra={"security": []})
async def get_readiness(server: Server) -> Health:
    """The database answers, which is all that accepting a job needs."""
    try:
        with anyio.fail_after(_READY_SECONDS):
            await anyio.to_thread.run_sync(server.service.backlog, abandon_on_cancel=True)
    except (CasemillError, TimeoutError):
        # Anyone may ask, so the database's address stays out of the answer.
        raise UnavailableError("the database is not ready; `casemill doctor` says why") from None
    return {"status": "ok"}


def page_of(items: list[Item], cursor: str | None, limit: int) -> Page[Item]:
    start = numbers_in(cursor, 1)[0] if cursor else 0
    stop = start + limit
    return {"items": items[start:stop], "next_cursor": str(stop) if stop < len(items) else None}
