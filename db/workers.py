"""Who is alive, and who did what."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Integer, cast, delete, func, insert, select, update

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


def report(database: Database, worker: Worker) -> None:
    """Record a heartbeat. The worker counts as alive for one lease from now."""
    values = {**worker._asdict(), "last_seen_at": NOW, "due_at": NOW + database.lease_seconds}
    values["id"] = worker.id or worker.name
    with database.writing() as connection:
        known = update(workers).where(workers.c.id == values["id"])
        if not connection.execute(known.values(values)).rowcount:
            connection.execute(delete(workers).where(workers.c.due_at < NOW))
            connection.execute(insert(workers).values(values))


def leave(database: Database, worker_id: str) -> None:
    with database.writing() as connection:
        connection.execute(delete(workers).where(workers.c.id == worker_id))


def alive(database: Database) -> list[Worker]:
    query = select(*columns(workers, Worker._fields)).where(workers.c.due_at >= NOW)
    with database.reading() as connection:
        rows = connection.execute(query.order_by(workers.c.name, workers.c.id)).all()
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
