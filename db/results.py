"""Ending tasks of the cases stage: their cases' rows, their job's counts, and at last the stage."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from db import case_rows, histogram, stages, totals
from db.case_rows import TaskCounts, TaskResult
from db.database import Database
from db.encoding import fitted
from db.errors import UnstorableError
from db.expressions import NOW, columns
from db.notifications import Channel
from db.schema import ACTIVE, TaskState, jobs, tasks
from db.tasks import Lease, add_tasks, cut

# The current rate is measured over one to two such stretches.
_STRETCH_SECONDS = 5
_STRETCH_CASES = 16
_MOST_REMARKS = 20
_WEIGHT = 0.3
_JUMP = 4


class Stored(NamedTuple):
    """`lost` holds the leases that were lost, whose results changed nothing."""

    cases: int = 0
    job_ended: bool = False
    lost: tuple[Lease, ...] = ()


_LOCK_TASKS = (
    select(tasks.c.id, tasks.c.claim, tasks.c.started_at)
    .where(tasks.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(tasks.c.id)
    .with_for_update()
)
_ENDING = update(tasks).values(state=TaskState.ENDED, claim=None, due_at=None, ended_at=NOW)
_END_TASK = _ENDING.where(tasks.c.id == bindparam("task"))
_FIXED = ("state", "total", "queued_at")
_COUNTS = (
    *("done", "failed", "refusals", "task_seconds", "case_seconds", "start_up_seconds"),
    *("slowest_case", "slowest_nanoseconds", "timings", "marks", "tally", "remarks"),
)
_THE_JOB = jobs.c.key == bindparam("of_job")
_LOCK_JOB = (
    select(NOW, *columns(jobs, _FIXED + _COUNTS)).where(_THE_JOB).with_for_update(key_share=True)
)
_UPDATE_JOB = update(jobs).where(_THE_JOB)


def store(database: Database, results: Sequence[TaskResult]) -> Stored:
    """End tasks of one job, in one transaction. A case whose answer cannot be stored fails."""
    try:
        return _store(database, results)
    except UnstorableError:
        return _store(database, [fitted(database, each) for each in results])


def _store(database: Database, results: Sequence[TaskResult]) -> Stored:
    job = results[0].lease.job
    counted = list(map(case_rows.counts_of, results))
    with database.writing(grows=True) as connection:
        rows = connection.execute(_LOCK_TASKS, {"ids": [each.lease.id for each in results]})
        started = {(task, claim): at for task, claim, at in rows}
        lost = tuple(each.lease for each in results if each.lease[:2] not in started)
        counted = [each for each in counted if each.result.lease not in lost]
        if not counted:
            return Stored(lost=lost)
        complete = record(database, connection, job, counted, started)
        if ended := complete and stages.advance(connection, job):
            database.backend.make_durable(connection)
    if ended:
        database.notify(Channel.JOB_ENDED)
    return Stored(sum(len(each.result.answers) for each in counted), ended, lost)


def record(
    database: Database,
    connection: Connection,
    job_key: int,
    counted: Sequence[TaskCounts],
    started: Mapping[tuple[int, str], float],
) -> bool:
    """Store the results of locked tasks, whose start times are given by (id, claim).

    True if the job is to go on, and all its cases have now ended.
    """
    case_rows.add(database, connection, job_key, [each.result for each in counted])
    _end_tasks(connection, job_key, counted)
    now, *values = connection.execute(_LOCK_JOB, {"of_job": job_key}).one()
    job = dict(zip(_FIXED + _COUNTS, values, strict=True))
    for counts in counted:
        _count(job, counts, started[counts.result.lease[:2]], now)
    ended = job["done"] + job["failed"]
    marked_at, ended_then = job["marks"][-1]
    if now - marked_at >= _STRETCH_SECONDS and ended - ended_then >= _STRETCH_CASES:
        job["marks"] = [job["marks"][-1], [now, ended]]
    connection.execute(_UPDATE_JOB, {"of_job": job_key, **{name: job[name] for name in _COUNTS}})
    return ended == job["total"] and job["state"] in ACTIVE


def with_remarks(known: list[str] | None, new: Sequence[str]) -> list[str] | None:
    """Each once, and not so many that they would weigh on the job's row."""
    return list(dict.fromkeys([*(known or ()), *new]))[:_MOST_REMARKS] or None


def _end_tasks(connection: Connection, job: int, counted: Sequence[TaskCounts]) -> None:
    endings = []
    for each in counted:
        result, lease, last = each.result, each.result.lease, each.result.last_case
        endings.append(
            {
                "task": lease.id,
                "last_case": last,
                "slowest_nanoseconds": each.slowest_nanoseconds,
                "retried": last - lease.first_case + 1 - len(result.answers),
            }
        )
        # These cases never started, so this claim is not among their attempts.
        rest = cut(last + 1, lease.last_case, result.rest_size, lease.attempts - 1)
        add_tasks(connection, job, rest, sparse=lease.sparse)
    connection.execute(_END_TASK, endings)


def _recent(known: float | None, seconds: float) -> float:
    """A moving mean that jumps to what is much slower, since underrating a cost is what hurts."""
    if not known or seconds > _JUMP * known:
        return seconds
    return known + _WEIGHT * (seconds - known)


def _count(job: dict[str, Any], task: TaskCounts, started_at: float, now: float) -> None:
    waited, attempts = max(0.0, started_at - job["queued_at"]), task.result.lease.attempts
    job["tally"] = job["tally"] or {}
    histogram.add(
        job["tally"],
        totals.of_task(task.timings, task.solve_seconds, task.done, task.failed, waited, attempts),
    )
    histogram.add(job["timings"], task.timings)
    job["marks"] = job["marks"] or [[started_at, job["done"] + job["failed"]]]
    job["done"] += task.done
    job["failed"] += task.failed
    if task.refusals:
        job["refusals"] = task.refusals + Counter(job["refusals"])
    job["remarks"] = with_remarks(job["remarks"], task.result.remarks)
    job["task_seconds"] = _recent(job["task_seconds"], task.result.seconds or now - started_at)
    if task.result.case_seconds is not None and task.result.answers:
        job["case_seconds"] = _recent(job["case_seconds"], task.result.case_seconds)
        job["start_up_seconds"] = task.result.start_up_seconds
    if task.slowest_case is None:
        return
    # Of two equally slow cases, the earlier one.
    known = job["slowest_nanoseconds"], -(job["slowest_case"] or 0)
    if job["slowest_case"] is None or (task.slowest_nanoseconds, -task.slowest_case) > known:
        job.update(slowest_case=task.slowest_case, slowest_nanoseconds=task.slowest_nanoseconds)
