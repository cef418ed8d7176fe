"""The route that makes a job, and its parameters."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from pydantic import Field

from casemill.api.jobs import parameters
from casemill.error_mapping import public_errors
from casemill.errors import CasemillError
from casemill.http import failures
from casemill.http.bodies import FIELDS, documented_body
from casemill.http.context import Server
from casemill.http.job_forms import JobParameters
from casemill.records import JobRecord
from casemill_core.options import MOST_KEY_LENGTH, OPTIONS, ROLES, Options

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=failures.documented(422))


class SubmittedJob(JobRecord):
    """A job, and `notes` on what was mended or passed over while its files were read."""

    notes: list[str]


def _text(description: str, **more: Any) -> tuple[object, object]:
    return str | None, Field(None, description=description, **more)


# The key comes in a header.
_OPTIONS = [n for n, each in OPTIONS.items() if "http" in each.doors and n != "idempotency_key"]
_PARAMETERS = parameters(
    "Submission",
    _OPTIONS,
    problem=_text(
        "A name from /v1/problems, or `auto`. Without it the format is inferred.", examples=["auto"]
    ),
    filename=_text("What messages call the file, or the tests."),
    tests_of=_text("An earlier judging's id, whose tests and rules are used again."),
    **{f"{role}_language": _text(f"The language of `{role}` alone.") for role in ROLES},
)


@public_errors()
def _parameters(asked: dict[str, Any], key: str | None) -> JobParameters:
    return JobParameters(
        options=Options(idempotency_key=key, **{name: asked[name] for name in _OPTIONS}),
        problem=asked["problem"],
        filename=asked["filename"],
        tests_of=asked["tests_of"],
        languages={role: asked[f"{role}_language"] for role in ROLES},
    )


@router.post(
    "",
    status_code=202,
    response_model=SubmittedJob,
    responses={
        202: {"headers": {"Location": {"required": True, "schema": {"type": "string"}}}},
        **failures.documented(404, 408, 413, 429),
    },
    openapi_extra=documented_body(
        "A form, whose fields may come in any order. Any other type is the input file.", FIELDS
    ),
)
async def submit_job(
    server: Server,
    request: Request,
    response: Response,
    asked: Annotated[dict[str, Any], _PARAMETERS],
    key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            min_length=1,
            max_length=MOST_KEY_LENGTH,
            description="The same request under the same key gives the same job.",
        ),
    ] = None,
) -> SubmittedJob | Response:
    """Read, check and store a job's files. Once this answers 202, the job will end.

    A `file` is solved, or with a `program` or an `output` checked. A `program` with no `file` is
    judged on `tests`, or on a published `problem`. `samples` are run on `problems`, or on a
    published `problem`.
    """
    # Each once, though a file may be read twice.
    notes: dict[str, None] = {}
    try:
        job = await server.uploads.accept(
            server.service, request, _parameters(asked, key), notes.setdefault
        )
    except CasemillError as error:
        return failures.as_json(error, list(notes))
    response.headers["Location"] = f"{router.prefix}/{job['id']}"
    return {**job, "notes": list(notes)}
