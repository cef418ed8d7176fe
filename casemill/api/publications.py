"""The routes about uploaded code: published problems, and the languages that workers have."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from casemill.api.fleet import Limit, page_of
from casemill.api.jobs import Cursor
from casemill.api.submissions import BINARY
from casemill.http import failures
from casemill.http.context import Server
from casemill.records import LanguageRecord, Page, ProblemRecord

_ZIP_BODY = {
    "required": True,
    "description": "A zip of a pack, a test set or a Kattis package, under any type.",
    "content": {"application/octet-stream": {"schema": BINARY}},
}

Name = Annotated[str, Path(description="Up to 64 letters, digits and `-` `_` `.`")]

router = APIRouter(prefix="/v1", tags=["service"], responses=failures.documented(422))


class PublishedProblem(ProblemRecord):
    """A problem, and `notes` on what was passed over among its files."""

    notes: list[str]


@router.put(
    "/problems/{name}",
    responses=failures.documented(404, 408, 413),
    openapi_extra={"requestBody": _ZIP_BODY},
)
async def publish_problem(
    server: Server,
    request: Request,
    name: Name,
    filename: Annotated[str | None, Query(description="What messages call the zip.")] = None,
) -> PublishedProblem:
    """Store a new version under this name. Jobs keep the one that they have. For admins."""
    record, notes = await server.uploads.publish(server.service, request, name, filename or name)
    return {**record, "notes": notes}


@router.delete("/problems/{name}", status_code=204, responses=failures.documented(404))
def unpublish_problem(server: Server, name: Name) -> None:
    """Withdraw a published name. Jobs that use it keep their files. For admins."""
    server.service.unpublish(name)


@router.get("/languages")
def list_languages(
    server: Server, limit: Limit = 1000, cursor: Cursor = None
) -> Page[LanguageRecord]:
    """The languages in which the live workers run uploaded code."""
    return page_of(server.service.languages(), cursor, limit)
