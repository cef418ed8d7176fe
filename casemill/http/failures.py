"""Errors as RFC 9457 problem details, and their place in the OpenAPI document."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, NotRequired

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from typing_extensions import TypedDict

from casemill import errors
from solvers.errors import printable

MEDIA_TYPE = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": 'Bearer realm="casemill"'},
    429: {"Retry-After": "2"},
    503: {"Retry-After": "1"},
}
_MEANINGS = {
    401: "`unauthorized`: the token is missing or wrong.",
    403: "`forbidden`: only an admin may do this, or a foreign `Host` or `Origin`. "
    "`code-not-allowed`: the server was started without `--allow-code`.",
    404: "`not-found`: there is no such job, case or published name.",
    408: "`upload-stalled`: the body stopped arriving.",
    409: "`job-not-ended`, `job-failed` or `conflict`: the job's state does not allow it.",
    413: "`too-large`: the file, once unpacked, is past the server's limit.",
    422: "`bad-request`; for an upload also `bad-input`, `bad-problem`, `idempotency-key-reused`.",
    429: "`queue-full`: too many jobs, or too many of this owner's, are unfinished.",
    503: "`unavailable`: the database cannot be reached. See `Retry-After`.",
    504: "`run-timeout`: the run did not start within 10 s, or was lost. Send it again.",
    507: "`storage-error`: the disk is full, or the database is damaged.",
}


class Failure(TypedDict):
    """RFC 9457 problem details. `code` is stable; `detail` is for people.

    `parts` has what `detail` tells of a refused input: its `file`, the `excerpt` of the line, a
    `hint`, and the `parameter` that would settle it.
    """

    type: str
    title: str
    status: int
    code: str
    detail: str
    line: NotRequired[int | None]
    case: NotRequired[int | None]
    parts: NotRequired[dict[str, str]]
    notes: NotRequired[list[str]]


class MethodError(errors.UsageError):
    code = "method-not-allowed"
    status = 405


def public(error: Exception) -> errors.CasemillError | None:
    """None for an error that nobody foresaw."""
    if isinstance(error, errors.CasemillError):
        return error
    if isinstance(error, RequestValidationError):
        faults = (
            f"{printable(str(fault['loc'][-1]), 60)}: {_reworded(fault['type'], fault['msg'])}"
            for fault in error.errors()
        )
        return errors.UsageError("; ".join(faults))
    if isinstance(error, HTTPException) and error.status_code == 405:
        return MethodError("this address does not take that method")
    if isinstance(error, HTTPException) and error.status_code == 404:
        return errors.NotFoundError("there is nothing at this address")
    if isinstance(error, HTTPException):
        return errors.UsageError(error.detail)
    return None


def headers_for(error: errors.CasemillError) -> dict[str, str]:
    return dict(_HEADERS.get(error.status, {}))


def as_json(error: errors.CasemillError, notes: Sequence[str] = ()) -> JSONResponse:
    body: Failure = {
        "type": "about:blank",
        "title": HTTPStatus(error.status).phrase,
        "status": error.status,
        "code": error.code,
        "detail": str(error).encode(errors="backslashreplace").decode(),
    }
    if isinstance(error, errors.BadInputError):
        body.update({"line": error.line, "case": error.case})
        body["parts"] = {name: printable(text) for name, text in error.parts.items() if text}
    if notes:
        body["notes"] = list(notes)
    return JSONResponse(body, error.status, headers_for(error), MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Failure"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def _reworded(kind: str, message: str) -> str:
    ours = {"missing": "this parameter is required", "extra_forbidden": "no such parameter"}
    return ours.get(kind) or message.removeprefix("Input ").removeprefix("Value error, ")
