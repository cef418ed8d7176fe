"""What solvers give and raise, in the form that the store takes."""

from typing import Any, cast

from casemill_core.errors import CoreError
from db.case_rows import TaskResult
from db.tasks import Lease
from solvers.batch import Batch, Detail, Results
from solvers.errors import BuildError, InputError, ProblemError, SolversError, printable

# Both databases cap a value at about twice this.
_MOST_BYTES = 512 << 20
_CHUNK_BYTES = 1 << 20


def task_result(lease: Lease, batch: Batch, found: Results) -> TaskResult:
    """Also fails every case whose answer cannot be stored."""
    if found.details or not is_storable(found.answers):
        for index, answer in enumerate(found.answers):
            detail = found.details.get(index)
            if (detail is None or detail.error is None) and not is_storable([answer]):
                shown = printable(repr(answer[:80] if isinstance(answer, str) else answer), 80)
                error = f"the answer is not text, holds NUL, or is too large to store: {shown}"
                found.answers[index], found.details[index] = None, Detail(error, "runtime-error")
    return TaskResult(
        lease,
        batch.lines[: len(found)],
        found.nanoseconds,
        found.answers,
        found.details,
        timing=found.timing.value,
        cpu_nanoseconds=found.cpu_nanoseconds,
        remarks=found.remarks,
    )


def stage_result_of(lease: Lease, batch: Batch, found: Results) -> TaskResult:
    """For the batch's first cases, where a stage's own task has solved them."""
    span = lease._replace(first_case=batch.first, last_case=batch.first + len(found) - 1)
    return task_result(span, batch, found)


def is_storable(answers: list[str | None]) -> bool:
    """A plug-in may return anything, and PostgreSQL takes only UTF-8 without NUL."""
    texts = cast("list[str]", answers)
    try:
        # Many short ones are looked at together, and a large output is not copied as a whole.
        step = 1 + len(answers) * _CHUNK_BYTES // (1 + sum(map(len, texts)))
        chunks = ("".join(texts[at : at + step]).encode() for at in range(0, len(answers), step))
        return all(b"\0" not in data and len(data) <= _MOST_BYTES for data in chunks)
    except (TypeError, UnicodeError):
        return False


def job_error(code: str, message: str) -> dict[str, Any]:
    """A job's `error`. The message may quote a compiler or a program, so it is made printable."""
    text = "\n".join(map(printable, message.expandtabs().split("\n")))
    return {"code": code, "message": text, "line": None, "case": None}


def job_error_of(error: SolversError | CoreError) -> dict[str, Any]:
    if isinstance(error, InputError):
        return job_error("bad-input", str(error)) | {"line": error.line, "case": error.case}
    if isinstance(error, ProblemError | CoreError):
        return job_error("bad-problem", str(error))
    return job_error(
        "build-failed" if isinstance(error, BuildError) else "internal-error", str(error)
    )
