"""A job's way through its stages. It ends only after the last."""

from sqlalchemy import Connection, bindparam, select, update

from db import inputs, transitions
from db.expressions import columns
from db.schema import Stage, jobs
from db.tasks import add_tasks

_THE_JOB = jobs.c.key == bindparam("of_job")
_PROGRESS = select(*columns(jobs, ("kind", "stages", "stage", "total", "done", "failed"))).where(
    _THE_JOB
)
_ENTER = update(jobs).where(_THE_JOB)


def begin(connection: Connection, job: int) -> bool:
    """Set the job's current stage going. The cases stage must have its tasks already.

    True if there was nothing left to do, so that the job has ended.
    """
    row = connection.execute(_PROGRESS, {"of_job": job}).one()
    if row.stage != Stage.CASES:
        add_tasks(connection, job, [(0, 0, 0)], Stage(row.stage))
        return False
    return row.done + row.failed == row.total and advance(connection, job)


def advance(connection: Connection, job: int) -> bool:
    """The current stage is complete: begin the next, or end the job. True if it has ended."""
    row = connection.execute(_PROGRESS, {"of_job": job}).one()
    stages = row.stages.split()
    later = stages[stages.index(row.stage) + 1 :]
    nothing_to_review = row.kind == "solve" and row.stage == Stage.CASES and not row.done
    if not later or nothing_to_review:
        ending = transitions.FAIL if row.failed else transitions.FINISH
        return transitions.apply(connection, job, ending)
    connection.execute(_ENTER, {"of_job": job, "stage": later[0]})
    if (row.stage, later[0]) == (Stage.BUILD, Stage.CASES):
        add_case_tasks(connection, job)
    return begin(connection, job)


def add_case_tasks(connection: Connection, job: int) -> None:
    add_tasks(connection, job, [(a, b, 0) for a, b in inputs.ranges(connection, job)])
