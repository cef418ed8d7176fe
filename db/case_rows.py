"""Writing cases' results."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from db import histogram
from db.cases import TIMED
from db.database import Database
from db.schema import AT_MOST, TIMINGS, cases, tasks
from db.tasks import Lease


class Details(Protocol):
    """A result's optional fields, as solvers.Detail has them. An `error` makes a case failed."""

    @property
    def error(self) -> str | None: ...
    @property
    def verdict(self) -> str | None: ...
    @property
    def expected(self) -> str | None: ...
    @property
    def memory_mb(self) -> float | None: ...
    @property
    def stderr(self) -> str | None: ...
    @property
    def cpu_seconds(self) -> float | None: ...
    @property
    def timing(self) -> str | None: ...


class TaskResult(NamedTuple):
    """The results of a task's first cases. The rest become new tasks of `rest_size` cases.

    `details` is keyed by index. `seconds` is how long the task kept its slot, if it has left it.
    `cpu_nanoseconds` is empty, or has an entry for each case. `remarks` go to the job.
    """

    lease: Lease
    lines: Sequence[int]
    nanoseconds: Sequence[int]
    answers: Sequence[str | None]
    details: Mapping[int, Details]
    rest_size: int = 1
    seconds: float | None = None
    timing: str = TIMINGS[0]
    cpu_nanoseconds: Sequence[int] = ()
    remarks: Sequence[str] = ()
    #: What each case, and a shared process's start, took of the slot's time.
    case_seconds: float | None = None
    start_up_seconds: float = 0
    #: Of a sparse task: its cases' numbers, and how far into its range it got.
    sparse_numbers: Sequence[int] | None = None
    reached: int | None = None

    @property
    def numbers(self) -> Sequence[int]:
        if self.sparse_numbers is not None:
            return self.sparse_numbers
        return range(self.lease.first_case, self.lease.first_case + len(self.answers))

    @property
    def last_case(self) -> int:
        return self.reached or self.numbers[-1]


class Summary(NamedTuple):
    """What a result adds to its job's counts. Worked out before any lock is held."""

    result: TaskResult
    failed: int
    timings: histogram.Histogram
    solve_seconds: float
    slowest_case: int | None
    slowest_nanoseconds: int | None

    @property
    def done(self) -> int:
        return len(self.result.answers) - self.failed


#: The time of a task's slowest case, for use in an UPDATE of tasks.
SLOWEST_OF_TASK: ColumnElement[int] = (
    select(func.max(cases.c.nanoseconds))
    .where(cases.c.job == tasks.c.job, cases.c.task == tasks.c.id, TIMED)
    .where(cases.c.number.between(tasks.c.first_case, tasks.c.last_case))
    .scalar_subquery()
)
_INSERT = insert(cases)
_REVISE = update(cases).where(
    cases.c.job == bindparam("of_job"), cases.c.number == bindparam("case")
)
_SMALL = 100
_TEXTS = ("error", "verdict", "expected", "memory_mb", "stderr")


def summarise(result: TaskResult) -> Summary:
    """Times that are only bounds count for nothing."""
    times, bound = result.nanoseconds, TIMINGS[AT_MOST]
    failed = {index for index, each in result.details.items() if each.error is not None}
    timed: Sequence[int] = range(len(times))
    if result.timing == bound or any(each.timing == bound for each in result.details.values()):
        timed = [index for index in timed if _timing(result, index) != bound]
    whole = not failed and len(timed) == len(times)
    done_times = sorted(times if whole else (times[i] for i in timed if i not in failed))
    slowest = None
    if timed:
        slowest = times.index(done_times[-1]) if whole else max(timed, key=times.__getitem__)
    return Summary(
        result,
        len(failed),
        histogram.count(done_times),
        sum(done_times) / 1e9,
        None if slowest is None else result.numbers[slowest],
        None if slowest is None else times[slowest],
    )


def add(database: Database, connection: Connection, job: int, results: list[TaskResult]) -> None:
    """Small plain results go in together, since a statement costs as much as a hundred rows."""
    small: list[object] = []
    detailed: list[dict[str, object]] = []
    for each in results:
        shared = {"job": job, "task": each.lease.id}
        if each.details:
            detailed += (
                {**shared, "number": number, "line": each.lines[index], **_row(each, index)}
                for index, number in enumerate(each.numbers)
            )
        elif len(each.answers) <= _SMALL and each.timing == TIMINGS[0] and not each.cpu_nanoseconds:
            small += _flat(each, {"task": [each.lease.id] * len(each.answers)})[1]
        elif each.answers:
            if timing := TIMINGS.index(each.timing):
                shared["timing"] = timing
            database.backend.insert_cases(connection, shared, *_flat(each, {}))
    if small:
        names = ["task", "number", "line", "nanoseconds", "answer"]
        database.backend.insert_cases(connection, {"job": job}, names, small)
    if detailed:
        connection.execute(_INSERT, detailed)


def revise(connection: Connection, job: int, result: TaskResult, indexes: Iterable[int]) -> None:
    """Replace the stored results at these indexes. Their tasks stay theirs."""
    first = result.lease.first_case
    if rows := [{"of_job": job, "case": first + i, **_row(result, i)} for i in indexes]:
        connection.execute(_REVISE, rows)
        of_job = update(tasks).where(tasks.c.job == job)
        connection.execute(of_job.values(slowest_nanoseconds=SLOWEST_OF_TASK))


def _flat(
    result: TaskResult, leading: dict[str, Sequence[object]]
) -> tuple[list[str], list[object]]:
    """Column names, and their values for each case in turn, with no Python step per case."""
    count = len(result.answers)
    fields: dict[str, Sequence[object]] = {
        **leading,
        "number": result.numbers,
        "line": result.lines[:count],
        "nanoseconds": result.nanoseconds,
        **({"cpu_nanoseconds": result.cpu_nanoseconds} if result.cpu_nanoseconds else {}),
        "answer": result.answers,
    }
    values: list[object] = [None] * (len(fields) * count)
    for column, field in enumerate(fields.values()):
        values[column :: len(fields)] = field
    return list(fields), values


def _row(result: TaskResult, index: int) -> dict[str, object]:
    details = result.details.get(index)
    cpu = result.cpu_nanoseconds[index] if result.cpu_nanoseconds else None
    if details and details.cpu_seconds is not None:
        cpu = round(details.cpu_seconds * 1e9)
    return {
        "nanoseconds": result.nanoseconds[index],
        "answer": result.answers[index],
        "timing": TIMINGS.index(_timing(result, index)) or None,
        "cpu_nanoseconds": cpu,
        **{name: getattr(details, name, None) for name in _TEXTS},
    }


def _timing(result: TaskResult, index: int) -> str:
    details = result.details.get(index)
    return (details and details.timing) or result.timing
