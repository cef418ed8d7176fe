"""Ending tasks: their cases' rows, their job's counts and, with the last case, the job."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from db import histogram, totals
from db.database import Database
from db.expressions import NOW, columns
from db.schema import ACTIVE, JobState, TaskState, cases, jobs, tasks
from db.tasks import Lease, add_tasks, cut

# The current rate is measured over one to two such stretches.
_STRETCH_SECONDS = 5
_STRETCH_CASES = 16


class Remarks(NamedTuple):
    """A case has failed exactly when it has an error."""

    error: str | None = None
    verdict: str | None = None
    expected: str | None = None
    memory_mb: float | None = None
    stderr: str | None = None


class Outcome(NamedTuple):
    """The results of a task's first cases. The rest become new tasks of `rest_size` cases.

    `remarks` is keyed by index. `seconds` is how long the task kept its slot, if it has left it.
    """

    lease: Lease
    lines: Sequence[int]
    nanoseconds: Sequence[int]
    answers: Sequence[str | None]
    remarks: Mapping[int, Remarks]
    rest_size: int = 1
    seconds: float | None = None


class Stored(NamedTuple):
    """`lost` holds the outcomes whose lease was lost, and which changed nothing."""

    cases: int = 0
    job_ended: bool = False
    lost: tuple[Lease, ...] = ()


class _Digest(NamedTuple):
    """What takes time per case, worked out before any lock is held."""

    outcome: Outcome
    failed: int
    timings: histogram.Histogram
    solve_seconds: float
    slowest_case: int
    slowest_nanoseconds: int
    flat: list[object]


_LOCK_TASKS = (
    select(tasks.c.id, tasks.c.claim, tasks.c.started_at)
    .where(tasks.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(tasks.c.id)
    .with_for_update()
)
_ENDING = update(tasks).values(state=TaskState.ENDED, claim=None, due_at=None, ended_at=NOW)
_END_GROUP = _ENDING.where(tasks.c.id == bindparam("task"))
_END_SINGLES = _ENDING.where(tasks.c.id.in_(bindparam("ids", expanding=True))).values(
    slowest_nanoseconds=select(cases.c.nanoseconds)
    .where(cases.c.job == tasks.c.job, cases.c.number == tasks.c.first_case)
    .scalar_subquery()
)
_COUNTS = (
    *("state", "total", "done", "failed", "tasks_ended", "task_seconds", "queued_at"),
    *("slowest_case", "slowest_nanoseconds", "timings", "marks", "tally", "finished_at", "due_at"),
)
_THE_JOB = jobs.c.key == bindparam("of_job")
_LOCK_JOB = select(NOW, *columns(jobs, _COUNTS)).where(_THE_JOB).with_for_update(key_share=True)
_UPDATE_JOB = update(jobs).where(_THE_JOB)
_INSERT_CASES = insert(cases)
_FIELDS = ("number", "line", "nanoseconds", "answer")


def store(database: Database, outcomes: Sequence[Outcome]) -> Stored:
    """End tasks of one job, in one transaction."""
    job_key = outcomes[0].lease.job
    digests = list(map(_digest, outcomes))
    with database.writing() as connection:
        rows = connection.execute(_LOCK_TASKS, {"ids": [each.lease.id for each in outcomes]})
        started = {(task, claim): at for task, claim, at in rows}
        lost = tuple(each.lease for each in outcomes if each.lease[:2] not in started)
        digests = [each for each in digests if each.outcome.lease not in lost]
        if not digests:
            return Stored(lost=lost)
        _insert_cases(database, connection, job_key, digests)
        _end_tasks(connection, job_key, digests)

        now, *values = connection.execute(_LOCK_JOB, {"of_job": job_key}).one()
        job = dict(zip(_COUNTS, values, strict=True), of_job=job_key)
        for digest in digests:
            _count(job, digest, started[digest.outcome.lease[:2]], now)
        if ended := _advance(job, now):
            database.backend.make_durable(connection)
        connection.execute(_UPDATE_JOB, job)
    return Stored(sum(len(each.outcome.answers) for each in digests), ended, lost)


def _digest(outcome: Outcome) -> _Digest:
    times, first = outcome.nanoseconds, outcome.lease.first_case
    failed = {index for index, remarks in outcome.remarks.items() if remarks.error is not None}
    done_times = sorted((t for i, t in enumerate(times) if i not in failed) if failed else times)
    slowest = max(times) if failed else done_times[-1]
    flat: list[object] = [None] * (4 * len(times))
    flat[0::4] = range(first, first + len(times))
    flat[1::4], flat[2::4], flat[3::4] = outcome.lines[: len(times)], times, outcome.answers
    timings, seconds = histogram.count(done_times), sum(done_times) / 1e9
    slowest_case = first + times.index(slowest)
    return _Digest(outcome, len(failed), timings, seconds, slowest_case, slowest, flat)


def _insert_cases(
    database: Database, connection: Connection, job: int, digests: list[_Digest]
) -> None:
    singles: list[object] = []
    remarked: list[dict[str, object]] = []
    for each in digests:
        shared = {"job": job, "task": each.outcome.lease.id}
        if each.outcome.remarks:
            remarked += (
                dict(zip(_FIELDS, each.flat[4 * index : 4 * index + 4], strict=True))
                | each.outcome.remarks.get(index, Remarks())._asdict()
                | shared
                for index in range(len(each.outcome.answers))
            )
        elif len(each.outcome.answers) == 1:
            singles += [shared["task"], *each.flat]
        else:
            database.backend.insert_cases(connection, shared, _FIELDS, each.flat)
    if singles:
        database.backend.insert_cases(connection, {"job": job}, ("task", *_FIELDS), singles)
    if remarked:
        connection.execute(_INSERT_CASES, remarked)


def _end_tasks(connection: Connection, job: int, digests: list[_Digest]) -> None:
    if singles := [each.outcome.lease.id for each in digests if each.outcome.lease.size == 1]:
        connection.execute(_END_SINGLES, {"ids": singles})
    for each in digests:
        lease = each.outcome.lease
        if lease.size > 1:
            last = lease.first_case + len(each.outcome.answers) - 1
            ending = {"last_case": last, "slowest_nanoseconds": each.slowest_nanoseconds}
            connection.execute(_END_GROUP, {"task": lease.id, **ending})
            # These cases never started, so this claim is not among their attempts.
            rest = cut(last + 1, lease.last_case, each.outcome.rest_size, lease.attempts - 1)
            add_tasks(connection, job, rest)


def _count(job: dict[str, Any], task: _Digest, started_at: float, now: float) -> None:
    waited, attempts = max(0.0, started_at - job["queued_at"]), task.outcome.lease.attempts
    job["tally"] = job["tally"] or {}
    histogram.add(
        job["tally"],
        totals.of_task(task.timings, task.solve_seconds, task.failed, waited, attempts),
    )
    histogram.add(job["timings"], task.timings)
    job["marks"] = job["marks"] or [[started_at, job["done"] + job["failed"]]]
    job["done"] += len(task.outcome.answers) - task.failed
    job["failed"] += task.failed
    job["tasks_ended"] += 1
    job["task_seconds"] += task.outcome.seconds or now - started_at
    # Of two equally slow cases, the earlier one.
    known = job["slowest_nanoseconds"], -(job["slowest_case"] or 0)
    if job["slowest_case"] is None or (task.slowest_nanoseconds, -task.slowest_case) > known:
        job.update(slowest_case=task.slowest_case, slowest_nanoseconds=task.slowest_nanoseconds)


def _advance(job: dict[str, Any], now: float) -> bool:
    """True if the job ends with this."""
    ended = job["done"] + job["failed"]
    marked_at, ended_then = job["marks"][-1]
    if now - marked_at >= _STRETCH_SECONDS and ended - ended_then >= _STRETCH_CASES:
        job["marks"] = [job["marks"][-1], [now, ended]]
    if ended < job["total"] or job["state"] not in ACTIVE:
        return False
    state = JobState.FAILED if job["failed"] else JobState.DONE
    job.update(state=state, finished_at=now, due_at=None)
    return True
