"""Storing a job. Nothing is published here: workers find the job in the database."""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from db import jobs
from db.attachments import Attachment, Part, parts_of
from db.chunks import chunked
from db.database import Database
from db.errors import KeyTakenError, StoreError
from db.inputs import StoredBatch
from db.jobs import JobRow
from db.uploads import NewJob, Upload
from solvers.batch import Batch, numbers_to_bytes
from worker.batches import packed, split
from worker.spec import Spec

# Short transactions, so that other jobs go on during a large upload.
_BYTES_PER_COMMIT = 4 << 20
_TASKS_PER_COMMIT = 2000

Piece = StoredBatch | Part


def submit(
    database: Database,
    job: NewJob,
    batches: Iterable[Batch],
    files: Iterable[Part] = (),
    *,
    grouped: bool = False,
) -> str:
    """The id of the accepted job, which is an earlier one if the same request was made before.

    `files` are read after the batches. Raises KeyTakenError if the idempotency key belongs to a
    different request.
    """
    cases_per_task = job.spec["options"].get("cases_per_task")
    upload = Upload(database, job._replace(fixed_tasks=cases_per_task is not None))
    fingerprint = _Fingerprint(job, cases_per_task)
    # A judging's cases only list its tests, whose digest is the job's version.
    if job.idempotency_key is not None and job.kind != "judge":
        batches, files = fingerprint.watch(batches), fingerprint.watch_files(files)
    pieces = chain(stored_pieces(split(batches, cases_per_task, grouped=grouped)), files)
    try:
        with _kept_alive(upload, database.lease_seconds / 2):
            commits = in_commits(pieces)
            last = next(commits, [])
            for commit in commits:
                upload.add(last)
                last = commit
            upload.accept(last, job.idempotency_key and fingerprint.text())
    except BaseException as error:
        # If this fails too, the next sweep does it.
        with suppress(StoreError):
            upload.discard()
        if isinstance(error, KeyTakenError):
            earlier = jobs.with_idempotency_key(database, job.idempotency_key or "")
            if earlier is not None and fingerprint.fits(earlier):
                return earlier.id
        raise
    return upload.id


def stored_pieces(batches: Iterable[Batch]) -> Iterator[Piece]:
    """The batches as the store takes them, with their preamble once."""
    for batch in batches:
        if batch.first == 1 and batch.preamble:
            yield from parts_of(Attachment.PREAMBLE, [batch.preamble])
        yield packed(batch)


def in_commits(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    def size(piece: Piece) -> int:
        return len(piece.data) + (2 * len(piece.lines) if isinstance(piece, StoredBatch) else 0)

    return chunked(pieces, _TASKS_PER_COMMIT, _BYTES_PER_COMMIT, size)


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
    """A digest of a request's files and columns that does not depend on where batches were cut.

    Stored jobs hold these, each with an optional salt after a space, so the way must not change.
    """

    def __init__(self, job: NewJob, cases_per_task: int | None) -> None:
        limits = [limit and float(limit) for limit in (job.time_limit, job.memory_limit)]
        self._job = job
        self._terms = [job.problem, job.version, job.name, *limits, cases_per_task]
        self._data = hashlib.sha256()
        self._lines = hashlib.sha256()

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if batch.first == 1:
                self._lines.update(batch.preamble)
            self._data.update(batch.data)
            self._lines.update(numbers_to_bytes(batch.lines))
            yield batch

    def watch_files(self, files: Iterable[Part]) -> Iterator[Part]:
        for part in files:
            self._data.update(b"%a %d " % (part.name.value, len(part.data)) + part.data)
            yield part

    def text(self, salt: str = "") -> str:
        webhook = self._job.webhook and ascii(self._job.webhook)
        terms = ", ".join(filter(None, [*map(ascii, self._terms), salt, webhook]))
        parts = self._data.digest() + self._lines.digest() + f"[{terms}]".encode()
        return hashlib.sha256(parts).hexdigest()

    def fits(self, earlier: JobRow) -> bool:
        digest, _, salt = (earlier.fingerprint or "").partition(" ")
        return digest == self.text(salt) and _asked(earlier.spec) == _asked(self._job.spec)


def _asked(data: Mapping[str, Any]) -> object:
    """The part of a spec that its request decides and that no stage changes."""
    spec = Spec.from_data(data, None, None)
    return spec.kind, spec.options, [ref.digest for ref in spec.code]
