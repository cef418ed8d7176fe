"""Storing a file as a job. Nothing is published here: workers find the job in the database."""

import hashlib
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from db import jobs
from db.database import Database
from db.errors import KeyTakenError, StoreError
from db.inputs import StoredBatch
from db.uploads import NewJob, Upload
from solvers.batch import Batch, numbers_to_bytes
from worker.batches import packed, split

# Short transactions, so that other jobs go on during a large upload.
_BYTES_PER_COMMIT = 4 << 20
_TASKS_PER_COMMIT = 2000


def submit(
    database: Database, job: NewJob, batches: Iterable[Batch], cases_per_task: int | None
) -> str:
    """The id of the accepted job, which is an earlier one if the same request was made before.

    Raises KeyTakenError if the idempotency key belongs to a different request.
    """
    upload = Upload(database, job)
    fingerprint = _Fingerprint(job, cases_per_task)
    if job.idempotency_key is not None:
        batches = fingerprint.watch(batches)
    try:
        with _kept_alive(upload, database.lease_seconds / 2):
            rest = _store_most(upload, map(packed, split(batches, cases_per_task)))
            upload.accept(rest, fingerprint.text() if job.idempotency_key is not None else None)
    except BaseException as error:
        # If this fails too, the next sweep does it.
        with suppress(StoreError):
            upload.discard()
        if isinstance(error, KeyTakenError):
            earlier = jobs.with_idempotency_key(database, job.idempotency_key or "")
            if earlier is not None and earlier.fingerprint == fingerprint.text():
                return earlier.id
        raise
    return upload.id


def _store_most(upload: Upload, pieces: Iterable[StoredBatch]) -> list[StoredBatch]:
    held: list[StoredBatch] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece.data) + 2 * len(piece.lines)
        if size >= _BYTES_PER_COMMIT or len(held) >= _TASKS_PER_COMMIT:
            upload.add(held)
            held, size = [], 0
    return held


@contextmanager
def _kept_alive(upload: Upload, period: float) -> Iterator[None]:
    """From a thread, because the input may be a pipe that is silent for minutes."""
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(period):
            with suppress(StoreError):
                upload.keep_alive()

    threading.Thread(target=beat, name="upload", daemon=True).start()
    try:
        yield
    finally:
        finished.set()


class _Fingerprint:
    """A digest of a request that does not depend on where batches were cut."""

    def __init__(self, job: NewJob, cases_per_task: int | None) -> None:
        limits = [limit and float(limit) for limit in (job.time_limit, job.memory_limit)]
        options = [job.problem, job.version, job.name, *limits, cases_per_task]
        self._options = ascii(options).encode()
        self._data = hashlib.sha256()
        self._lines = hashlib.sha256()

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self._data.update(batch.data)
            self._lines.update(numbers_to_bytes(batch.lines))
            yield batch

    def text(self) -> str:
        parts = self._data.digest() + self._lines.digest() + self._options
        return hashlib.sha256(parts).hexdigest()
