"""Finding jobs, cancelling them, and changing their solver.

Given an `owner`, a search finds only that owner's jobs. None finds everybody's.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, func, select, update

from db import removal, transitions
from db.chunks import chunked
from db.database import Database
from db.expressions import NOW, columns, is_in
from db.histogram import Histogram
from db.schema import ACTIVE, TRANSIENT, VISIBLE, JobState, job_bundles, jobs


class JobRow(NamedTuple):
    key: int
    id: str
    kind: str
    name: str
    problem: str
    version: str
    spec: dict[str, Any]
    stages: str
    stage: str
    verdict: str | None
    error: dict[str, Any] | None
    remarks: list[str] | None
    owner: str | None
    secret: bool
    edition: str | None
    webhook: str | None
    idle_seconds: float
    queue: str | None
    state: str
    time_limit: float | None
    memory_limit: float | None
    fingerprint: str | None
    total: int
    done: int
    failed: int
    refusals: dict[str, int] | None
    slowest_case: int | None
    slowest_nanoseconds: int | None
    timings: Histogram
    marks: list[list[float]]
    created_at: float
    started_at: float | None
    finished_at: float | None
    #: The database's clock when the row was read.
    now: float

    @property
    def is_timed(self) -> bool:
        """False if a done case has only a bound in place of a time of its own.

        The samples of an eval that have none are repeats, which did not run.
        """
        return self.kind == "eval" or sum(self.timings.values()) >= self.done

    @property
    def is_split(self) -> bool:
        """False while `total` is not known yet."""
        return bool(self.total or self.state == JobState.DONE)


class Backlog(NamedTuple):
    jobs: int
    cases: int
    oldest_seconds: float
    #: How many of the jobs have a named owner.
    owned: int


_Query = Select[*tuple[Any, ...]]

# NOT IN, because SQLite would answer IN from the index of states, and so read every job.
_HIDDEN = is_in(jobs.c.state, *(state for state in JobState if state not in VISIBLE))
_EXISTING = select(jobs.c.id).where(jobs.c.id.in_(bindparam("ids", expanding=True)), ~_HIDDEN)
_ACTIVE_QUEUES = select(jobs.c.queue).where(is_in(jobs.c.state, *ACTIVE)).distinct()
_UNFINISHED = _EXISTING.where(is_in(jobs.c.state, *ACTIVE))
_BACKLOG = select(
    func.count(),
    func.sum(jobs.c.total - jobs.c.done - jobs.c.failed),
    NOW - func.min(jobs.c.queued_at),
    func.count(jobs.c.owner),
).where(is_in(jobs.c.state, *ACTIVE), ~TRANSIENT)
_VISIBLE = select(*columns(jobs, JobRow._fields[:-1]), NOW).where(~_HIDDEN, ~TRANSIENT)
_WITH_IDS = _VISIBLE.where(jobs.c.id.in_(bindparam("ids", expanding=True)))
# A range instead of LIKE: it uses the index, and no character of the prefix is special.
_IN_RANGE = _VISIBLE.where(jobs.c.id >= bindparam("first"), jobs.c.id <= bindparam("last"))
_IN_RANGE = _IN_RANGE.order_by(jobs.c.id).limit(5)


def starting_with(database: Database, prefix: str, owner: str | None) -> list[JobRow]:
    span = {"first": prefix, "last": prefix + "f" * 32}
    found = _fetch(database, _owned(_IN_RANGE, owner), span)
    return [job for job in found if job.id.startswith(prefix)]


def is_visible(database: Database, job: int) -> bool:
    return bool(_fetch(database, _VISIBLE.where(jobs.c.key == job)))


def with_ids(database: Database, ids: Collection[str], owner: str | None = None) -> list[JobRow]:
    query = _owned(_WITH_IDS, owner)
    return [job for some in chunked(ids) for job in _fetch(database, query, {"ids": some})]


def unfinished(database: Database, ids: Collection[str]) -> set[str]:
    return _ids_among(database, _UNFINISHED, ids)


def existing(database: Database, ids: Collection[str]) -> set[str]:
    return _ids_among(database, _EXISTING, ids)


def with_idempotency_key(database: Database, key: str) -> JobRow | None:
    return next(iter(_fetch(database, _VISIBLE.where(jobs.c.idempotency_key == key))), None)


def newest(
    database: Database,
    state: str | None,
    before: int | None,
    limit: int,
    owner: str | None,
    ids: Collection[str] | None = None,
    statuses: Collection[str] | None = None,
) -> list[JobRow]:
    """A job's status is its verdict or, if it has none, its state."""
    query = _owned(_VISIBLE, owner).order_by(jobs.c.key.desc()).limit(limit)
    if state is not None:
        query = query.where(jobs.c.state == state)
    if ids is not None:
        query = query.where(jobs.c.id.in_(ids))
    if statuses is not None:
        query = query.where(func.coalesce(jobs.c.verdict, jobs.c.state).in_(statuses))
    if before is not None:
        query = query.where(jobs.c.key < before)
    return _fetch(database, query)


def on_tests(
    database: Database, job: JobRow, before: int | None, limit: int, owner: str | None
) -> list[JobRow]:
    """The judgings on this one's edition of a problem, or else on its bundle. Newest first."""
    holders = select(job_bundles.c.job).where(job_bundles.c.bundle == job.version)
    same = jobs.c.key.in_(holders) & (jobs.c.version == job.version)
    if job.edition:
        same = (jobs.c.problem == job.problem) & (jobs.c.edition == job.edition)
    query = _owned(_VISIBLE, owner).where(same)
    if before is not None:
        query = query.where(jobs.c.key < before)
    query = query.where(jobs.c.kind == "judge").order_by(jobs.c.key.desc())
    return _fetch(database, query.limit(limit))


def on_problem(database: Database, name: str, owner: str | None) -> list[JobRow]:
    """The judgings that count in a published problem's standings, oldest first."""
    counts = jobs.c.edition.is_not(None), jobs.c.kind == "judge", jobs.c.owner.is_not(None)
    query = _owned(_VISIBLE, owner).where(jobs.c.problem == name, *counts)
    return _fetch(database, query.order_by(jobs.c.key))


def backlog(database: Database, owner: str | None = None) -> Backlog:
    """The jobs that have not ended, their cases that have not, and the longest wait."""
    query = _owned(_BACKLOG, owner)
    with database.reading() as connection:
        count, pending, age, owned = connection.execute(query).one()
    return Backlog(count, int(pending or 0), max(0.0, age or 0.0), owned)


def active_queues(database: Database) -> list[str]:
    """The queues of the jobs that have not ended."""
    with database.reading() as connection:
        return list(filter(None, connection.scalars(_ACTIVE_QUEUES)))


def cancel(database: Database, job: int) -> None:
    """An ended job stays as it is."""
    with database.writing(durable=True) as connection:
        transitions.apply(connection, job, transitions.CANCEL)


def keep_private_alive(database: Database, ids: Collection[str]) -> None:
    ours = jobs.c.id.in_(ids), jobs.c.queue.is_(None), is_in(jobs.c.state, *ACTIVE)
    with database.writing() as connection:
        connection.execute(update(jobs).where(*ours).values(due_at=removal.deadline(database)))


def change_solver(
    database: Database, job: int, version: str, queue: str, spec: Mapping[str, Any]
) -> None:
    statement = update(jobs).where(jobs.c.key == job, is_in(jobs.c.state, *VISIBLE))
    with database.writing(durable=True) as connection:
        connection.execute(statement.values(version=version, queue=queue, spec=spec))


def _ids_among(database: Database, query: Select[str], ids: Collection[str]) -> set[str]:
    found: set[str] = set()
    for some in chunked(ids):
        with database.reading() as connection:
            found.update(connection.scalars(query, {"ids": some}))
    return found


def _owned(query: _Query, owner: str | None) -> _Query:
    return query if owner is None else query.where(jobs.c.owner == owner)


def _fetch(
    database: Database, query: _Query, values: Mapping[str, object] | None = None
) -> list[JobRow]:
    with database.reading() as connection:
        return list(map(JobRow._make, connection.execute(query, values)))
