"""Writing cases' results, as rows and as blocks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, cast

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from db import histogram
from db.case_blocks import LEAST_CASES, MOST_ANSWER_BYTES, MOST_CASES, packed
from db.cases import TIMED
from db.database import Database
from db.schema import AT_MOST, TIMINGS, case_blocks, cases, tasks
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
    @property
    def score(self) -> float | None: ...
    @property
    def feedback(self) -> Mapping[str, Any] | None: ...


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


class TaskCounts(NamedTuple):
    """What a result adds to its job's counts. Worked out before any lock is held."""

    result: TaskResult
    failed: int
    refusals: Counter[str]
    timings: histogram.Histogram
    solve_seconds: float
    slowest_case: int | None
    slowest_nanoseconds: int | None

    @property
    def done(self) -> int:
        return len(self.result.answers) - self.failed


#: The time of a task's slowest case that has a row, for an UPDATE of tasks. A block has its own.
SLOWEST_ROW: ColumnElement[int] = (
    select(func.max(cases.c.nanoseconds))
    .where(cases.c.job == tasks.c.job, cases.c.task == tasks.c.id, TIMED)
    .where(cases.c.number.between(tasks.c.first_case, tasks.c.last_case))
    .scalar_subquery()
)
_ROWS_PER_STATEMENT = 5000
_INSERT = insert(cases)
_REVISE = update(cases).where(
    cases.c.job == bindparam("of_job"), cases.c.number == bindparam("case")
)
_INSERT_BLOCK = insert(case_blocks)
_PLAIN = ("task", "number", "line", "nanoseconds", "answer")
_DETAILS = ("error", "verdict", "expected", "memory_mb", "stderr", "score", "feedback")


def counts_of(result: TaskResult) -> TaskCounts:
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
    return TaskCounts(
        result,
        len(failed),
        Counter(v for i, each in result.details.items() if (v := each.verdict) and i not in failed),
        histogram.count(done_times),
        sum(done_times) / 1e9,
        None if slowest is None else result.numbers[slowest],
        None if slowest is None else times[slowest],
    )


def add(database: Database, connection: Connection, job: int, results: list[TaskResult]) -> None:
    """All results share their statements, since one costs as much as a hundred rows."""
    blocks: list[dict[str, object]] = []
    plain: list[object] = []
    detailed: list[dict[str, object]] = []
    for result in results:
        shared = {"job": job, "task": result.lease.id}
        numbers, is_plain = (
            result.numbers,
            result.timing == TIMINGS[0] and not result.cpu_nanoseconds,
        )
        for span, block in _spans(result):
            if block:
                blocks.append(shared | block)
            elif is_plain and span[0] not in result.details:
                plain += _flat(result, span)
            else:
                detailed += (
                    {**shared, "number": numbers[i], "line": result.lines[i], **_row(result, i)}
                    for i in span
                )
            if len(detailed) >= _ROWS_PER_STATEMENT:
                connection.execute(_INSERT, detailed)
                detailed = []
    if blocks:
        connection.execute(_INSERT_BLOCK, blocks)
    if plain:
        database.backend.insert_cases(connection, {"job": job}, _PLAIN, plain)
    if detailed:
        connection.execute(_INSERT, detailed)


def revise(connection: Connection, job: int, result: TaskResult, indexes: Sequence[int]) -> None:
    """Replace the stored results at these indexes. Their tasks stay theirs.

    Only tests are revised, and those have details, so each has a row of its own.
    """
    rows = [{"of_job": job, "case": result.numbers[i], **_row(result, i)} for i in indexes]
    connection.execute(_REVISE, rows)
    connection.execute(
        update(tasks).where(tasks.c.job == job).values(slowest_nanoseconds=SLOWEST_ROW)
    )


def _spans(result: TaskResult) -> Iterator[tuple[range, dict[str, object] | None]]:
    """Each case with details alone, and the stretches between, each with its block or None."""
    start, count = 0, len(result.answers)
    for stop in [*sorted(result.details), count]:
        for at in range(start, stop, MOST_CASES):
            span = range(at, min(at + MOST_CASES, stop))
            yield span, _block(result, span)
        if stop < count:
            yield range(stop, stop + 1), None
        start = stop + 1


def _block(result: TaskResult, span: range) -> dict[str, object] | None:
    if len(span) < LEAST_CASES or result.sparse_numbers is not None:
        return None
    part = slice(span.start, span.stop)
    answers = cast("Sequence[str]", result.answers[part])
    if sum(map(len, answers)) > MOST_ANSWER_BYTES * len(span):
        return None
    timing, times = TIMINGS.index(result.timing), result.nanoseconds[part]
    return {
        "first_case": result.numbers[span.start],
        "last_case": result.numbers[span[-1]],
        "timing": timing or None,
        "slowest_nanoseconds": None if timing == AT_MOST else max(times),
        "nanoseconds": packed(times),
        "cpu_nanoseconds": packed(result.cpu_nanoseconds[part]),
        "lines": packed(result.lines[part]),
        "answers": "\0".join(answers).encode(),
    }


def _flat(result: TaskResult, span: range) -> list[object]:
    """The `_PLAIN` columns of each case in turn, with no Python step per case."""
    values: list[object] = [result.lease.id] * (len(_PLAIN) * len(span))
    fields = result.numbers, result.lines, result.nanoseconds, result.answers
    for column, field in enumerate(fields, 1):
        values[column :: len(_PLAIN)] = field[span.start : span.stop]
    return values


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
        **{name: getattr(details, name, None) for name in _DETAILS},
    }


def _timing(result: TaskResult, index: int) -> str:
    details = result.details.get(index)
    return (details and details.timing) or result.timing
