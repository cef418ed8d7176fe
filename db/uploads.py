"""Storing a new job. It stays hidden, and cannot run, until its last case is in."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Double, bindparam, exc, insert, update

from db import attachments, inputs, removal, stages, transitions
from db.attachments import Part
from db.database import Database
from db.errors import KeyTakenError, UploadLostError
from db.expressions import NOW
from db.inputs import StoredBatch
from db.jobs import with_idempotency_key
from db.notifications import Channel
from db.schema import TRANSIENT_KIND, JobState, Stage, job_bundles, jobs
from db.tasks import add_tasks

#: A transient job that its request never took is cleared away after this long.
TRANSIENT_SECONDS = 3600

_CREATE = (
    insert(jobs)
    .values(done=0, failed=0, task_seconds=0, timings={}, marks=[], created_at=NOW, queued_at=NOW)
    .values(due_at=NOW + bindparam("due_in", type_=Double))
    .returning(jobs.c.key)
)
_ADD_BUNDLES = insert(job_bundles)


class NewJob(NamedTuple):
    kind: str
    name: str
    problem: str
    version: str
    spec: Mapping[str, Any]
    queue: str | None
    time_limit: float | None
    memory_limit: float | None
    idempotency_key: str | None
    stages: Sequence[Stage] = (Stage.CASES,)
    fixed_tasks: bool = False
    #: What to expect of a case and of a shared process, until workers have measured them.
    case_seconds: float | None = None
    start_up_seconds: float = 0
    owner: str | None = None
    batch: str | None = None
    secret: bool = False
    edition: str | None = None
    remarks: Sequence[str] | None = None
    webhook: str | None = None
    #: Digests of stored bundles, which are kept as long as the job is.
    bundles: Sequence[str] = ()


class Upload:
    """Each batch becomes one task. A small file takes one transaction: `accept` alone."""

    def __init__(self, database: Database, job: NewJob) -> None:
        self.id = secrets.token_hex(6)
        self._database = database
        self._job = job
        self._key: int | None = None
        self._total = 0

    def add(self, pieces: Sequence[StoredBatch | Part]) -> None:
        with self._database.writing(grows=True) as connection:
            if (key := self._key) is None:
                due_in = removal.grace_seconds(self._database)
                key = self._create(connection, JobState.UPLOADING, due_in, total=0)
            else:
                self._renew(connection, key)
            self._store(connection, key, pieces)
        self._key = key

    def keep_alive(self) -> None:
        """Call within each lease, or the upload is taken for abandoned."""
        if self._key is not None:
            with self._database.writing() as connection:
                self._renew(connection, self._key)

    def accept(self, pieces: Sequence[StoredBatch | Part], fingerprint: str | None = None) -> None:
        """Store the rest and queue the job. No crash then loses one that outlives its caller."""
        job, due_in = self._job, self._due_in()
        total = max(
            (p.last_case for p in pieces if isinstance(p, StoredBatch)), default=self._total
        )
        final = {"total": total, "idempotency_key": job.idempotency_key, "fingerprint": fingerprint}
        try:
            with self._database.writing(durable=due_in is None, grows=True) as connection:
                if (key := self._key) is None:
                    key = self._create(connection, JobState.QUEUED, due_in, **final)
                else:
                    self._renew(connection, key)
                    due_at = due_in and NOW + due_in
                    transitions.apply(
                        connection, key, transitions.ACCEPT, queued_at=NOW, due_at=due_at, **final
                    )
                self._store(connection, key, pieces)
                stages.begin(connection, key)
        except exc.IntegrityError as error:
            wanted = job.idempotency_key
            if wanted is None or with_idempotency_key(self._database, wanted) is None:
                raise
            raise KeyTakenError("another job has this idempotency key") from error
        if job.queue is not None:
            self._database.notify(Channel.JOB_QUEUED)

    def discard(self) -> None:
        if self._key is not None:
            removal.delete(self._database, self._key, transitions.ABANDON)

    def _due_in(self) -> float | None:
        """When the queued job counts as abandoned, if it is of no use without its caller."""
        if self._job.kind == TRANSIENT_KIND:
            return TRANSIENT_SECONDS
        return removal.grace_seconds(self._database) if self._job.queue is None else None

    def _store(
        self, connection: Connection, key: int, pieces: Sequence[StoredBatch | Part]
    ) -> None:
        attachments.add(connection, key, [each for each in pieces if isinstance(each, Part)])
        if batches := [each for each in pieces if isinstance(each, StoredBatch)]:
            inputs.add(connection, key, batches)
            self._total = batches[-1].last_case
            if self._job.stages[0] == Stage.CASES:
                add_tasks(connection, key, [(b.first_case, b.last_case, 0) for b in batches])

    def _create(
        self, connection: Connection, state: JobState, due_in: float | None, **more: object
    ) -> int:
        values = self._job._replace(idempotency_key=None)._asdict() | more
        values |= {"stages": " ".join(self._job.stages), "stage": self._job.stages[0]}
        values |= {"id": self.id, "state": state, "due_in": due_in}
        del values["bundles"]
        key: int = connection.execute(_CREATE, values).scalar_one()
        if bundles := set(self._job.bundles):
            connection.execute(_ADD_BUNDLES, [{"job": key, "bundle": each} for each in bundles])
        return key

    def _renew(self, connection: Connection, key: int) -> None:
        """Also locks the job's row."""
        # The id too, because a crash of the database can take back a key and give it out again.
        ours = jobs.c.key == key, jobs.c.id == self.id, jobs.c.state == JobState.UPLOADING
        statement = update(jobs).where(*ours).values(due_at=removal.deadline(self._database))
        if not connection.execute(statement).rowcount:
            raise UploadLostError(
                "the upload was interrupted for too long and has been cleared away; submit it again"
            )
