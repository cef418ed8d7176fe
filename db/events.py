"""The ends of jobs that are yet to be told to their webhooks, and how telling them went.

db.transitions stores an event with the job's end. A worker claims it by moving `due_at` forward,
so an event whose worker dies comes due again by itself.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select, update

from db.chunks import chunked
from db.database import Database
from db.expressions import NOW, columns, is_in
from db.jobs import JobRow
from db.schema import VISIBLE, events, jobs


class JobEvent(NamedTuple):
    id: int
    job: int
    type: str
    created_at: float
    attempts: int
    due_at: float | None
    delivered_at: float | None
    last_error: str | None


_COLUMNS = columns(events, JobEvent._fields)


def due(database: Database, limit: int, but_not: Collection[str]) -> list[tuple[int, str]]:
    """The id and URL of events to try now, first tries first. `but_not` are starts of URLs."""
    query = (
        select(events.c.id, jobs.c.webhook)
        .join_from(events, jobs)
        .where(events.c.due_at <= NOW, is_in(jobs.c.state, *VISIBLE))
        .where(*(~jobs.c.webhook.startswith(start, autoescape=True) for start in but_not))
        .order_by(events.c.attempts, events.c.due_at)
        .limit(limit)
    )
    with database.reading() as connection:
        return [(event, url) for event, url in connection.execute(query)]


def claim(
    database: Database, ids: Collection[int], seconds: float
) -> list[tuple[JobEvent, JobRow]]:
    """Count a try of those that are still due, and keep them from other workers for `seconds`.

    Each comes with its job as it was when it ended, though it may have been retried since.
    """
    statement = (
        update(events)
        .where(events.c.id.in_(ids), events.c.due_at <= NOW)
        .values(attempts=events.c.attempts + 1, due_at=NOW + seconds)
        .returning(events.c.ending, *_COLUMNS)
    )
    with database.writing() as connection:
        rows = connection.execute(statement).all()
        query = select(*columns(jobs, JobRow._fields[:-1]), NOW)
        found = connection.execute(query.where(jobs.c.key.in_([row.job for row in rows])))
        by_key = {job.key: job for job in map(JobRow._make, found)}
    return [(JobEvent._make(row[1:]), by_key[row.job]._replace(**row.ending)) for row in rows]


def mark_delivered(database: Database, event: JobEvent) -> None:
    statement = update(events).where(events.c.id == event.id)
    with database.writing() as connection:
        connection.execute(statement.values(due_at=None, delivered_at=NOW))


def mark_failed(database: Database, event: JobEvent, error: str, retry_in: float | None) -> None:
    """With no `retry_in` the event is given up. A later try by another worker is left alone."""
    this_try = events.c.attempts == event.attempts, events.c.delivered_at.is_(None)
    statement = update(events).where(events.c.id == event.id, *this_try)
    due_at = None if retry_in is None else NOW + retry_in
    with database.writing() as connection:
        connection.execute(statement.values(due_at=due_at, last_error=error))


def latest(database: Database, job_keys: list[int]) -> dict[int, JobEvent]:
    """The last event of each of these jobs that has one."""
    found: dict[int, JobEvent] = {}
    for some in chunked(job_keys):
        query = select(*_COLUMNS).where(events.c.job.in_(some))
        with database.reading() as connection:
            rows = connection.execute(query.order_by(events.c.id))
            found.update((row.job, JobEvent._make(row)) for row in rows)
    return found
