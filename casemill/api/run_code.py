"""`POST /run_code`, with the request and reply of SandboxFusion's route of that name."""

import json
from base64 import b64decode
from posixpath import normpath
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError, field_validator

from casemill.errors import UsageError
from casemill.http import bodies, failures
from casemill.http.context import Server
from casemill.service.admission import check_code
from solvers.errors import printable

_MOST_BYTES = 64 << 20
_MOST_FILES = 1000
_MOST_NAME_BYTES = 240
# Both limits and the wait together stay within the life of a transient job.
_MOST_SECONDS = 1500
_LANGUAGES = {"nodejs": "javascript"}

router = APIRouter(tags=["run_code"], responses=failures.documented(408, 413, 422, 504))


class RunCodeRequest(BaseModel):
    code: str
    language: str = Field(examples=["python"], description="`nodejs` is JavaScript.")
    stdin: str | None = None
    compile_timeout: float = Field(10, gt=0, description="In seconds.")
    run_timeout: float = Field(10, gt=0, description="In seconds.")
    memory_limit_MB: float = Field(-1, allow_inf_nan=False)
    files: dict[str, str | None] = Field(
        {}, max_length=_MOST_FILES, description="Base64, by path in the program's folder."
    )
    fetch_files: list[str] = Field([], max_length=_MOST_FILES, description="Paths to read back.")

    @field_validator("files")
    @classmethod
    def _plain_files(cls, given: dict[str, str | None]) -> dict[str, str | None]:
        files: dict[str, str | None] = {}
        for name, content in given.items():
            if content is None:
                continue
            if (path := _inner_path(name)) is None:
                raise ValueError(f"'{printable(name, 60)}' is no path inside the program's folder")
            try:
                b64decode(content)
            except ValueError:
                raise ValueError(f"the content of '{printable(name, 60)}' is not base64") from None
            files[path] = content
        folders = {path[:at] for path in files for at, letter in enumerate(path) if letter == "/"}
        if both := folders & files.keys():
            raise ValueError(f"'{printable(min(both), 60)}' is both a file and a folder")
        return files

    def for_worker(self) -> dict[str, Any]:
        """A file outside the program's folder is never there to be fetched."""
        return dict(self) | {
            "language": _LANGUAGES.get(self.language, self.language),
            "compile_timeout": min(self.compile_timeout, _MOST_SECONDS),
            "run_timeout": min(self.run_timeout, _MOST_SECONDS),
            "fetch_files": {name: path for name in self.fetch_files if (path := _inner_path(name))},
        }


class CommandResult(BaseModel):
    status: Literal["Finished", "Error", "TimeLimitExceeded"]
    execution_time: float | None
    return_code: int | None
    stdout: str | None
    stderr: str | None


class RunCodeResponse(BaseModel):
    status: Literal["Success", "Failed", "SandboxError"]
    message: str
    compile_result: CommandResult | None = None
    run_result: CommandResult | None = None
    executor_pod_name: str | None = None
    files: dict[str, str] = {}


_BODY = {
    "required": True,
    "content": {"application/json": {"schema": RunCodeRequest.model_json_schema()}},
}


@router.post("/run_code", response_model=RunCodeResponse, openapi_extra={"requestBody": _BODY})
async def run_code(server: Server, request: Request) -> RunCodeResponse | Response:
    """Run one program on one input in the sandbox, and answer with what it did. Nothing is kept."""
    settings = server.service.settings
    check_code(settings, "/run_code runs the request's code")
    pieces = bodies.pieces(
        request, min(settings.max_bytes, _MOST_BYTES), server.uploads.stall_seconds
    )
    asked = _parsed(b"".join([piece async for piece in pieces])).for_worker()
    seconds = asked["compile_timeout"] + asked["run_timeout"]
    ending = await server.runs.run(asked, server.service.caller, seconds)
    if ending is None:
        message = f"no worker has the language '{printable(asked['language'], 60)}' in its sandbox"
    elif ending.error:
        message = ending.error["message"]
    else:
        return Response(ending.report, media_type="application/json")
    return RunCodeResponse(status="SandboxError", message=message)


def _parsed(body: bytes) -> RunCodeRequest:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise UsageError("the body must be a JSON object, with `code` and `language`")
    try:
        return RunCodeRequest.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _inner_path(name: str) -> str | None:
    parts = (path := normpath(name)).split("/")
    is_short = len(path) <= 4 * _MOST_NAME_BYTES and all(
        len(part.encode(errors="replace")) <= _MOST_NAME_BYTES for part in parts
    )
    return path if is_short and path.isprintable() and parts[0] not in ("", ".", "..") else None
