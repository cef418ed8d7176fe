"""Deleting jobs, in short transactions, and clearing what dead processes left behind."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, func, select, update
from sqlalchemy import delete as delete_from

from db import totals
from db.database import Database
from db.expressions import NOW, is_in
from db.schema import ACTIVE, VISIBLE, JobState, cases, inputs, jobs, tasks, workers

_TASKS_PER_STEP = 20_000
_CASES_PER_STEP = 100_000
_INPUT_BYTES_PER_STEP = 32 << 20


def deadline(database: Database) -> ColumnElement[float]:
    """When a process that says nothing more is taken for dead."""
    return NOW + max(2 * database.lease_seconds, 4.0)


def delete(database: Database, job: int, only_from: Sequence[JobState] = VISIBLE) -> None:
    """The job vanishes at once. If this process dies, a later `sweep` removes the rest."""
    hide = update(jobs).where(jobs.c.key == job, is_in(jobs.c.state, *only_from))
    with database.writing(durable=True) as connection:
        values = {"state": JobState.DELETING, "idempotency_key": None, "due_at": deadline(database)}
        if not connection.execute(hide.values(values)).rowcount:
            return
    while _step(database, job):
        pass


def sweep(database: Database) -> bool:
    """Do a little of the clearing that is overdue. True if there may be more."""
    overdue = jobs.c.due_at < NOW
    with database.reading() as connection:
        job = connection.scalar(select(jobs.c.key).where(overdue).limit(1))
    if job is None:
        return False
    still = update(jobs).where(jobs.c.key == job, overdue)
    with database.writing() as connection:
        # A private job's program lived in the command that died, so nobody else can finish it.
        connection.execute(
            still.where(is_in(jobs.c.state, *ACTIVE)).values(
                state=JobState.CANCELLED, finished_at=NOW, due_at=None
            )
        )
        abandoned = still.where(is_in(jobs.c.state, JobState.UPLOADING, JobState.DELETING))
        doomed = connection.execute(abandoned.values(state=JobState.DELETING)).rowcount
        connection.execute(delete_from(workers).where(workers.c.due_at < NOW))
    if doomed:
        _step(database, job)
    return True


def _step(database: Database, job: int) -> bool:
    # Tasks go first: once they are gone, no worker can add a case.
    with database.writing() as connection:
        if any(remove(connection, job) for remove in (_some_tasks, _some_cases, _some_inputs)):
            return True
        totals.take_from(connection, jobs.c.key == job)
        connection.execute(delete_from(jobs).where(jobs.c.key == job))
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
