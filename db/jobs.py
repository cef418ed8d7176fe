"""Finding jobs, and the changes of state that users ask for."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, delete, func, select, update

from db import removal
from db.cases import FAILED, among_bad, few_slowest
from db.database import Database
from db.expressions import NOW, columns, is_in
from db.histogram import Histogram
from db.schema import ACTIVE, ENDED, VISIBLE, JobState, cases, jobs, tasks
from db.tasks import add_tasks, taking_back


class Job(NamedTuple):
    key: int
    id: str
    kind: str
    name: str
    problem: str
    version: str
    description: dict[str, str]
    queue: str | None
    state: str
    time_limit: float | None
    memory_limit: float | None
    fingerprint: str | None
    total: int
    done: int
    failed: int
    slowest_case: int | None
    slowest_nanoseconds: int | None
    timings: Histogram
    marks: list[list[float]]
    created_at: float
    started_at: float | None
    finished_at: float | None
    #: The database's clock when the row was read.
    now: float


class Backlog(NamedTuple):
    jobs: int
    cases: int
    oldest_seconds: float


_VISIBLE = select(*columns(jobs, Job._fields[:-1]), NOW).where(is_in(jobs.c.state, *VISIBLE))
_RETRIES_PER_STEP = 10_000


def starting_with(database: Database, prefix: str, limit: int = 5) -> list[Job]:
    # A range instead of LIKE: it uses the index, and no character of the prefix is special.
    in_range = jobs.c.id >= prefix, jobs.c.id <= prefix + "f" * 32
    found = _fetch(database, _VISIBLE.where(*in_range).order_by(jobs.c.id).limit(limit))
    return [job for job in found if job.id.startswith(prefix)]


def with_ids(database: Database, ids: Collection[str]) -> list[Job]:
    return _fetch(database, _VISIBLE.where(jobs.c.id.in_(ids)))


def with_idempotency_key(database: Database, key: str) -> Job | None:
    return next(iter(_fetch(database, _VISIBLE.where(jobs.c.idempotency_key == key))), None)


def newest(database: Database, state: str | None, before: int | None, limit: int) -> list[Job]:
    query = _VISIBLE.order_by(jobs.c.key.desc()).limit(limit)
    if state is not None:
        query = query.where(jobs.c.state == state)
    if before is not None:
        query = query.where(jobs.c.key < before)
    return _fetch(database, query)


def backlog(database: Database) -> Backlog:
    """The jobs that have not ended, their cases that have not, and the longest wait."""
    query = select(
        func.count(),
        func.sum(jobs.c.total - jobs.c.done - jobs.c.failed),
        NOW - func.min(jobs.c.queued_at),
    ).where(is_in(jobs.c.state, *ACTIVE))
    with database.reading() as connection:
        count, pending, age = connection.execute(query).one()
    return Backlog(count, int(pending or 0), max(0.0, age or 0.0))


def cancel(database: Database, job: int) -> None:
    """An ended job stays as it is."""
    with database.writing(durable=True) as connection:
        _change(connection, job, ACTIVE, state=JobState.CANCELLED, finished_at=NOW, due_at=None)


def keep_private_alive(database: Database, ids: Collection[str]) -> None:
    ours = jobs.c.id.in_(ids), jobs.c.queue.is_(None), is_in(jobs.c.state, *ACTIVE)
    with database.writing() as connection:
        connection.execute(update(jobs).where(*ours).values(due_at=removal.deadline(database)))


def change_solver(
    database: Database, job: int, version: str, queue: str, description: Mapping[str, str]
) -> None:
    with database.writing(durable=True) as connection:
        _change(connection, job, VISIBLE, version=version, queue=queue, description=description)


def retry(
    database: Database, job: int, time_limit: float | None, memory_limit: float | None
) -> None:
    """Queue every case that has no answer, each failed one alone. None keeps a limit as it is."""
    limits = {"time_limit": time_limit, "memory_limit": memory_limit}
    with database.writing(durable=True) as connection:
        locked = _VISIBLE.where(jobs.c.key == job).with_for_update(key_share=True)
        row = connection.execute(locked).first()
        if row is None or row.state == JobState.DONE:
            return
        values: dict[str, object] = {k: v for k, v in limits.items() if v is not None}
        if row.failed:
            _requeue_failed(connection, job)
            slowest = next(iter(few_slowest(connection, job, 1)), None)
            values["slowest_case"] = slowest and slowest.number
            values["slowest_nanoseconds"] = slowest and slowest.nanoseconds
        if row.done == row.total:
            values["state"] = JobState.DONE
        elif row.state in ENDED:
            values.update(state=JobState.QUEUED, queued_at=NOW, finished_at=None, marks=[])
            # Workers threw away the messages of a cancelled job.
            connection.execute(taking_back(tasks.c.job == job))
        _change(connection, job, VISIBLE, failed=0, **values)


def _requeue_failed(connection: Connection, job: int) -> None:
    attempts = select(tasks.c.attempts).where(tasks.c.id == cases.c.task).scalar_subquery()
    some = (
        among_bad(select(cases.c.number, attempts.label("attempts"), cases.c.task))
        .where(cases.c.job == job, FAILED)
        .order_by(cases.c.number)
        .limit(_RETRIES_PER_STEP)
    )
    slowest_left: ColumnElement[int] = (
        select(func.max(cases.c.nanoseconds))
        .where(cases.c.job == job, cases.c.task == tasks.c.id)
        .where(cases.c.number.between(tasks.c.first_case, tasks.c.last_case))
        .scalar_subquery()
    )
    while rows := connection.execute(some).all():
        add_tasks(connection, job, [(row.number, row.number, row.attempts) for row in rows])
        these = cases.c.number.in_([row.number for row in rows])
        connection.execute(delete(cases).where(cases.c.job == job, these))
        emptied = update(tasks).where(tasks.c.id.in_({row.task for row in rows}))
        connection.execute(emptied.values(slowest_nanoseconds=slowest_left))


def _change(connection: Connection, job: int, states: tuple[str, ...], **values: object) -> None:
    which = jobs.c.key == job, is_in(jobs.c.state, *states)
    connection.execute(update(jobs).where(*which).values(values))


def _fetch(database: Database, query: Select[*tuple[object, ...]]) -> list[Job]:
    with database.reading() as connection:
        return list(map(Job._make, connection.execute(query)))
