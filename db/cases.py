"""Reading cases. An ended case has a row; a pending one is derived from its task."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Text, bindparam, func, select, update

from db import inputs
from db.database import Database
from db.expressions import columns, is_in
from db.schema import TaskState, cases, tasks

#: `bad` is failed, or judged and not accepted.
Filter = Literal["pending", "done", "failed", "bad"]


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


FAILED = cases.c.error.is_not(None)
_CONDITIONS: dict[Filter | None, list[ColumnElement[bool]]] = {
    None: [],
    "done": [cases.c.error.is_(None)],
    "failed": [FAILED],
    "bad": [FAILED | cases.c.verdict.is_not(None)],
}
_OF_TASK = ("attempts", "worker", "celery_id")
_ENDED = select(*((tasks if name in _OF_TASK else cases).c[name] for name in Case._fields)).join(
    tasks, tasks.c.id == cases.c.task
)
_ANSWERS = (
    select(cases.c.answer)
    .where(cases.c.job == bindparam("job"))
    .where(cases.c.number.between(bindparam("first"), bindparam("last")))
    .order_by(cases.c.number)
)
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
            numbers = select(cases.c.number).where(cases.c.job == job, cases.c.number > after)
            numbers = numbers.where(*_CONDITIONS[which]).order_by(cases.c.number).limit(limit)
            found |= {case.number: case for case in _ended(connection, job, numbers)}
    return [found[number] for number in sorted(found)[:limit]]


def slowest(
    database: Database, job: int, which: Filter | None, after: tuple[int, int] | None, limit: int
) -> list[Case]:
    """Ended cases, slowest first. `after` is the (nanoseconds, number) of the last one seen."""
    if which == "pending":
        return []
    conditions = list(_CONDITIONS[which])
    if after is not None:
        tied = (cases.c.nanoseconds == after[0]) & (cases.c.number > after[1])
        conditions.append((cases.c.nanoseconds < after[0]) | tied)
    with database.reading() as connection:
        return slowest_ended(connection, job, *conditions, limit=limit)


def slowest_ended(
    connection: Connection, job: int, *conditions: ColumnElement[bool], limit: int
) -> list[Case]:
    numbers = select(cases.c.number).where(cases.c.job == job, *conditions)
    if not conditions and limit <= _FEW_SLOWEST:
        # The n slowest cases are in the n tasks with the slowest ones, so the rest go unread.
        top = (
            select(tasks.c.first_case, tasks.c.last_case)
            .where(tasks.c.job == job, tasks.c.slowest_nanoseconds.is_not(None))
            .order_by(tasks.c.slowest_nanoseconds.desc(), tasks.c.first_case)
            .limit(limit)
        )
        best: set[tuple[int, int]] = set()
        floor = 0
        for first, last in connection.execute(top).all():
            within = cases.c.number.between(first, last), cases.c.nanoseconds >= floor
            query = _by_time(numbers.add_columns(cases.c.nanoseconds).where(*within), limit)
            best |= {(-time, number) for number, time in connection.execute(query)}
            best = set(sorted(best)[:limit])
            floor = -max(best)[0] if len(best) == limit else 0
        found = _ended(connection, job, [number for _, number in best])
    else:
        found = _ended(connection, job, _by_time(numbers, limit))
    return sorted(found, key=lambda case: (-(case.nanoseconds or 0), case.number))


def answers(database: Database, job: int, first: int, last: int) -> list[str | None]:
    """One entry per case of the range; None where a case has no answer."""
    values = {"job": job, "first": first, "last": last}
    with database.reading() as connection:
        found = list(connection.execute(_ANSWERS, values).scalars().all())
        if len(found) == last - first + 1:
            return found
        rows = connection.execute(_ANSWERS.add_columns(cases.c.number), values)
        known = {number: answer for answer, number in rows}
    return [known.get(number) for number in range(first, last + 1)]


def overrule(
    database: Database, job: int, verdicts: Mapping[int, tuple[str, str | None, str | None]]
) -> None:
    """Give done cases another (verdict, answer, expected). An answer of None keeps the old one."""
    statement = (
        update(cases)
        .where(cases.c.job == job, cases.c.number == bindparam("case"), ~FAILED)
        .values(answer=func.coalesce(bindparam("got", type_=Text), cases.c.answer))
    )
    rows = [
        {"case": number, "verdict": verdict, "got": answer, "expected": expected}
        for number, (verdict, answer, expected) in verdicts.items()
    ]
    if rows:
        with database.writing() as connection:
            connection.execute(statement, rows)


def _by_time(query: Select[*tuple[Any, ...]], limit: int) -> Select[*tuple[Any, ...]]:
    return query.order_by(cases.c.nanoseconds.desc(), cases.c.number).limit(limit)


def _ended(
    connection: Connection, job: int, numbers: Select[*tuple[Any, ...]] | list[int]
) -> list[Case]:
    chosen = numbers if isinstance(numbers, list) else numbers.correlate(None)
    query = _ENDED.where(cases.c.job == job, cases.c.number.in_(chosen))
    return list(map(Case._make, connection.execute(query)))


def _pending(connection: Connection, job: int, after: int, limit: int) -> list[Case]:
    unended = is_in(tasks.c.state, TaskState.WAITING, TaskState.PUBLISHED, TaskState.LEASED)
    query = (
        select(*columns(tasks, ("first_case", "last_case", "attempts")))
        .where(tasks.c.job == job, unended, tasks.c.last_case > after)
        .order_by(tasks.c.last_case)
        .limit(limit)
    )
    found: list[Case] = []
    for task in connection.execute(query).all():
        first = max(task.first_case, after + 1)
        last = min(task.last_case, first + limit - len(found) - 1)
        lines = inputs.lines(connection, job, first, last)
        found += (Case(number, line, task.attempts) for number, line in enumerate(lines, first))
        if len(found) >= limit:
            break
    return found
