"""A task's way from waiting to leased, and back. db.publishing and db.results take a step each.

    waiting -> published -> leased -> ended

Each step is one conditional UPDATE. A transaction that locks both locks the task before its job.
"""

import secrets
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Update,
    bindparam,
    case,
    delete,
    exists,
    insert,
    select,
    true,
    update,
)

from db import inputs, transitions
from db.database import Database
from db.expressions import NOW, ONE, columns, is_in
from db.inputs import StoredBatch
from db.schema import ACTIVE, JobState, Stage, TaskState, jobs, tasks


class Lease(NamedTuple):
    """Only the holder of `claim` can end the task."""

    id: int
    claim: str
    job: int
    first_case: int
    last_case: int
    attempts: int
    strikes: int
    expiries: int
    stage: str = Stage.CASES
    sparse: bool = False

    @property
    def size(self) -> int:
        return self.last_case - self.first_case + 1


class JobInfo(NamedTuple):
    """What a task needs to know of its job."""

    id: str
    kind: str
    name: str
    state: str
    stages: str
    fixed_tasks: bool
    total: int
    problem: str
    version: str
    time_limit: float | None
    memory_limit: float | None


class ClaimedTask(NamedTuple):
    """A claimed task. Only one of the cases stage has an `input`."""

    lease: Lease
    job: JobInfo
    spec: dict[str, Any]
    input: StoredBatch | None


_BACK_TO_WAITING = {"state": TaskState.WAITING, "claim": None, "due_at": None}
DEADLINE = NOW + bindparam("lease")
# A subquery and not a join, which stale statistics could turn into a walk over the job's tasks.
_JOB_IS_ACTIVE = is_in(
    select(jobs.c.state).where(jobs.c.key == tasks.c.job).scalar_subquery(), *ACTIVE
)
_HELD = (tasks.c.id == bindparam("held_id")) & (tasks.c.claim == bindparam("held_claim"))
_LOCK_HELD = select(tasks.c.id).where(_HELD).with_for_update()
_ADD = insert(tasks)

# A message for a task that has been taken back is void, or it could not be withdrawn from the line.
_CLAIM = (
    update(tasks)
    .where(tasks.c.id == bindparam("task"), tasks.c.state == bindparam("was"), _JOB_IS_ACTIVE)
    .values(state=TaskState.LEASED, attempts=tasks.c.attempts + 1, started_at=NOW, due_at=DEADLINE)
    .values(claim=bindparam("token"), worker=bindparam("name"), celery_id=bindparam("message"))
)
_OWN = jobs.alias()
_OWN_BATCH = select(_OWN.c.batch).where(_OWN.c.key == bindparam("job")).scalar_subquery()
_BATCH_WAITS = exists().where(is_in(jobs.c.state, JobState.QUEUED), jobs.c.batch == _OWN_BATCH)
_SUCCESSOR = (
    select(tasks.c.id)
    .where(tasks.c.job == bindparam("job"), is_in(tasks.c.state, TaskState.WAITING))
    .where(~is_in(tasks.c.stage, Stage.CASES) | (bindparam("built", type_=Boolean) & _BATCH_WAITS))
    .order_by(tasks.c.last_case)
    .limit(ONE)
)
_INFO = select(*columns(jobs, JobInfo._fields), jobs.c.spec)
_CLAIM_LEASE = _CLAIM.returning(*columns(tasks, Lease._fields))
_INFO_OF_JOB = _INFO.where(jobs.c.key == bindparam("job"))
# On PostgreSQL all three in one round trip, which is much of what a small task costs.
_CLAIMED = _CLAIM_LEASE.cte()
_ITS_JOB = _INFO.where(jobs.c.key == _CLAIMED.c.job).limit(ONE).correlate(_CLAIMED).lateral()
_ITS_INPUT = inputs.query(_CLAIMED.c.job, _CLAIMED.c.first_case).correlate(_CLAIMED).lateral()
_CLAIM_WORK = (
    select(_CLAIMED, _ITS_JOB, _ITS_INPUT)
    .select_from(_CLAIMED.join(_ITS_JOB, true()).outerjoin(_ITS_INPUT, true()))
    .execution_options(binary=True)
)


def lock_held(connection: Connection, lease: Lease) -> bool:
    """Lock the task for this transaction. False if the lease is lost."""
    return connection.execute(_LOCK_HELD, _held(lease)).first() is not None


def _held(lease: Lease) -> dict[str, object]:
    return {"held_id": lease.id, "held_claim": lease.claim}


def add_tasks(
    connection: Connection,
    job: int,
    ranges: Iterable[tuple[int, int, int]],
    stage: Stage = Stage.CASES,
    *,
    sparse: bool = False,
) -> None:
    """Add a waiting task for each (first case, last case, attempts so far)."""
    fresh = {"job": job, "stage": stage, "state": TaskState.WAITING, "strikes": 0, "expiries": 0}
    fresh["sparse"] = sparse
    rows = [{**fresh, "first_case": a, "last_case": b, "attempts": n} for a, b, n in ranges]
    if rows:
        connection.execute(_ADD, rows)


def cut(first: int, last: int, size: int, attempts: int) -> list[tuple[int, int, int]]:
    return [(at, min(at + size - 1, last), attempts) for at in range(first, last + 1, size)]


def taking_back(which: ColumnElement[bool]) -> Update:
    """Makes these tasks wait again, if they are published."""
    published = _unlocked(which, is_in(tasks.c.state, TaskState.PUBLISHED))
    return update(tasks).where(published).values(_BACK_TO_WAITING)


def claim(
    database: Database, task: int, worker: str, celery_id: str, was: TaskState = TaskState.PUBLISHED
) -> ClaimedTask | None:
    """None if the task is taken, withdrawn, ended or gone, or its job is not to run."""
    values = {"task": task, "was": was, "name": worker, "message": celery_id}
    values |= {"token": secrets.token_hex(8), "lease": database.lease_seconds}
    work = (_claim_in_steps if database.is_sqlite else _claim_at_once)(database, values)
    if work is None or (work.input is None and work.lease.stage == Stage.CASES):
        return None
    return work


def claim_successor(
    database: Database, ended: Lease, worker: str, celery_id: str
) -> ClaimedTask | None:
    """The task of the job's next stage, where the broker could not spread that over more slots.

    That is a stage of one task, or the cases of a program while others of its batch are queued.
    """
    values = {"job": ended.job, "built": ended.stage == Stage.BUILD}
    with database.reading() as connection:
        task = connection.scalar(_SUCCESSOR, values)
    return claim(database, task, worker, celery_id, TaskState.WAITING) if task else None


def _claim_in_steps(database: Database, values: dict[str, object]) -> ClaimedTask | None:
    with database.writing() as connection:
        if (row := connection.execute(_CLAIM_LEASE, values).first()) is None:
            return None
        lease = Lease._make(row)
        *fields, spec = connection.execute(_INFO_OF_JOB, {"job": lease.job}).one()
        job = JobInfo._make(fields)
        if job.state == JobState.QUEUED:
            transitions.apply(connection, lease.job, transitions.START)
    stored = inputs.holding(database, lease.job, lease.first_case) if lease.first_case else None
    return ClaimedTask(lease, job, spec, stored)


def _claim_at_once(database: Database, values: dict[str, object]) -> ClaimedTask | None:
    with database.reading() as connection:
        if (row := connection.execute(_CLAIM_WORK, values).first()) is None:
            return None
    fields = iter(row)
    lease = Lease._make(islice(fields, len(Lease._fields)))
    job, spec = JobInfo._make(islice(fields, len(JobInfo._fields))), next(fields)
    stored = StoredBatch._make(fields)
    if job.state == JobState.QUEUED:
        with database.writing() as connection:
            transitions.apply(connection, lease.job, transitions.START)
    return ClaimedTask(lease, job, spec, None if stored.data is None else stored)


def renew(database: Database, leases: Collection[Lease]) -> list[Lease]:
    """Extend the leases. Returns those that are lost, or whose job is no longer to run."""
    statement = update(tasks).where(_HELD, _JOB_IS_ACTIVE).values(due_at=DEADLINE)
    period = {"lease": database.lease_seconds}
    with database.writing() as connection:
        return [
            lease
            for lease in sorted(leases)
            if not connection.execute(statement, _held(lease) | period).rowcount
        ]


def hand_back(database: Database, lease: Lease, *, strike: bool = False) -> None:
    statement = update(tasks).where(_HELD).values(strikes=tasks.c.strikes + int(strike))
    with database.writing() as connection:
        connection.execute(statement.values(_BACK_TO_WAITING), _held(lease))


def split(database: Database, lease: Lease, size: int) -> None:
    """Replace the task by waiting ones of `size` cases each."""
    with database.writing() as connection:
        if connection.execute(delete(tasks).where(_HELD), _held(lease)).rowcount:
            ranges = cut(lease.first_case, lease.last_case, size, lease.attempts)
            add_tasks(connection, lease.job, ranges, sparse=lease.sparse)


def recover_overdue(database: Database) -> int:
    """Put back every task whose message or worker has been silent for a lease."""
    overdue = tasks.c.due_at < NOW
    with database.reading() as connection:
        if not connection.scalar(select(exists().where(overdue))):
            return 0
    database.end_stalled_sessions()
    expired = case((is_in(tasks.c.state, TaskState.LEASED), 1), else_=0)
    statement = update(tasks).where(_unlocked(overdue)).values(expiries=tasks.c.expiries + expired)
    with database.writing() as connection:
        return connection.execute(statement.values(_BACK_TO_WAITING)).rowcount


def _unlocked(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """A locked task is being moved on by someone else, who must not be waited for."""
    some = select(tasks.c.id).where(*conditions).with_for_update(skip_locked=True)
    return tasks.c.id.in_(some.correlate(None))
