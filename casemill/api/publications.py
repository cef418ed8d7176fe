"""The routes about uploaded code: published problems, and the languages that workers have."""

import io
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from casemill.api.fleet import Limit, page_of
from casemill.api.jobs import Cursor, parameters
from casemill.error_mapping import public_errors
from casemill.errors import UsageError
from casemill.http import failures
from casemill.http.bodies import SentFile, documented_body
from casemill.http.context import Server
from casemill.http.sources import read_sources
from casemill.publishable import NewProblem
from casemill.records import (
    STANDING_COLUMNS,
    LanguageRecord,
    Page,
    ProblemRecord,
    PublicationRecord,
    StandingRecord,
)
from casemill.service.jobs import Service
from casemill.service.rules import STORED
from casemill.spreadsheets import write_csv
from casemill_core.options import Options

_JUDGES = ("checker", "interactor")
_PARAMETERS = parameters(
    "Publishing",
    STORED,
    open_tests=(bool, Field(False, description="Let members see every test.")),
    filename=(str | None, Field(None, description="What messages call the zip.")),
    **{f"{role}_language": (str | None, None) for role in _JUDGES},
)

Name = Annotated[str, Path(description="Up to 64 letters, digits and `-` `_` `.`")]

router = APIRouter(prefix="/v1", tags=["service"], responses=failures.documented(422))


class PublishedProblem(ProblemRecord):
    """A problem, and `notes` on what was passed over among its files."""

    notes: list[str]


@router.put(
    "/problems/{name}",
    responses=failures.documented(404, 408, 413),
    openapi_extra=documented_body(
        "A zip under any type, or a form with it as `tests` and the code that judges.",
        ["tests", *_JUDGES],
    ),
)
async def publish_problem(
    server: Server, request: Request, name: Name, asked: Annotated[dict[str, Any], _PARAMETERS]
) -> PublishedProblem:
    """Store a new version, with its limits and rules. Jobs keep the one they have. For admins."""
    server.service.caller.require_admin("publish")
    store = partial(_publish, server.service, name, asked)
    return await server.uploads.publish(server.service, request, store)


@public_errors()
def _publish(
    service: Service, name: str, asked: dict[str, Any], files: dict[str, SentFile]
) -> PublishedProblem:
    if files.keys() - _JUDGES != {"tests"}:
        raise UsageError("the form takes `tests`, and beside it only a `checker` or `interactor`")
    new = NewProblem(
        files["tests"].stream,
        name,
        asked["filename"] or name,
        Options(**{option: asked[option] for option in STORED}),
        read_sources(files, None, {role: asked[f"{role}_language"] for role in _JUDGES}),
        open_tests=asked["open_tests"],
        sent=True,
    )
    record, notes = service.publish(new)
    return {**record, "notes": notes}


@router.get("/problems/{name}", responses=failures.documented(404))
def get_problem(server: Server, name: Name) -> PublicationRecord:
    """A published problem with its limits, rules and samples."""
    return server.service.publication(name)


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
