"""Storing a new job. It stays hidden, and cannot run, until its last case is in."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, exc, insert, update

from db import attachments, inputs, removal, stages, transitions
from db.attachments import Part
from db.database import Database
from db.errors import KeyTakenError, UploadLostError
from db.expressions import NOW
from db.inputs import StoredBatch
from db.schema import JobState, Stage, job_bundles, jobs
from db.tasks import add_tasks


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
            key = self._store(connection, pieces)
        self._key = key

    def keep_alive(self) -> None:
        """Call within each lease, or the upload is taken for abandoned."""
        if self._key is not None:
            with self._database.writing() as connection:
                self._update(connection, self._key, due_at=removal.deadline(self._database))

    def accept(self, pieces: Sequence[StoredBatch | Part], fingerprint: str | None = None) -> None:
        """Store the rest and queue the job. Once this returns, a crash cannot lose it."""
        try:
            with self._database.writing(durable=True, grows=True) as connection:
                key = self._store(connection, pieces)
                private = self._job.queue is None
                accepted = transitions.apply(
                    connection,
                    key,
                    transitions.ACCEPT,
                    total=self._total,
                    queued_at=NOW,
                    due_at=removal.deadline(self._database) if private else None,
                    idempotency_key=self._job.idempotency_key,
                    fingerprint=fingerprint,
                )
                assert accepted, "`_store` has locked the row"
                stages.begin(connection, key)
        except exc.IntegrityError as error:
            if "idempotency_key" not in str(error.orig):
                raise
            raise KeyTakenError("another job has this idempotency key") from error

    def discard(self) -> None:
        if self._key is not None:
            removal.delete(self._database, self._key, transitions.ABANDON)

    def _store(self, connection: Connection, pieces: Sequence[StoredBatch | Part]) -> int:
        key = self._key
        if key is None:
            key = self._create(connection)
        else:
            self._update(connection, key, due_at=removal.deadline(self._database))
        attachments.add(connection, key, [each for each in pieces if isinstance(each, Part)])
        if batches := [each for each in pieces if isinstance(each, StoredBatch)]:
            inputs.add(connection, key, batches)
            self._total = batches[-1].last_case
            if self._job.stages[0] == Stage.CASES:
                add_tasks(connection, key, [(b.first_case, b.last_case, 0) for b in batches])
        return key

    def _create(self, connection: Connection) -> int:
        counts = ("total", "done", "failed", "task_seconds", "served_at")
        fields = self._job._replace(idempotency_key=None)._asdict()
        bundles = set(fields.pop("bundles"))
        statement = insert(jobs).values(
            **fields | {"stages": " ".join(self._job.stages), "stage": self._job.stages[0]},
            **dict.fromkeys(counts, 0),
            id=self.id,
            state=JobState.UPLOADING,
            timings={},
            marks=[],
            created_at=NOW,
            queued_at=NOW,
            due_at=removal.deadline(self._database),
        )
        key: int = connection.execute(statement.returning(jobs.c.key)).scalar_one()
        if bundles:
            connection.execute(insert(job_bundles), [{"job": key, "bundle": b} for b in bundles])
        return key

    def _update(self, connection: Connection, key: int, **values: object) -> None:
        # The id too, because a crash of the database can take back a key and give it out again.
        ours = jobs.c.key == key, jobs.c.id == self.id, jobs.c.state == JobState.UPLOADING
        if not connection.execute(update(jobs).where(*ours).values(values)).rowcount:
            raise UploadLostError(
                "the upload was interrupted for too long and has been cleared away; submit it again"
            )
