"""How a command sees its jobs through: the backend, its own workers, the wait, and the undoing."""

from __future__ import annotations

import math
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from casemill.cli import last
from casemill.cli.backend import Backend, backend
from casemill.cli.text import note
from casemill.cli.waiting import wait, with_retries
from casemill.error_mapping import public_errors
from casemill.errors import (
    CasemillError,
    JobFailedError,
    QueueFullError,
    StorageError,
    UsageError,
    stage_error,
)
from casemill.records import JobRecord
from casemill.service.requests import JobRequest
from casemill.settings import Settings

if TYPE_CHECKING:
    from casemill.cli.local import LocalBackend
    from casemill.cli.own_workers import Needs
    from casemill_core.grading.report import Report
    from worker.spec import Spec


def starts_workers(settings: Settings) -> bool:
    """With no broker and no server, a command does the work of its jobs itself."""
    return not settings.broker_url and not settings.server_url


class Driver(ExitStack):
    """`local` and `ref` choose the backend, as for `backend`. Workers end with the block."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        local: bool = False,
        ref: str | None = None,
        concurrency: int | None = None,
    ) -> None:
        super().__init__()
        self._settings = settings or Settings.from_env()
        self._concurrency = concurrency
        self._batch = os.urandom(8).hex()
        self.store: Backend = self.enter_context(backend(self._settings, local=local, ref=ref))

    def submit(self, requests: Sequence[JobRequest], *, waits: bool = False) -> list[str]:
        """The ids of the new jobs. If one request is refused, there are none.

        A command that `waits` goes on after a full queue, once some of its own jobs have ended.
        """
        ids: list[str] = []
        awaited = 0
        requests = [replace(r, options=replace(r.options, batch=self._batch)) for r in requests]
        try:
            while len(ids) < len(requests):
                try:
                    for job_id in self.store.submit_all(requests[len(ids) :], note):
                        ids.append(job_id)
                except QueueFullError:
                    if not waits or awaited == len(ids):
                        raise
                    awaited += math.ceil((len(ids) - awaited) / 2)
                    wait(self.store, ids[:awaited])
        except BaseException:
            # With a key they stay: they may be from an earlier try, and the next will reuse them.
            _undo(self.store.delete, [] if requests[0].options.idempotency_key else ids)
            raise
        if ids:
            last.remember(ids, self._settings, local=not self.store.settings.server_url)
        return ids

    def run(
        self, requests: Sequence[JobRequest], *, own: bool, resume: Sequence[str] | None = None
    ) -> list[JobRecord]:
        """Submit jobs and wait for their end. With `own`, this command's workers do the work.

        `resume` is what `casemill resume JOB` would need after an interruption. Without it the
        jobs are then cancelled, since no other command could finish them.
        """
        needs = self._local.needs(requests) if own else None
        with self._workers(needs and self._confined(needs, requests[0])):
            with_retries(self.store.ping)
            ids = self.submit(requests, waits=True)
            with self._cancelling(ids) if resume is None else resumable(ids, resume):
                return wait(self.store, ids)

    def finish(
        self, job: JobRecord, needs: Needs | None, resume: Sequence[str], timeout: float | None
    ) -> JobRecord:
        """Wait for an earlier job. Given what it `needs`, this command's workers do the work."""
        needs = needs and self._confined(needs, self._local.spec(job["id"]))
        with self._workers(needs), resumable([job["id"]], resume):
            if needs:
                self._local.serve(job["id"])
            return wait(self.store, [job["id"]], timeout)[0]

    def reports(self, jobs: Sequence[JobRecord]) -> list[Report]:
        """Of jobs that have ended. Raises the error of the first that came to no verdict."""
        if job := next((job for job in jobs if job["verdict"] is None), None):
            error = stage_error(job) or JobFailedError(f"job {job['id']} was cancelled")
            if isinstance(error, UsageError):
                # Refused input leaves no job, whether this command or a worker found the fault.
                _undo(self.store.delete, [each["id"] for each in jobs])
            raise error
        return [cast("Report", with_retries(partial(self.store.report, job["id"]))) for job in jobs]

    @property
    def _local(self) -> LocalBackend:
        return cast("LocalBackend", self.store)

    def _confined(self, needs: Needs, job: JobRequest | Spec) -> Needs:
        """Code that is judged may be anybody's. It must not read what the command names."""
        if job.kind not in ("judge", "eval") or not needs.code:
            return needs
        from casemill.service.sandboxes import confine, low_limits

        if too_low := low_limits():
            note(too_low)
        named = [*sys.argv[1:], *(word.partition("=")[2] for word in sys.argv[1:])]
        if isinstance(job, JobRequest):
            is_own_word = True
        else:
            # Others may write in a shared database, so its word does not free the code in it.
            is_own_word = self._settings.database_url.startswith("sqlite")
            named += job.hidden or ()
        if job.options.no_sandbox:
            if is_own_word:
                return needs
            note("--no-sandbox is not taken from a shared database, so the samples are confined")
        return needs._replace(code=confine(needs.code, self._settings, named))

    @contextmanager
    def _workers(self, needs: Needs | None) -> Iterator[None]:
        """They start before the files are read, and leave while the results are printed."""
        if needs is None:
            yield
            return
        from casemill.cli.own_workers import own_workers

        workers = self.enter_context(own_workers(self.store.settings, needs, self._concurrency))
        self._local.own_workers = workers
        for code in needs.built_first:
            code.build()
        yield
        workers.dismiss()

    @contextmanager
    def _cancelling(self, ids: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            _undo(self.store.cancel, ids)
            if isinstance(error, KeyboardInterrupt):
                note("Interrupted. This command cannot be resumed; run it again.")
            raise


@contextmanager
def resumable(ids: Sequence[str], words: Sequence[str]) -> Iterator[None]:
    """If the block is cut short, say how to take the jobs up again."""
    try:
        with public_errors():
            yield
    except (KeyboardInterrupt, StorageError):
        note("Interrupted. Finished cases are kept; to go on:")
        for job_id in ids:
            note(f"  casemill resume {shlex.join([job_id, *words])}")
        raise


def _undo(undo: Callable[[str], object], ids: Sequence[str]) -> None:
    with suppress(CasemillError):
        for job_id in ids:
            undo(job_id)
