"""Removing jobs that ended long ago."""

from sqlalchemy import ColumnElement, exists, select

from db import removal, transitions
from db.database import Database
from db.expressions import NOW, ONE, is_in
from db.schema import ENDED, events, jobs


def remove_oldest(database: Database, keep_seconds: float) -> str | None:
    """Remove one job that ended more than `keep_seconds` ago. Returns its id, or None."""
    expired = _expired(keep_seconds)
    query = select(jobs.c.key, jobs.c.id).where(*expired).order_by(jobs.c.finished_at).limit(ONE)
    while True:
        with database.reading() as connection:
            job = connection.execute(query).first()
        if job is None:
            return None
        # Judged again with the change, since someone may have retried the job meanwhile.
        if removal.delete(database, job.key, transitions.DELETE, *expired):
            return str(job.id)


def _expired(keep_seconds: float) -> list[ColumnElement[bool]]:
    """A job stays while its webhook is still being tried."""
    untold = exists().where(events.c.job == jobs.c.key, events.c.due_at.is_not(None))
    return [jobs.c.finished_at < NOW - keep_seconds, is_in(jobs.c.state, *ENDED), ~untold]
