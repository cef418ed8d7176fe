"""The route that makes a job, and its parameters."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field

from casemill.api.jobs import LimitParameters
from casemill.errors import CasemillError
from casemill.http import failures
from casemill.http.context import Server
from casemill.http.job_forms import JobRequest
from casemill.options import MOST_KEY_LENGTH, MOST_SECONDS, CheckOptions, JobOptions
from casemill.records import JobRecord

BINARY = {"type": "string", "format": "binary"}

_SOURCE = "A source file, or a zip of one with the files that it includes."
_FIELDS = {
    "file": "The input file, which may be gzipped.",
    "solver": f"Solves the file, or gives a check its right answers. {_SOURCE}",
    "program": f"The program to check or judge. {_SOURCE}",
    "output": "An output to check, in place of a program.",
    "expect": "The right answers for a check.",
    "checker": f"Says whether an answer is right. {_SOURCE}",
    "tests": "A zip of tests, a Kattis package or a pack, to judge the program on.",
}
_FORM = {
    "type": "object",
    "properties": {name: {**BINARY, "description": text} for name, text in _FIELDS.items()},
    "additionalProperties": False,
}
_BODY = {
    "required": True,
    "description": "A form, whose fields may come in any order. Any other type is the input file.",
    "content": {
        "application/octet-stream": {"schema": BINARY},
        "multipart/form-data": {"schema": _FORM},
    },
}

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=failures.documented(422))


class SubmittedJob(JobRecord):
    """A job, and `notes` on what was mended or passed over while its files were read."""

    notes: list[str]


class Submission(LimitParameters):
    problem: str | None = Field(
        None,
        description="A name from /v1/problems, or `auto`. Without it the format is inferred.",
        examples=["auto"],
    )
    name: str | None = Field(None, description="The job's name; by default the file's.")
    filename: str | None = Field(None, description="What messages call the file, or the tests.")
    cases_per_task: int | None = Field(None, ge=1, description="By default, chosen by cost.")
    webhook: str | None = Field(None, description="A URL to call once the job has ended.")
    language: str | None = Field(None, description="Of sources whose file name does not tell.")
    solver_language: str | None = Field(None, description="Of `solver` alone.")
    program_language: str | None = Field(None, description="Of `program` alone.")
    checker_language: str | None = Field(None, description="Of `checker` alone.")
    isolate: bool = Field(False, description="Start a process for every case.")
    verify: bool = Field(False, description="Also run the solver on the whole file, and compare.")
    tolerance: float | None = Field(None, ge=0, description="Absolute or relative, for numbers.")
    ignore_case: bool = Field(False, description="Accept yes for YES.")
    tokens: bool = Field(False, description="Compare tokens, not lines.")
    checker_style: Literal["testlib", "kattis"] | None = Field(
        None, description="How the checker is called."
    )
    file_time_limit: float | None = Field(
        None, gt=0, le=MOST_SECONDS, description="Seconds for the whole file."
    )
    solver_time_limit: float | None = Field(
        None, gt=0, le=MOST_SECONDS, description="Seconds per case for the reference."
    )
    stop_early: bool = Field(False, description="Skip the tests after the first that fails.")
    tests_of: str | None = Field(
        None, description="An earlier judging's id, whose tests and rules are used again."
    )

    def as_request(self, idempotency_key: str | None) -> JobRequest:
        options = JobOptions(
            name=self.name,
            cases_per_task=self.cases_per_task,
            time_limit=self.time_limit,
            memory_limit=self.memory_limit,
            idempotency_key=idempotency_key,
            webhook=self.webhook,
            language=self.language,
            isolate=self.isolate,
            verify=self.verify,
            stop_early=self.stop_early,
            check=CheckOptions(
                self.tolerance,
                self.ignore_case,
                self.tokens,
                self.checker_style,
                self.file_time_limit,
                self.solver_time_limit,
            ),
        )
        return JobRequest(
            options=options,
            problem=self.problem,
            filename=self.filename,
            tests_of=self.tests_of,
            languages={
                "program": self.program_language,
                "solver": self.solver_language,
                "checker": self.checker_language,
            },
            given=list(self.model_dump(exclude_defaults=True)),
        )


@router.post(
    "",
    status_code=202,
    response_model=SubmittedJob,
    responses={
        202: {"headers": {"Location": {"required": True, "schema": {"type": "string"}}}},
        **failures.documented(404, 408, 413, 429),
    },
    openapi_extra={"requestBody": _BODY},
)
async def submit_job(
    server: Server,
    request: Request,
    response: Response,
    asked: Annotated[Submission, Query()],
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
    judged on `tests`, or on a published `problem`.
    """
    # Each once, though a file may be read twice.
    notes: dict[str, None] = {}
    try:
        job = await server.uploads.accept(
            server.service, request, asked.as_request(key), notes.setdefault
        )
    except CasemillError as error:
        return failures.as_json(error, list(notes))
    response.headers["Location"] = f"{router.prefix}/{job['id']}"
    return {**job, "notes": list(notes)}
