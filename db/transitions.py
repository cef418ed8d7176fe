"""Every change of a job's state. Each names the states that it may start from.

uploading -> queued -> running -> done, failed or cancelled -> deleting
                ^-------------------------------'  retry
"""

from functools import cache
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Update,
    bindparam,
    case,
    func,
    insert,
    select,
    update,
)

from db.expressions import NOW, columns, is_in
from db.schema import ACTIVE, ENDED, TRANSIENT, VISIBLE, JobState, events, jobs

JOB_ENDED = "job.ended"

_ENDING = (
    *("state", "stage", "verdict", "error", "remarks", "time_limit", "memory_limit"),
    *("total", "done", "failed", "slowest_case", "slowest_nanoseconds", "timings"),
    *("started_at", "finished_at", "idle_seconds"),
)


class Transition(NamedTuple):
    sources: tuple[JobState, ...]
    target: JobState


ACCEPT = Transition((JobState.UPLOADING,), JobState.QUEUED)
START = Transition((JobState.QUEUED,), JobState.RUNNING)
FINISH = Transition(ACTIVE, JobState.DONE)
FAIL = Transition(ACTIVE, JobState.FAILED)
CANCEL = Transition(ACTIVE, JobState.CANCELLED)
RETRY = Transition((JobState.FAILED, JobState.CANCELLED), JobState.QUEUED)
DELETE = Transition(VISIBLE, JobState.DELETING)
#: For an upload or a deletion that its process gave up, or left by dying.
ABANDON = Transition((JobState.UPLOADING, JobState.DELETING), JobState.DELETING)


def apply(
    connection: Connection,
    job: int,
    transition: Transition,
    *conditions: ColumnElement[bool],
    **values: object,
) -> bool:
    """Change the job's state, and set these columns with it. False if it may not change.

    The end of a job that has a webhook is recorded as an event, in the same transaction.
    """
    statement = _statement(transition)
    if conditions or values:
        statement = statement.where(*conditions).values(values)
    changed = connection.execute(statement, {"of_job": job}).first()
    if changed and transition.target in ENDED and changed.webhook:
        event = {"job": job, "type": JOB_ENDED, "attempts": 0, "created_at": NOW, "due_at": NOW}
        ending = connection.execute(select(*columns(jobs, _ENDING)).where(jobs.c.key == job)).one()
        connection.execute(insert(events).values(**event, ending=ending._asdict()))
    return changed is not None


@cache
def _statement(transition: Transition) -> Update:
    statement = (
        update(jobs)
        .where(jobs.c.key == bindparam("of_job"), is_in(jobs.c.state, *transition.sources))
        .values(state=transition.target)
        .returning(jobs.c.webhook)
    )
    if transition in (START, FINISH, FAIL):
        statement = statement.values(started_at=func.coalesce(jobs.c.started_at, NOW))
    if transition.target in ENDED:
        statement = statement.values(finished_at=NOW, due_at=case((TRANSIENT, jobs.c.due_at)))
    return statement
