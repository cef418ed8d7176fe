"""casemill: per-case answers and timings for multi-case contest files.

The names in `__all__` are public. They load on first use, because every command imports this file.
"""

# Not typing's, which would be one more import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from casemill.client import Client, Job
    from casemill.errors import *  # noqa: F403 (`__all__` below chooses among them)
    from casemill.records import CaseRecord, JobRecord, ProblemRecord, WorkerRecord

__version__ = "0.1.0"

# ruff: noqa: F405
__all__ = [
    "BadInputError",
    "BadProblemError",
    "CaseRecord",
    "CasemillError",
    "Client",
    "CodeNotAllowedError",
    "ConflictError",
    "ForbiddenError",
    "IdempotencyError",
    "Job",
    "JobFailedError",
    "JobNotEndedError",
    "JobRecord",
    "NotFoundError",
    "ProblemRecord",
    "QueueFullError",
    "StorageError",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
    "UploadStalledError",
    "UsageError",
    "WaitTimeoutError",
    "WorkerRecord",
]

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = "errors" if "Error" in name else "records" if "Record" in name else "client"
        return getattr(import_module(f"{__name__}.{home}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
