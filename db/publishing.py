"""Taking waiting tasks for the broker, cut to the size that the publisher asks for."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, case, exists, func, insert, or_, select, update

from db.database import Database
from db.expressions import NOW, columns, is_in
from db.schema import ACTIVE, TaskState, jobs, tasks
from db.tasks import DEADLINE, cut, taking_back

#: Given how many cases are waiting, says how many a task may carry.
Sizing = Callable[[float], int]

# With this many tasks waiting, the job's end is too far off to matter for their size.
_TASKS_COUNTED = 1000


class Scope(NamedTuple):
    """The jobs that a worker serves: those on some queues, or those with some ids."""

    queues: tuple[str, ...] = ()
    job_ids: tuple[str, ...] = ()


class Demand(NamedTuple):
    """A job with waiting tasks, and what its recent ones took. None is not measured yet."""

    key: int
    queue: str | None
    owner: str | None
    fixed_tasks: bool
    case_seconds: float | None
    start_up_seconds: float
    task_seconds: float
    total: int = 0
    batch: str | None = None


class TaskInFlight(NamedTuple):
    """A task in the broker or, with a `worker`, one that has been running for `seconds`."""

    id: int
    queue: str
    owner: str | None
    worker: str | None
    seconds: float


_IN_SCOPE = is_in(jobs.c.state, *ACTIVE) & or_(
    jobs.c.queue.in_(bindparam("queues", expanding=True)),
    jobs.c.id.in_(bindparam("job_ids", expanding=True)),
)
_WAITING = is_in(tasks.c.state, TaskState.WAITING)
_DEMAND = (
    select(*columns(jobs, Demand._fields))
    .where(_IN_SCOPE, exists().where(tasks.c.job == jobs.c.key, _WAITING))
    .order_by(jobs.c.key)
)
_SHARED = is_in(jobs.c.state, *ACTIVE) & jobs.c.queue.is_not(None)
_OWNERS = select(func.count(func.coalesce(jobs.c.owner, "").distinct())).where(_SHARED)
_IS_LEASED = is_in(tasks.c.state, TaskState.LEASED)
_LONG = exists().where(
    tasks.c.due_at > 0, _IS_LEASED, tasks.c.started_at <= NOW - bindparam("long")
)
_IS_CONTESTED = select(case((_LONG, _OWNERS.scalar_subquery()), else_=0) > 1)
_IN_FLIGHT = (
    select(tasks.c.id, jobs.c.queue, jobs.c.owner)
    .add_columns(case((_IS_LEASED, tasks.c.worker)))
    .add_columns(NOW - func.coalesce(tasks.c.started_at, NOW))
    .join_from(tasks, jobs)
    .where(tasks.c.due_at > 0, jobs.c.queue.is_not(None), jobs.c.finished_at.is_(None))
)
_IN_LINE = select(tasks.c.id).where(tasks.c.job == bindparam("of_job"), _WAITING)
_NEXT = (
    _IN_LINE.order_by(tasks.c.last_case).limit(bindparam("count")).with_for_update(skip_locked=True)
)
_NEXT_RANGES = _NEXT.add_columns(*columns(tasks, ("first_case", "last_case", "attempts", "sparse")))
_SIZES = (
    _IN_LINE.with_only_columns((tasks.c.last_case - tasks.c.first_case + 1).label("size"))
    .limit(_TASKS_COUNTED)
    .subquery()
)
_LEFT = select(func.count(), func.sum(_SIZES.c.size))
_PUBLISHING = (
    update(tasks)
    .values(state=TaskState.PUBLISHED, due_at=DEADLINE)
    .returning(tasks.c.last_case, tasks.c.id)
)
_PUBLISH_NEXT = _PUBLISHING.where(tasks.c.id.in_(select(_NEXT.cte().c.id)))
_PUBLISH_THESE = _PUBLISHING.where(tasks.c.id.in_(bindparam("ids", expanding=True)))
_SHORTEN = update(tasks).where(tasks.c.id == bindparam("task"))
_ADD = insert(tasks).returning(tasks.c.id)


def demand(database: Database, scope: Scope) -> list[Demand]:
    """Oldest first."""
    with database.reading() as connection:
        return list(map(Demand._make, connection.execute(_DEMAND, scope._asdict())))


def is_contested(database: Database, long_seconds: float) -> bool:
    """Whether some task has run this long while several owners have unfinished jobs."""
    with database.reading() as connection:
        return bool(connection.scalar(_IS_CONTESTED, {"long": long_seconds}))


def in_flight(database: Database) -> list[TaskInFlight]:
    """Of the whole fleet, without those of private jobs."""
    with database.reading() as connection:
        return list(map(TaskInFlight._make, connection.execute(_IN_FLIGHT)))


def mark_published(
    database: Database, job: int, count: int, sizing: Sizing | None = None
) -> list[int]:
    """Take the job's next tasks. The caller sends their ids after this commit."""
    values = {"of_job": job, "count": count, "lease": database.lease_seconds}
    with database.writing() as connection:
        if sizing is None:
            rows = connection.execute(_PUBLISH_NEXT, values).all()
        else:
            ids = _cut_next(connection, job, count, sizing)
            rows = connection.execute(_PUBLISH_THESE, {**values, "ids": ids}).all() if ids else []
    return [row.id for row in sorted(rows)]


def unpublish(database: Database, scope: Scope) -> None:
    """Withdraw all, for messages that may be gone."""
    ours = tasks.c.job.in_(select(jobs.c.key).where(_IN_SCOPE))
    with database.writing() as connection:
        connection.execute(taking_back(ours), scope._asdict())


def withdraw(database: Database, ids: Collection[int]) -> None:
    """Those that nobody has claimed wait again, and their messages are void."""
    with database.writing() as connection:
        connection.execute(taking_back(tasks.c.id.in_(ids)))


def _cut_next(connection: Connection, job: int, count: int, sizing: Sizing) -> list[int]:
    """The ids of up to `count` locked, waiting tasks. Larger ones give up their first cases."""
    rows = connection.execute(_NEXT_RANGES, {"of_job": job, "count": count}).all()
    if all(row.first_case == row.last_case for row in rows):
        return [row.id for row in rows]
    waiting, left = connection.execute(_LEFT, {"of_job": job}).one()
    size = sizing(int(left) if waiting < _TASKS_COUNTED else math.inf)
    ids: list[int] = []
    pieces: list[dict[str, Any]] = []
    for row in rows:
        if (room := count - len(ids) - len(pieces)) <= 0:
            break
        fronts, is_whole = _fronts(row, size, room)
        if fronts:
            fresh = {"job": job, "state": TaskState.WAITING, "strikes": 0, "expiries": 0}
            fresh |= {"attempts": row.attempts, "sparse": row.sparse}
            pieces += ({**fresh, "first_case": a, "last_case": b} for a, b, _ in fronts)
            connection.execute(_SHORTEN, {"task": row.id, "first_case": fronts[-1][1] + 1})
        if is_whole:
            ids.append(row.id)
    return [*ids, *(connection.scalars(_ADD, pieces) if pieces else ())]


def _fronts(
    row: Row[*tuple[Any, ...]], size: int, room: int
) -> tuple[list[tuple[int, int, int]], bool]:
    """The pieces to cut from a task's front, and whether what remains of it is a piece too."""
    cases = row.last_case - row.first_case + 1
    count = math.ceil(cases / size)
    even = math.ceil(cases / count)
    ranges = cut(row.first_case, min(row.last_case, row.first_case + room * even - 1), even, 0)
    is_whole = ranges[-1][1] == row.last_case
    return ranges[:-1] if is_whole else ranges, is_whole
