"""Who is alive, and who did what."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Integer, bindparam, cast, delete, func, insert, select, update

from db.database import Database
from db.expressions import NOW, columns, is_in
from db.schema import TaskState, tasks, workers


class Worker(NamedTuple):
    """`id` tells workers of one name apart."""

    name: str
    slots: int
    cases_done: int
    problems: list[str]
    serves: Collection[str]
    work: list[dict[str, Any]]
    id: str = ""
    languages: Sequence[str] = ()
    sandbox: bool = False
    trouble: str | None = None
    last_seen_at: float = 0.0


class Activity(NamedTuple):
    worker: str
    period: int
    cases: int


_BEAT = {"last_seen_at": NOW, "due_at": NOW + bindparam("lease")}
_REPORT = update(workers).where(workers.c.id == bindparam("known")).values(_BEAT)
_JOIN = insert(workers).values(_BEAT)
_ALIVE = (
    select(*columns(workers, Worker._fields))
    .where(workers.c.due_at >= NOW)
    .order_by(workers.c.name, workers.c.id)
)


def report(database: Database, worker: Worker) -> None:
    """Record a heartbeat. The worker counts as alive for one lease from now."""
    values = {name: value for name, value in worker._asdict().items() if name not in _BEAT}
    values |= {"id": worker.id or worker.name, "lease": database.lease_seconds}
    with database.writing() as connection:
        if not connection.execute(_REPORT, {**values, "known": values["id"]}).rowcount:
            connection.execute(delete(workers).where(workers.c.due_at < NOW))
            connection.execute(_JOIN, values)


def leave(database: Database, worker_id: str) -> None:
    with database.writing() as connection:
        connection.execute(delete(workers).where(workers.c.id == worker_id))


def alive(database: Database) -> list[Worker]:
    with database.reading() as connection:
        rows = connection.execute(_ALIVE).all()
    # A command's own worker may serve thousands of jobs, and each of them is looked up.
    return [Worker._make(row)._replace(serves=frozenset(row.serves)) for row in rows]


def activity(database: Database, job: int, start: float, seconds: float) -> list[Activity]:
    """How many of the job's cases each worker ended in each period of `seconds` from `start`."""
    periods = (tasks.c.ended_at - start) / seconds
    # SQLite may lack floor(), and PostgreSQL's cast rounds.
    whole = periods if database.is_sqlite else func.floor(periods)
    ended = (
        select(
            tasks.c.worker,
            cast(whole, Integer).label("period"),
            (tasks.c.last_case - tasks.c.first_case + 1 - tasks.c.retried).label("cases"),
        )
        .where(tasks.c.job == job, is_in(tasks.c.state, TaskState.ENDED))
        .subquery()
    )
    groups = ended.c.worker, ended.c.period
    query = select(*groups, func.sum(ended.c.cases)).group_by(*groups).order_by(*groups)
    with database.reading() as connection:
        return list(map(Activity._make, connection.execute(query)))
