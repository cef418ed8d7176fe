"""Ending the one task of a build, split or whole-file stage. All that it found is one commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from db import attachments, case_rows, inputs, results, stages, transitions
from db.attachments import Attachment, Part
from db.case_rows import TaskCounts, TaskResult
from db.database import Database
from db.encoding import fitted
from db.errors import UnstorableError
from db.inputs import StoredBatch
from db.notifications import Channel
from db.results import Stored
from db.schema import ACTIVE, Stage, jobs, tasks
from db.schema import inputs as inputs_table
from db.tasks import Lease, add_tasks, lock_held

_THE_JOB = jobs.c.key == bindparam("of_job")
_LOCK_JOB = select(jobs.c.state, jobs.c.remarks).where(_THE_JOB).with_for_update(key_share=True)
_UPDATE_JOB = update(jobs).where(_THE_JOB)
_DELETE_TASK = delete(tasks).where(tasks.c.id == bindparam("task"))


@dataclass(frozen=True, kw_only=True)
class StageResult:
    """What a stage adds to its job. With an `error`, the job fails and later stages do not run."""

    remarks: Sequence[str] = ()
    error: Mapping[str, Any] | None = None
    #: Of a split: the spec with its format, the number of cases, and a range for each task.
    spec: Mapping[str, Any] | None = None
    total: int | None = None
    ranges: Sequence[tuple[int, int]] = ()
    #: The job's stages from now on, where it turns out to need fewer.
    stages: str | None = None
    #: Results of cases that have none yet. The lease is the stage's own, with the cases' range.
    added: TaskResult | None = None
    #: The final results of all cases, and the indexes at which they differ from those stored.
    revised: tuple[TaskResult, Sequence[int]] | None = None
    #: The job's counts of verdicts, where the stage has changed some.
    refusals: Mapping[str, int] | None = None
    verdict: str | None = None
    report: bytes | None = None
    outline: bytes = b""


def add_inputs(
    database: Database, lease: Lease, pieces: Sequence[StoredBatch | Part], *, first: bool
) -> bool:
    """Store some of a split's cases. They count only once it ends. False if the lease is lost."""
    with database.writing(grows=True) as connection:
        if not lock_held(connection, lease):
            return False
        if first:
            # An earlier attempt may have left some behind.
            connection.execute(delete(inputs_table).where(inputs_table.c.job == lease.job))
            for name in (Attachment.PREAMBLE, Attachment.PRINTED):
                attachments.remove(connection, lease.job, name)
        inputs.add(connection, lease.job, [p for p in pieces if isinstance(p, StoredBatch)])
        attachments.add(connection, lease.job, [p for p in pieces if isinstance(p, Part)])
    return True


def store(database: Database, lease: Lease, result: StageResult) -> Stored:
    try:
        return _store(database, lease, result)
    except UnstorableError:
        added = result.added and fitted(database, result.added)
        revised = result.revised and (fitted(database, result.revised[0]), result.revised[1])
        return _store(database, lease, replace(result, added=added, revised=revised))


def _store(database: Database, lease: Lease, result: StageResult) -> Stored:
    added = case_rows.counts_of(result.added) if result.added else None
    names = ("spec", "total", "stages", "verdict", "refusals")
    values = {name: value for name in names if (value := getattr(result, name)) is not None}
    if result.revised:
        values |= _counts(case_rows.counts_of(result.revised[0]))
    the_job: dict[str, Any] = {"of_job": lease.job}
    with database.writing(grows=True) as connection:
        if not lock_held(connection, lease):
            return Stored(lost=(lease,))
        state, remarks = connection.execute(_LOCK_JOB, the_job).one()
        if state in ACTIVE:
            if result.remarks:
                values["remarks"] = results.with_remarks(remarks, result.remarks)
            if values:
                connection.execute(_UPDATE_JOB, the_job | values)
            if added:
                _add_results(database, connection, added)
            _add_findings(connection, lease.job, result)
        # A cancelled job keeps nothing of the stage, which a retry does again.
        connection.execute(_DELETE_TASK, {"task": lease.id})
        if state not in ACTIVE:
            return Stored()
        if result.error is None:
            ended = stages.advance(connection, lease.job)
        else:
            ended = transitions.apply(connection, lease.job, transitions.FAIL, error=result.error)
        if ended:
            database.backend.make_durable(connection)
    if ended:
        database.notify(Channel.JOB_ENDED)
    return Stored(len(result.added.answers) if result.added else 0, ended)


def _add_findings(connection: Connection, job: int, result: StageResult) -> None:
    add_tasks(connection, job, [(first, last, 0) for first, last in result.ranges])
    if result.revised:
        case_rows.revise(connection, job, *result.revised)
    if result.report is not None:
        parts = list(attachments.parts_of(Attachment.REPORT, [result.report]))
        parts += attachments.parts_of(Attachment.OUTLINE, [result.outline])
        attachments.add(connection, job, parts)


def _add_results(database: Database, connection: Connection, added: TaskCounts) -> None:
    """The cases get a copy of the stage's task, which says who solved them and when."""
    lease = added.result.lease
    copy = dict(connection.execute(select(tasks).where(tasks.c.id == lease.id)).mappings().one())
    copy |= {"stage": Stage.CASES, "first_case": lease.first_case, "last_case": lease.last_case}
    del copy["id"]
    task = connection.execute(insert(tasks).values(copy).returning(tasks.c.id)).scalar_one()
    owned = added._replace(result=added.result._replace(lease=lease._replace(id=task)))
    started = {(task, lease.claim): copy["started_at"]}
    results.record(database, connection, lease.job, [owned], started)


def _counts(counts: TaskCounts) -> dict[str, Any]:
    names = ("done", "failed", "timings", "slowest_case", "slowest_nanoseconds")
    return {name: getattr(counts, name) for name in names}
