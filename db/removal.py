"""Deleting jobs, in short transactions, and clearing what dead processes left behind."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, func, select, tuple_
from sqlalchemy import delete as delete_from

from db import bundles, totals, transitions
from db.database import Database
from db.errors import DiskFullError
from db.expressions import NOW, columns
from db.schema import (
    JobState,
    attachments,
    case_blocks,
    cases,
    events,
    inputs,
    jobs,
    tasks,
    workers,
)

Value = TypeVar("Value")

# A step deletes about this much. Its changes pass through a log, so on a full disk it is less.
_STEP_BYTES = 16 << 20
_LEAST_STEP_BYTES = 4 << 10
_ROW_BYTES = 150
# Each table with a job's rows, its order, and the bytes of a row where they may be many. A large
# text in a case's row is on pages of its own, which are freed without being written.
_PARTS = (
    (tasks, ("state", "last_case", "id"), None),
    (case_blocks, ("last_case",), func.length(case_blocks.c.lines) * 4),
    (cases, ("number",), None),
    (inputs, ("first_case",), func.length(inputs.c.data)),
    (attachments, ("name", "part"), func.length(attachments.c.data)),
)


def grace_seconds(database: Database) -> float:
    """After how long a process that says nothing more is taken for dead."""
    return max(2 * database.lease_seconds, 4.0)


def deadline(database: Database) -> ColumnElement[float]:
    return NOW + grace_seconds(database)


def delete(
    database: Database,
    job: int,
    how: transitions.Transition = transitions.DELETE,
    *conditions: ColumnElement[bool],
) -> bool:
    """The job vanishes at once, or this returns False.

    If this process dies, a later `sweep` removes the rest.
    """

    def hide(_step_bytes: int) -> bool:
        with database.writing(durable=True) as connection:
            values = {"idempotency_key": None, "due_at": deadline(database)}
            return transitions.apply(connection, job, how, *conditions, **values)

    if hidden := _Steps(database).take(hide):
        _remove(database, job)
    return hidden


def finish_deletions(database: Database) -> None:
    with database.reading() as connection:
        hidden = connection.scalars(select(jobs.c.key).where(jobs.c.state == JobState.DELETING))
        left = hidden.all()
    for job in left:
        _remove(database, job)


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
        # Of ended jobs, only a transient one can be overdue.
        transitions.apply(connection, job, transitions.DELETE, overdue)
        doomed = transitions.apply(connection, job, transitions.ABANDON, overdue)
        connection.execute(delete_from(workers).where(workers.c.due_at < NOW))
    if doomed:
        _Steps(database).take(partial(_step, database, job))
    return True


class _Steps:
    """Transactions that get smaller until they fit the room on the disk."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._bytes = _STEP_BYTES

    def take(self, step: Callable[[int], Value]) -> Value:
        while True:
            try:
                result = step(self._bytes)
            except DiskFullError as error:
                if self._bytes <= _LEAST_STEP_BYTES:
                    raise DiskFullError(
                        f"the disk that holds {self._database.backend.place} is too full even to "
                        "delete a job. Remove a few megabytes of other files, and try again"
                    ) from error
                self._bytes //= 4
                self._database.make_room()
                continue
            if self._bytes < _STEP_BYTES:
                # What this step has freed gives the next one more room.
                self._database.release_space()
                self._bytes *= 2
            return result


def _remove(database: Database, job: int) -> None:
    steps = _Steps(database)
    while steps.take(partial(_step, database, job)):
        pass


def _step(database: Database, job: int, step_bytes: int) -> bool:
    """True if there is more to remove."""
    # Tasks go first: once they are gone, no worker can add a case.
    with database.writing() as connection:
        if any(_delete_some(connection, job, step_bytes, *part) for part in _PARTS):
            return True
        connection.execute(delete_from(events).where(events.c.job == job))
        digests = bundles.detach(connection, job)
        totals.take_from(connection, jobs.c.key == job)
        connection.execute(delete_from(jobs).where(jobs.c.key == job))
    bundles.remove_unused(database, digests)
    database.release_space()
    return False


def _delete_some(
    connection: Connection,
    job: int,
    step_bytes: int,
    table: Table,
    key: tuple[str, ...],
    size: ColumnElement[int] | None,
) -> bool:
    """Delete the job's first rows of a table, in the order of `key`. False if it has none."""
    of_job, order = table.c.job == job, columns(table, key)
    first_rows = select(*order).where(of_job).order_by(*order)
    count = max(1, step_bytes // _ROW_BYTES)
    if size is not None:
        room = step_bytes
        with connection.execute(first_rows.with_only_columns(size).limit(count)) as sizes:
            for count, (length,) in enumerate(sizes, 1):  # noqa: B007 (the count is the result)
                if (room := room - length - _ROW_BYTES) <= 0:
                    break
    # A range and no join: for a job that its statistics lack, PostgreSQL would join row by row.
    last = connection.execute(first_rows.offset(count - 1).limit(1)).first()
    some = [of_job] if last is None else [of_job, tuple_(*order) <= tuple(last)]
    return bool(connection.execute(delete_from(table).where(*some)).rowcount or last)
