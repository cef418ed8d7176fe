"""Every change of a job's state. Each names the states that it may start from.

uploading -> queued -> running -> done, failed or cancelled -> deleting
                ^-------------------------------'  retry
"""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, insert, select, update

from db.expressions import NOW, columns, is_in
from db.schema import ACTIVE, ENDED, VISIBLE, JobState, events, jobs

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
    ends = transition.target in ENDED
    if ends:
        values.update(finished_at=NOW, due_at=None)
    changed = connection.execute(
        update(jobs)
        .where(jobs.c.key == job, is_in(jobs.c.state, *transition.sources), *conditions)
        .values(state=transition.target, **values)
        .returning(jobs.c.webhook)
    ).first()
    if changed and ends and changed.webhook:
        event = {"job": job, "type": JOB_ENDED, "attempts": 0, "created_at": NOW, "due_at": NOW}
        ending = connection.execute(select(*columns(jobs, _ENDING)).where(jobs.c.key == job)).one()
        connection.execute(insert(events).values(**event, ending=ending._asdict()))
    return changed is not None
