"""The JSON records, alike on the command line and over HTTP. Later releases may add to them."""

from typing import Any, Generic, Literal, TypeVar

from typing_extensions import TypedDict

JobState = Literal["queued", "running", "done", "failed", "cancelled"]
CaseState = Literal["pending", "done", "failed"]
#: `bad` is failed, or judged by `check` and not accepted.
CaseFilter = Literal["pending", "done", "failed", "bad"]
Item = TypeVar("Item")

ENDED_STATES = ("done", "failed", "cancelled")


class CaseCounts(TypedDict):
    """`total` is null until a worker has split a file whose format is inferred."""

    total: int | None
    done: int
    failed: int


class Timings(TypedDict):
    """Seconds. Percentiles are of done cases and within a tenth of the truth; `max` is exact.

    All are null unless each done case has a time of its own. `note` says what they leave out.
    """

    p50: float | None
    p90: float | None
    p99: float | None
    max: float | None
    slowest_case: int | None
    note: str | None


class JobError(TypedDict):
    """Why a job failed as a whole, and not in one of its cases."""

    code: str
    message: str
    line: int | None
    case: int | None


class WebhookRecord(TypedDict):
    """How telling the job's end went. `waiting` is before the end, and `failed` is given up."""

    url: str
    state: Literal["waiting", "pending", "delivered", "failed"]
    attempts: int
    last_error: str | None
    next_attempt_at: str | None
    delivered_at: str | None


class JobRecord(TypedDict):
    """`notice` says why a job is not moving, and what to do about it.

    `verdict` is set once all of a check or a judging is judged. `remarks` are what its workers
    found out. `seconds` is how long it has taken, without the time between an end and a retry.
    `verdicts` counts an eval's samples so far.
    """

    id: str
    kind: str
    problem: str
    name: str
    state: JobState
    cases: CaseCounts
    cases_per_second: float | None
    seconds_left: float | None
    timings: Timings
    time_limit: float | None
    memory_limit: float | None
    notice: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None
    seconds: float
    stage: str
    verdict: str | None
    verdicts: dict[str, int] | None
    error: JobError | None
    remarks: list[str]
    owner: str | None
    webhook: WebhookRecord | None


class CaseRecord(TypedDict):
    """`memory_mb`, `cpu_seconds` and `stderr` are set for programs, and `file` for a test.

    `problem` is set for a sample that has ended. A test's `feedback` may have a `team_message`, a
    `judge_message`, the `exchange` with an interactor, and the `difference` of a wrong output.
    Where a check keeps only a part of `expected`, it has the same part of the answer as `excerpt`.
    `verdict` and `expected` are set under a check or a judging; `accepted` only once it is final.
    `timing` says how `seconds` was taken: `alone`, `paced` or `at-most`.
    """

    case: int
    line: int
    state: CaseState
    answer: str | None
    seconds: float | None
    error: str | None
    attempts: int
    worker: str | None
    task_id: str | None
    memory_mb: float | None
    stderr: str | None
    verdict: str | None
    expected: str | None
    timing: str | None
    cpu_seconds: float | None
    score: float | None
    file: str | None
    problem: str | None
    feedback: dict[str, Any]


class EvalCaseRecord(CaseRecord):
    """A case of an eval. `result` has the fields that its line of the output gains.

    `input`, `expected` and `got` are the start of each, in its first failed test.
    """

    program: str
    result: dict[str, Any]
    input: str | None
    got: str | None


class HeldCases(TypedDict):
    job: str
    first_case: int
    last_case: int


class WorkerRecord(TypedDict):
    name: str
    slots: int
    busy: int
    work: list[HeldCases]
    cases_done: int
    problems: list[str]
    last_seen_at: str
    languages: list[str]
    sandbox: bool


class LanguageRecord(TypedDict):
    """`workers` counts the live workers in whose sandbox it works."""

    name: str
    title: str
    endings: list[str]
    workers: int


class ProblemRecord(TypedDict):
    """`kind` is `built-in`, `pack` or `plug-in`; for a published one `pack`, `tests`, `package`
    or `dataset`.

    `tests` is the number that a published problem has for `judge`.
    """

    name: str
    title: str
    kind: str
    version: str
    can_solve: bool
    families: list[str]
    published: bool
    tests: int


class SampleRecord(TypedDict):
    """A test that anyone may see. Unless it is `whole`, a text is only the start of its file."""

    file: str
    input: str
    answer: str | None
    whole: bool


class PublicationRecord(ProblemRecord):
    """The limits are null for a problem with no tests.

    `rules` has the comparison options that are set, and the names of a `checker` or `interactor`.
    `options` has only what was given to `publish`, and no default or package's limit.
    """

    time_limit: float | None
    memory_limit: float | None
    rules: dict[str, str | float | bool]
    options: dict[str, str | float | bool]
    open_tests: bool
    samples: list[SampleRecord]


class StandingRecord(TypedDict):
    """An owner's latest or best `job` on a published problem. `verdict` is null until it ends.

    It is `outdated` if the problem's tests or rules have changed since.
    """

    owner: str
    submissions: int
    job: str
    verdict: str | None
    accepted: int
    total: int
    score: float | None
    outdated: bool


STANDING_COLUMNS = ("owner", "submissions", "job", "verdict", "accepted", "total", "score")


class TokenRecord(TypedDict):
    name: str
    admin: bool
    created_at: str


class NewTokenRecord(TokenRecord):
    """With the token itself, which is shown only once."""

    token: str


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
