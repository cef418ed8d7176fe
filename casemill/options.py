"""What a user chooses when submitting a job."""

import math
from dataclasses import dataclass, field

from casemill.errors import UsageError

MOST_SECONDS = 1_000_000
MOST_MEMORY_MB = 2**30
MOST_KEY_LENGTH = 255
#: What a program under test gets for a case or a test, unless a limit is given.
PROGRAM_SECONDS = 10.0
#: Of the jobs that one request can ask for by id.
MOST_IDS = 200


@dataclass(frozen=True, slots=True)
class CheckOptions:
    """What counts as right, on top of the problem's own rules, and a check's further limits."""

    tolerance: float | None = None
    ignore_case: bool = False
    tokens: bool = False
    checker_style: str | None = None
    file_time_limit: float | None = None
    solver_time_limit: float | None = None

    def __post_init__(self) -> None:
        _check_range("the time limit for the file", self.file_time_limit, MOST_SECONDS)
        _check_range("the solver's time limit", self.solver_time_limit, MOST_SECONDS)


@dataclass(frozen=True, slots=True)
class JobOptions:
    """Limits are per case, in seconds and MB. A private job runs only on its command's workers."""

    kind: str = "solve"
    name: str | None = None
    cases_per_task: int | None = None
    time_limit: float | None = None
    memory_limit: float | None = None
    idempotency_key: str | None = None
    private: bool = False
    isolate: bool = False
    verify: bool = False
    stop_early: bool = False
    #: Of source files whose ending does not tell.
    language: str | None = None
    check: CheckOptions = field(default_factory=lambda: CheckOptions())
    webhook: str | None = None

    def __post_init__(self) -> None:
        check_limits(self.time_limit, self.memory_limit)
        _check_range("the number of cases per task", self.cases_per_task, math.inf)
        key = self.idempotency_key
        if key is not None and not (
            0 < len(key) <= MOST_KEY_LENGTH and key.isascii() and key.isprintable()
        ):
            raise UsageError(
                f"an idempotency key must be 1 to {MOST_KEY_LENGTH} printable ASCII characters"
            )


def check_limits(time_limit: float | None, memory_limit: float | None) -> None:
    _check_range("the time limit", time_limit, MOST_SECONDS)
    _check_range("the memory limit", memory_limit, MOST_MEMORY_MB)


def _check_range(what: str, value: float | None, most: float) -> None:
    if value is not None and not 0 < value <= most:
        bound = f" and at most {most:,}" if most < math.inf else ""
        raise UsageError(f"{what} must be above 0{bound}, not {value}")
