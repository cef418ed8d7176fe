"""The errors that users meet, alike on the command line, over HTTP and in Python."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

    from casemill.records import JobRecord


class ExitCode(IntEnum):
    OK = 0
    CASE_FAILED = 1
    BAD_USAGE = 2
    UNREACHABLE = 3
    NOT_ENDED = 4
    INTERNAL = 5
    INTERRUPTED = 130


class CasemillError(Exception):
    """The root of casemill's errors. `code` is stable; the message is for people."""

    code = "internal-error"
    status = 500
    exit_code = ExitCode.INTERNAL


class UsageError(CasemillError):
    """An argument or a setting is wrong."""

    code = "bad-request"
    status = 422
    exit_code = ExitCode.BAD_USAGE


class BadInputError(UsageError):
    """A file was refused. `line` and `case` count from 1, and are None where they do not apply."""

    code = "bad-input"
    #: Parts of the message, for a page: the `file`, the line's `excerpt`, a `hint`, and the
    #: `parameter` that would settle it.
    parts: Mapping[str, str | None] = {}

    def __init__(self, message: str, *, line: int | None = None, case: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.case = case


class TooLargeError(BadInputError):
    code = "too-large"
    status = 413


class BadProblemError(UsageError):
    """The problem is unknown, or cannot do what was asked of it."""

    code = "bad-problem"


class IdempotencyError(UsageError):
    """The key was used before, with another file or other options."""

    code = "idempotency-key-reused"


class NotFoundError(UsageError):
    code = "not-found"
    status = 404


class ConflictError(UsageError):
    """That cannot be done to this job."""

    code = "conflict"
    status = 409


class JobNotEndedError(CasemillError):
    code = "job-not-ended"
    status = 409
    exit_code = ExitCode.NOT_ENDED


class WaitTimeoutError(JobNotEndedError, TimeoutError):
    code = "wait-timeout"


class JobFailedError(CasemillError):
    """The job has no whole output: a case failed, or the job was cancelled."""

    code = "job-failed"
    status = 409
    exit_code = ExitCode.CASE_FAILED


class UnavailableError(CasemillError):
    """The server or the database cannot be reached. Trying again later may work."""

    code = "unavailable"
    status = 503
    exit_code = ExitCode.UNREACHABLE
    #: The seconds that the server asked its client to stay away.
    retry_after = 0


class QueueFullError(UnavailableError):
    code = "queue-full"
    status = 429


class UploadStalledError(UnavailableError):
    """The server gave up waiting for the rest of a file."""

    code = "upload-stalled"
    status = 408


class UnauthorizedError(CasemillError):
    code = "unauthorized"
    status = 401
    exit_code = ExitCode.UNREACHABLE


class ForbiddenError(UnauthorizedError):
    """Only an admin may do that, or the request names a foreign host or comes from another site."""

    code = "forbidden"
    status = 403


class CodeNotAllowedError(ForbiddenError):
    """The request has code, or names some, and the server was not told to accept any."""

    code = "code-not-allowed"


class StorageError(CasemillError):
    """The disk is full, or the database is damaged or from a later release."""

    code = "storage-error"
    status = 507


def stage_error(job: JobRecord) -> CasemillError | None:
    """The job's `error`, as the error that it would have been had this process met it."""
    if (error := job["error"]) is None:
        return None
    if error["code"] == BadInputError.code:
        return BadInputError(error["message"], line=error["line"], case=error["case"])
    kinds = {BadProblemError.code: BadProblemError, "outputs-differ": JobFailedError}
    return kinds.get(error["code"], CasemillError)(error["message"])


def no_whole_output(job: JobRecord) -> CasemillError | None:
    """Why the job has no whole output, or None if it has."""
    done, failed, total = job["cases"]["done"], job["cases"]["failed"], job["cases"]["total"]
    if job["state"] == "done":
        return None
    if job["error"]:
        return JobFailedError(f"job {job['id']} failed: {job['error']['message']}")
    if job["state"] == "failed":
        return JobFailedError(f"job {job['id']}: {failed:,} of {total:,} cases failed")
    progress = (
        "its file is not split yet" if total is None else f"{done:,} of {total:,} cases are done"
    )
    if job["state"] == "cancelled":
        return JobFailedError(f"job {job['id']} was cancelled; {progress}")
    return JobNotEndedError(f"job {job['id']} has not ended; {progress}")
