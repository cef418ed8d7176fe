"""Queueing again whatever a failed or cancelled job still lacks."""

from bisect import bisect
from collections import Counter
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, exists, select, update

from db import attachments, inputs, stages, transitions
from db.attachments import Attachment
from db.case_rows import SLOWEST_ROW
from db.cases import FAILED, among_bad, slowest_times
from db.database import Database
from db.expressions import NOW, is_in
from db.schema import ENDED, VISIBLE, JobState, Stage, TaskState, case_blocks, cases, jobs, tasks
from db.tasks import add_tasks, taking_back

_RETRIES_PER_STEP = 10_000
_UNENDED = tasks.c.state != TaskState.ENDED


def retry(
    database: Database, job: int, time_limit: float | None, memory_limit: float | None
) -> None:
    """Queue every case that has no answer, or the stage that failed. None keeps a limit."""
    limits = {"time_limit": time_limit, "memory_limit": memory_limit}
    the_job = jobs.c.key == job
    with database.writing(durable=True) as connection:
        # Tasks before their job, as a worker that stores a result locks them.
        unended = select(tasks.c.id).where(tasks.c.job == job, _UNENDED).order_by(tasks.c.id)
        connection.execute(unended.with_for_update()).all()
        locked = select(jobs).where(the_job, is_in(jobs.c.state, *VISIBLE))
        row = connection.execute(locked.with_for_update(key_share=True)).first()
        if row is None or row.state == JobState.DONE:
            return
        values: dict[str, object] = {k: v for k, v in limits.items() if v is not None}
        values.update(error=None, verdict=None, failed=0)
        for name in (Attachment.REPORT, Attachment.OUTLINE):
            attachments.remove(connection, job, name)
        is_one_run = Stage.CASES not in row.stages and row.state in ENDED
        # In standings, a program that guesses must not collect its passes over several tries.
        if is_one_run or (row.failed and row.kind == "judge" and row.edition is not None):
            values |= _forget_results(connection, row)
        elif row.failed:
            values |= _requeue_failed(connection, job)
        connection.execute(update(jobs).where(the_job).values(values))
        if row.state in ENDED:
            idle = jobs.c.idle_seconds + NOW - jobs.c.finished_at
            fresh = {"queued_at": NOW, "finished_at": None, "idle_seconds": idle}
            transitions.apply(connection, job, transitions.RETRY, marks=[], **fresh)
            # Workers threw away the messages of a cancelled job.
            connection.execute(taking_back(tasks.c.job == job))
        if not connection.scalar(select(exists().where(_stage_task_of(job)))):
            stages.begin(connection, job)


def _forget_results(connection: Connection, row: Row[*tuple[Any, ...]]) -> dict[str, object]:
    """For a job whose results hold only together, and which is done afresh."""
    for table in (tasks, cases, case_blocks):
        connection.execute(delete(table).where(table.c.job == row.key))
    values: dict[str, object] = {"done": 0, "timings": {}}
    if Stage.CASES in row.stages:
        stages.add_case_tasks(connection, row.key)
        values["stage"] = Stage.CASES
    else:
        values["remarks"] = None
    return values | {"slowest_case": None, "slowest_nanoseconds": None}


def _requeue_failed(connection: Connection, job: int) -> dict[str, object]:
    # A whole-file stage that is under way would judge without these cases.
    connection.execute(delete(tasks).where(_stage_task_of(job)))
    attempts = select(tasks.c.attempts).where(tasks.c.id == cases.c.task).scalar_subquery()
    some = (
        among_bad(select(cases.c.number, attempts.label("attempts"), cases.c.task))
        .where(cases.c.job == job, FAILED)
        .order_by(cases.c.number)
        .limit(_RETRIES_PER_STEP)
    )
    emptied = (
        update(tasks)
        .where(tasks.c.id == bindparam("task"))
        .values(slowest_nanoseconds=SLOWEST_ROW, retried=tasks.c.retried + bindparam("taken"))
    )
    walls = sorted(
        {first for first, _ in inputs.ranges(connection, job)}.union(
            connection.scalars(select(tasks.c.first_case).where(tasks.c.job == job, _UNENDED))
        )
    )
    dense: list[tuple[int, int, int]] = []
    sparse: list[tuple[int, int, int]] = []
    while rows := connection.execute(some).all():
        # Neighbours share a task, unless they are in two inputs or another task lies between.
        for (_, tries), group in groupby(
            rows, lambda row: (bisect(walls, row.number), row.attempts)
        ):
            numbers = [row.number for row in group]
            has_gaps = numbers[-1] - numbers[0] >= len(numbers)
            (sparse if has_gaps else dense).append((numbers[0], numbers[-1], tries))
        these = cases.c.number.in_([row.number for row in rows])
        connection.execute(delete(cases).where(cases.c.job == job, these))
        taken = Counter(row.task for row in rows)
        connection.execute(emptied, [{"task": t, "taken": n} for t, n in taken.items()])
    add_tasks(connection, job, dense)
    add_tasks(connection, job, sparse, sparse=True)
    time, number = next(iter(slowest_times(connection, job, None, None, 1)), (None, None))
    return {"stage": Stage.CASES, "slowest_case": number, "slowest_nanoseconds": time}


def _stage_task_of(job: int) -> ColumnElement[bool]:
    return (tasks.c.job == job) & (tasks.c.stage != Stage.CASES)
