"""The routes about uploaded code: published problems, and the languages that workers have."""

import io
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response

from casemill.api.fleet import Limit, page_of
from casemill.api.jobs import Cursor
from casemill.api.submissions import BINARY
from casemill.http import failures
from casemill.http.context import Server
from casemill.records import STANDING_COLUMNS, LanguageRecord, Page, ProblemRecord, StandingRecord
from casemill.spreadsheets import write_csv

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


@router.get(
    "/problems/{name}/standings",
    response_model=Page[StandingRecord],
    responses={200: {"content": {"text/csv": {}}}, **failures.documented(404)},
)
def get_standings(
    server: Server,
    name: Name,
    best: Annotated[bool, Query(description="Each owner's best job, not their latest.")] = False,
    form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
    limit: Limit = 10_000,
    cursor: Cursor = None,
) -> Page[StandingRecord] | Response:
    """A row for each owner of a job on the problem. CSV has them all. For admins."""
    rows = server.service.standings(name, best=best)
    if form == "json":
        return page_of(rows, cursor, limit)
    text = io.StringIO()
    write_csv(text, [STANDING_COLUMNS, *(map(row.get, STANDING_COLUMNS) for row in rows)])
    return Response(text.getvalue(), media_type="text/csv")


@router.get("/languages")
def list_languages(
    server: Server, limit: Limit = 1000, cursor: Cursor = None
) -> Page[LanguageRecord]:
    """The languages in which the live workers run uploaded code."""
    return page_of(server.service.languages(), cursor, limit)
