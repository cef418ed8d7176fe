"""Ending a task: its cases' rows, its job's counts and, with the last case, the job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from db import histogram, totals
from db.database import Database
from db.expressions import NOW, columns
from db.schema import ACTIVE, JobState, TaskState, cases, jobs, tasks
from db.tasks import HELD, Lease, add_tasks, cut, held

# The current rate is measured over one to two such stretches.
_STRETCH_SECONDS = 5
_STRETCH_CASES = 16
_FEW_ROWS = 8


class Remarks(NamedTuple):
    """A case has failed exactly when it has an error."""

    error: str | None = None
    verdict: str | None = None
    expected: str | None = None
    memory_mb: float | None = None
    stderr: str | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """The results of a task's first cases. `remarks` is keyed by index."""

    lines: Sequence[int]
    nanoseconds: Sequence[int]
    answers: Sequence[str | None]
    remarks: Mapping[int, Remarks]


class Stored(NamedTuple):
    cases: int
    job_ended: bool


_END = (
    update(tasks)
    .where(HELD)
    .values(state=TaskState.ENDED, claim=None, due_at=None, ended_at=NOW)
    .returning(tasks.c.started_at, tasks.c.ended_at)
)
_COUNTS = (
    *("state", "total", "done", "failed", "tasks_ended", "task_seconds", "queued_at"),
    *("slowest_case", "slowest_nanoseconds", "timings", "marks", "tally", "finished_at", "due_at"),
)
_THE_JOB = jobs.c.key == bindparam("of_job")
_LOCK_JOB = select(*columns(jobs, _COUNTS)).where(_THE_JOB).with_for_update(key_share=True)
_UPDATE_JOB = update(jobs).where(_THE_JOB)
_INSERT_CASES = insert(cases)


def store(database: Database, lease: Lease, outcome: Outcome, rest_size: int = 1) -> Stored | None:
    """End the task; cases without a result become new tasks of `rest_size` cases.

    None if the lease is lost, and then nothing changes.
    """
    # All that takes time per case is done before any lock is held.
    times = outcome.nanoseconds
    last = lease.first_case + len(times) - 1
    failed = {index for index, remarks in outcome.remarks.items() if remarks.error is not None}
    done_times = sorted((t for i, t in enumerate(times) if i not in failed) if failed else times)
    timings = histogram.count(done_times)
    slowest = max(times) if failed else done_times[-1]
    slowest_case = lease.first_case + times.index(slowest)
    solve_seconds = sum(done_times) / 1e9
    plain, remarked = _rows(lease, outcome)

    with database.writing() as connection:
        ending = held(lease) | {"last_case": last, "slowest_nanoseconds": slowest}
        task = connection.execute(_END, ending).first()
        if task is None:
            return None
        if plain:
            database.backend.insert_cases(connection, lease.job, lease.id, plain)
        if remarked:
            connection.execute(_INSERT_CASES, remarked)
        rest = cut(last + 1, lease.last_case, rest_size, lease.attempts - 1)
        add_tasks(connection, lease.job, rest)

        job = connection.execute(_LOCK_JOB, {"of_job": lease.job}).one()._asdict()
        waited = max(0.0, task.started_at - job["queued_at"])
        tally = totals.of_task(timings, solve_seconds, len(failed), waited, lease.attempts)
        job["tally"] = histogram.added(job["tally"] or {}, tally)
        job["timings"] = histogram.added(job["timings"], timings)
        job["marks"] = job["marks"] or [[task.started_at, job["done"] + job["failed"]]]
        job["done"] += len(done_times)
        job["failed"] += len(failed)
        job["tasks_ended"] += 1
        job["task_seconds"] += task.ended_at - task.started_at
        if job["slowest_case"] is None or slowest > job["slowest_nanoseconds"]:
            job.update(slowest_case=slowest_case, slowest_nanoseconds=slowest)
        ended = _advance(database, connection, job, task.ended_at)
        connection.execute(_UPDATE_JOB, {**job, "of_job": lease.job})
    return Stored(len(times), ended)


def _advance(database: Database, connection: Connection, job: dict[str, Any], now: float) -> bool:
    ended = job["done"] + job["failed"]
    marked_at, ended_then = job["marks"][-1]
    if now - marked_at >= _STRETCH_SECONDS and ended - ended_then >= _STRETCH_CASES:
        job["marks"] = [job["marks"][-1], [now, ended]]
    if ended < job["total"] or job["state"] not in ACTIVE:
        return False
    state = JobState.FAILED if job["failed"] else JobState.DONE
    job.update(state=state, finished_at=now, due_at=None)
    database.backend.make_durable(connection)
    return True


def _rows(lease: Lease, outcome: Outcome) -> tuple[list[object], list[dict[str, object]]]:
    """Flat values for the bulk path, or whole rows where cases are few or have remarks."""
    count = len(outcome.answers)
    numbers = range(lease.first_case, lease.first_case + count)
    fields = (numbers, outcome.lines[:count], outcome.nanoseconds, outcome.answers)
    if count > _FEW_ROWS and not outcome.remarks:
        flat: list[object] = [None] * (4 * count)
        for position, field in enumerate(fields):
            flat[position::4] = field
        return flat, []
    return [], [
        {
            "job": lease.job,
            "task": lease.id,
            **dict(zip(("number", "line", "nanoseconds", "answer"), values, strict=True)),
            **outcome.remarks.get(index, Remarks())._asdict(),
        }
        for index, values in enumerate(zip(*fields, strict=True))
    ]
