"""Deleting jobs, in short transactions, and clearing what dead processes left behind."""

from sqlalchemy import ColumnElement, Connection, func, select, tuple_
from sqlalchemy import delete as delete_from

from db import bundles, totals, transitions
from db.attachments import PART_BYTES
from db.database import Database
from db.expressions import NOW
from db.schema import attachments, cases, events, inputs, jobs, tasks, workers

_TASKS_PER_STEP = 20_000
_CASES_PER_STEP = 100_000
_INPUT_BYTES_PER_STEP = 32 << 20


def deadline(database: Database) -> ColumnElement[float]:
    """When a process that says nothing more is taken for dead."""
    return NOW + max(2 * database.lease_seconds, 4.0)


def delete(
    database: Database,
    job: int,
    how: transitions.Transition = transitions.DELETE,
    *conditions: ColumnElement[bool],
) -> bool:
    """The job vanishes at once, or this returns False.

    If this process dies, a later `sweep` removes the rest.
    """
    with database.writing(durable=True) as connection:
        if not transitions.apply(
            connection, job, how, *conditions, idempotency_key=None, due_at=deadline(database)
        ):
            return False
    while _step(database, job):
        pass
    return True


def sweep(database: Database) -> bool:
    """Do a little of the clearing that is overdue. True if there may be more."""
    overdue = jobs.c.due_at < NOW
    with database.reading() as connection:
        job = connection.scalar(select(jobs.c.key).where(overdue).limit(1))
    if job is None:
        return bundles.sweep(database)
    with database.writing() as connection:
        # A private job's program lived in the command that died, so nobody else can finish it.
        transitions.apply(connection, job, transitions.CANCEL, overdue)
        doomed = transitions.apply(connection, job, transitions.ABANDON, overdue)
        connection.execute(delete_from(workers).where(workers.c.due_at < NOW))
    if doomed:
        _step(database, job)
    return True


def _step(database: Database, job: int) -> bool:
    # Tasks go first: once they are gone, no worker can add a case.
    with database.writing() as connection:
        parts = _some_tasks, _some_cases, _some_inputs, _some_attachments
        if any(remove(connection, job) for remove in parts):
            return True
        connection.execute(delete_from(events).where(events.c.job == job))
        digests = bundles.detach(connection, job)
        totals.take_from(connection, jobs.c.key == job)
        connection.execute(delete_from(jobs).where(jobs.c.key == job))
    bundles.remove_unused(database, digests)
    database.release_space()
    return False


def _some_tasks(connection: Connection, job: int) -> int:
    some = select(tasks.c.id).where(tasks.c.job == job).limit(_TASKS_PER_STEP)
    return connection.execute(delete_from(tasks).where(tasks.c.id.in_(some))).rowcount


def _some_cases(connection: Connection, job: int) -> int:
    first = connection.scalar(select(func.min(cases.c.number)).where(cases.c.job == job)) or 0
    some = cases.c.job == job, cases.c.number < first + _CASES_PER_STEP
    return connection.execute(delete_from(cases).where(*some)).rowcount


def _some_inputs(connection: Connection, job: int) -> int:
    sizes = select(inputs.c.first_case, func.length(inputs.c.data)).where(inputs.c.job == job)
    last, total = 0, 0
    for first, size in connection.execute(
        sizes.order_by(inputs.c.first_case).limit(_TASKS_PER_STEP)
    ).all():
        if total < _INPUT_BYTES_PER_STEP:
            last, total = first, total + size
    some = inputs.c.job == job, inputs.c.first_case <= last
    return connection.execute(delete_from(inputs).where(*some)).rowcount


def _some_attachments(connection: Connection, job: int) -> int:
    key = attachments.c.name, attachments.c.part
    some = select(*key).where(attachments.c.job == job).limit(_INPUT_BYTES_PER_STEP // PART_BYTES)
    which = attachments.c.job == job, tuple_(*key).in_(some)
    return connection.execute(delete_from(attachments).where(*which)).rowcount
