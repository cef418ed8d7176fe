"""Reading cases. An ended case has a row; a pending one is derived from its task."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import JSON, Connection, Select, bindparam, func, select

from db import inputs
from db.database import Database
from db.expressions import columns, is_in
from db.schema import AT_MOST, Stage, TaskState, cases, jobs, tasks

#: `bad` is failed, or judged and not accepted.
Filter = Literal["pending", "done", "failed", "bad"]
Query = Select[*tuple[Any, ...]]


class Case(NamedTuple):
    """`nanoseconds` is None while the case is pending."""

    number: int
    line: int
    attempts: int
    worker: str | None = None
    celery_id: str | None = None
    nanoseconds: int | None = None
    answer: str | None = None
    error: str | None = None
    verdict: str | None = None
    expected: str | None = None
    memory_mb: float | None = None
    stderr: str | None = None
    #: An index into `schema.TIMINGS`; None stands for 0.
    timing: int | None = None
    cpu_nanoseconds: int | None = None


FAILED = cases.c.error.is_not(None)
BAD = FAILED | cases.c.verdict.is_not(None)
#: Cases whose time is their own. A bound says nothing about which is slow.
TIMED = cases.c.timing.is_distinct_from(AT_MOST)
_OF_TASK = ("attempts", "worker", "celery_id")
_OWN = ("number", "line", "task", *Case._fields[2 + len(_OF_TASK) :])
_IN_RANGE = (
    select(cases.c.number, cases.c.answer)
    .where(cases.c.job == bindparam("job"))
    .where(cases.c.number.between(bindparam("first"), bindparam("last")))
    .order_by(cases.c.number)
)
# As one JSON array, which is many times quicker than a row for each. Both databases feed an
# aggregate in the order of its subquery.
_ORDERED = _IN_RANGE.subquery().c.answer
_SQLITE_ANSWERS = select(func.json_group_array(_ORDERED, type_=JSON))
_POSTGRES_ANSWERS = select(func.json_agg(_ORDERED, type_=JSON))
_FEW_SLOWEST = 200


def in_order(
    database: Database, job: int, which: Filter | None, after: int, limit: int
) -> list[Case]:
    found: dict[int, Case] = {}
    with database.reading() as connection:
        # Pending ones first, so that a case which ends in between is seen twice, not never.
        if which in (None, "pending"):
            found |= {case.number: case for case in _pending(connection, job, after, limit)}
        if which != "pending":
            query = _rows(job, which).where(cases.c.number > after).order_by(cases.c.number)
            found |= {case.number: case for case in _ended(connection, query.limit(limit))}
    return [found[number] for number in sorted(found)[:limit]]


def slowest(
    database: Database, job: int, which: Filter | None, after: tuple[int, int] | None, limit: int
) -> list[Case]:
    """Ended cases, slowest first. `after` is the (nanoseconds, number) of the last one seen."""
    if which == "pending":
        return []
    with database.reading() as connection:
        if which is None and after is None and limit <= _FEW_SLOWEST:
            return few_slowest(connection, job, limit)
        query = _rows(job, which).where(TIMED)
        if after is not None:
            tied = (cases.c.nanoseconds == after[0]) & (cases.c.number > after[1])
            query = query.where((cases.c.nanoseconds < after[0]) | tied)
        return _ended(connection, _by_time(query, limit))


def few_slowest(connection: Connection, job: int, limit: int) -> list[Case]:
    """The n slowest cases are in the n tasks with the slowest ones, so the rest go unread."""
    top = (
        select(tasks.c.first_case, tasks.c.last_case)
        .where(tasks.c.job == job, tasks.c.slowest_nanoseconds.is_not(None))
        .order_by(tasks.c.slowest_nanoseconds.desc(), tasks.c.first_case)
        .limit(limit)
    )
    best: set[tuple[int, int]] = set()
    floor = 0
    for first, last in connection.execute(top).all():
        times = (
            select(cases.c.number, cases.c.nanoseconds)
            .where(
                cases.c.job == job,
                cases.c.number.between(first, last),
                cases.c.nanoseconds >= floor,
            )
            .where(TIMED)
        )
        best |= {(-time, number) for number, time in connection.execute(_by_time(times, limit))}
        best = set(sorted(best)[:limit])
        floor = -max(best)[0] if len(best) == limit else 0
    chosen = _rows(job, None).where(cases.c.number.in_([number for _, number in best]))
    return _ended(connection, _by_time(chosen, limit))


def among_bad(query: Query) -> Query:
    """With no statistics, SQLite would prefer the primary key, and read the whole job."""
    return query.where(BAD).with_hint(cases, "INDEXED BY cases_bad", "sqlite")


def answers(database: Database, job: int, first: int, last: int) -> list[str | None]:
    """One entry per case of the range; None where a case has no answer."""
    values = {"job": job, "first": first, "last": last}
    with database.reading() as connection:
        query = _SQLITE_ANSWERS if database.is_sqlite else _POSTGRES_ANSWERS
        found: list[str | None] = connection.scalar(query, values) or []
        if len(found) == last - first + 1:
            return found
        known = {row.number: row.answer for row in connection.execute(_IN_RANGE, values)}
    return [known.get(number) for number in range(first, last + 1)]


def of_range(database: Database, job: int, first: int, last: int) -> list[Case]:
    """The ended cases in this range, without their tasks' fields."""
    query = _rows(job, None).where(cases.c.number.between(first, last)).order_by(cases.c.number)
    with database.reading() as connection:
        rows = connection.execute(query).all()
    return [Case(number, line, 0, None, None, *rest) for number, line, _, *rest in rows]


def ended_numbers(database: Database, job: int, first: int, last: int) -> list[int]:
    with database.reading() as connection:
        return _ended_numbers(connection, job, first, last)


def _ended_numbers(connection: Connection, job: int, first: int, last: int) -> list[int]:
    query = _IN_RANGE.with_only_columns(cases.c.number)
    return list(connection.scalars(query, {"job": job, "first": first, "last": last}))


def _rows(job: int, which: Filter | None) -> Query:
    query = select(*columns(cases, _OWN)).where(cases.c.job == job)
    if which == "done":
        return query.where(~FAILED)
    if which == "failed":
        return among_bad(query).where(FAILED)
    return among_bad(query) if which == "bad" else query


def _by_time(query: Query, limit: int) -> Query:
    return query.order_by(cases.c.nanoseconds.desc(), cases.c.number).limit(limit)


def _ended(connection: Connection, query: Query) -> list[Case]:
    """Two queries, since a join's plan would hang on statistics that a new job does not have."""
    rows = connection.execute(query).all()
    wanted = tasks.c.id.in_({row.task for row in rows})
    found = connection.execute(select(tasks.c.id, *columns(tasks, _OF_TASK)).where(wanted))
    of_task = {task: fields for task, *fields in found}
    return [
        Case._make((number, line, *of_task[task], *rest))
        for number, line, task, *rest in rows
        if task in of_task
    ]


def _pending(connection: Connection, job: int, after: int, limit: int) -> list[Case]:
    found: list[Case] = []
    for start, stop, attempts, sparse in _open_ranges(connection, job, after, limit):
        first = max(start, after + 1)
        last = stop if sparse else min(stop, first + limit - len(found) - 1)
        ended = set(_ended_numbers(connection, job, first, last) if sparse else ())
        lines = enumerate(inputs.lines(connection, job, first, last), first)
        found += (Case(number, line, attempts) for number, line in lines if number not in ended)
        if len(found) >= limit:
            break
    return found[:limit]


def _open_ranges(
    connection: Connection, job: int, after: int, limit: int
) -> list[tuple[int, int, int, bool]]:
    """(first case, last case, attempts, whether it is sparse) for the cases that have not ended."""
    counts = select(jobs.c.stage, jobs.c.total, jobs.c.done + jobs.c.failed).where(
        jobs.c.key == job
    )
    stage, total, ended = connection.execute(counts).first() or (Stage.CASES, 0, 0)
    if stage != Stage.CASES:
        # No case has a task yet, or one stage stores all of them at once.
        some = inputs.ranges(connection, job, after, limit) if ended < total else []
        return [(first, last, 0, False) for first, last in some]
    unended = is_in(tasks.c.state, TaskState.WAITING, TaskState.PUBLISHED, TaskState.LEASED)
    query = (
        select(tasks.c.first_case, tasks.c.last_case, tasks.c.attempts, tasks.c.sparse)
        .where(tasks.c.job == job, unended, tasks.c.last_case > after)
        .order_by(tasks.c.last_case)
        .limit(limit)
    )
    return [(a, b, attempts, sparse) for a, b, attempts, sparse in connection.execute(query)]
