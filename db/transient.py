"""Transient jobs, which are answered within their request and then removed. See db.schema."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, select

from db.attachments import Attachment
from db.database import Database
from db.expressions import is_in
from db.schema import ACTIVE, TRANSIENT, JobState, attachments, jobs, tasks


class Ending(NamedTuple):
    """A job that was given up has neither."""

    report: bytes | None = None
    error: dict[str, Any] | None = None


_STATES = select(jobs.c.id, jobs.c.key, jobs.c.state, jobs.c.error).where(
    jobs.c.id.in_(bindparam("ids", expanding=True)), TRANSIENT
)
_KEYS = bindparam("keys", expanding=True)  # type: ignore[var-annotated]
_REPORTS = (
    select(attachments.c.job, attachments.c.data)
    .where(attachments.c.job.in_(_KEYS), is_in(attachments.c.name, Attachment.REPORT))
    .order_by(attachments.c.job, attachments.c.part)
    .execution_options(binary=True)
)
# Tasks go first: once they are gone, no worker can add a report.
_REMOVALS = [
    delete(key.table).where(key.in_(_KEYS)) for key in (tasks.c.job, attachments.c.job, jobs.c.key)
]


def take(
    database: Database, ids: Collection[str], late: Collection[str], expired: Collection[str]
) -> dict[str, Ending]:
    """Remove and return those that have ended, are `late` and have not started, or `expired`."""
    with database.reading() as connection:
        rows = connection.execute(_STATES, {"ids": list(ids)}).all()
    taken = {
        job.key: job
        for job in rows
        if job.state not in ACTIVE
        or job.id in expired
        or (job.id in late and job.state == JobState.QUEUED)
    }
    reports: dict[int, bytes] = {}
    if taken:
        with database.writing() as connection:
            for key, data in connection.execute(_REPORTS, {"keys": list(taken)}):
                reports[key] = reports.get(key, b"") + data
            for statement in _REMOVALS:
                connection.execute(statement, {"keys": list(taken)})
    gone = dict.fromkeys(set(ids) - {job.id for job in rows}, Ending())
    return gone | {job.id: Ending(reports.get(key), job.error) for key, job in taken.items()}
