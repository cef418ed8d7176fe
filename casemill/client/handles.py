"""`Client` and `Job`: the public face of the client."""

from __future__ import annotations

import io
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any, Self

from casemill.client.connection import Connection
from casemill.client.routes import Routes
from casemill.errors import NotFoundError, UnavailableError, WaitTimeoutError
from casemill.options import MOST_IDS, JobOptions
from casemill.records import (
    ENDED_STATES,
    CaseFilter,
    CaseRecord,
    JobRecord,
    JobState,
    ProblemRecord,
    WorkerRecord,
)
from solvers.atomic_files import replacing

_DEFAULT_URL = "http://127.0.0.1:8640"
# Below the minute after which many proxies drop a silent request.
_POLL_SECONDS = 30
_OUTAGE_PAUSE_SECONDS = 0.5


class Client:
    """A casemill server. Safe to share between threads.

    `url` and `token` default to CASEMILL_URL and CASEMILL_TOKEN. `timeout` is the seconds that the
    server may stay silent. A request that finds it away or full is tried `retries` more times.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 5,
    ) -> None:
        url = url or os.environ.get("CASEMILL_URL") or _DEFAULT_URL
        token = token or os.environ.get("CASEMILL_TOKEN") or None
        self._routes = Routes(Connection(url, token, timeout, retries))

    def __repr__(self) -> str:
        return f"Client({self._routes.connection.place!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._routes.close()

    def submit(
        self,
        problem: str,
        file: str | os.PathLike[str] | bytes | IO[bytes],
        *,
        name: str | None = None,
        cases_per_task: int | None = None,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        idempotency_key: str | None = None,
        webhook: str | None = None,
    ) -> Job:
        """Upload a file, given as a path, as bytes or as a binary stream.

        `problem` may be "auto". Limits are per case, in seconds and MB. Raises BadInputError, with
        `line` and `case`, if the file is refused.
        """
        options = JobOptions(
            "solve",
            name,
            cases_per_task,
            time_limit,
            memory_limit,
            idempotency_key,
            webhook=webhook,
        )
        with _opened(file) as stream:
            path = getattr(stream, "name", None)
            filename = path if isinstance(path, str) else None
            return Job(self._routes, *self._routes.submit(problem, stream, filename, options))

    def job(self, id: str) -> Job:
        """The job with this id, or with a unique prefix of it."""
        return Job(self._routes, self._routes.job(id))

    def jobs(
        self, state: JobState | None = None, *, ids: Iterable[str] | None = None
    ) -> Iterator[Job]:
        """Newest first, fetched page by page. With `ids`, those of them that exist, in no order."""
        if ids is None:
            return (Job(self._routes, record) for record in self._routes.jobs(state))
        found = self._routes.jobs_with_ids(dict.fromkeys(ids))
        return (Job(self._routes, record) for record in found if state in (None, record["state"]))

    def wait(self, jobs: Iterable[Job], timeout: float | None = None) -> list[Job]:
        """`Job.wait` for many jobs, with one request for each 200. Returns them, up to date.

        Raises WaitTimeoutError after `timeout` seconds, and NotFoundError if one was deleted.
        """
        waited = list(jobs)
        # None is taken for ended unseen: it may have been retried since.
        left = list(dict.fromkeys(job.id for job in waited))
        records: dict[str, JobRecord] = {}

        def ask(seconds: float) -> str | None:
            deadline = time.monotonic() + seconds
            for at in range(0, len(left), MOST_IDS):
                ids, rest = left[at : at + MOST_IDS], max(0, deadline - time.monotonic())
                found = {job["id"]: job for job in self._routes.jobs_once_ended(ids, rest)}
                if gone := next((each for each in ids if each not in found), None):
                    raise NotFoundError(f"there is no job '{gone}'")
                records.update(found)
            left[:] = [each for each in left if records[each]["state"] not in ENDED_STATES]
            return (records[left[0]]["notice"] or "") if left else None

        try:
            reason = _ask_until_ended(ask, timeout)
        finally:
            for job in waited:
                job.record = records.get(job.id, job.record)
        if reason is not None:
            late = f"{len(left):,} of {len(waited):,} jobs have not ended after {timeout:g} s"
            raise WaitTimeoutError(f"{late}: {reason}" if reason else late)
        return waited

    def workers(self) -> list[WorkerRecord]:
        return self._routes.workers()

    def problems(self) -> list[ProblemRecord]:
        return self._routes.problems()


class Job:
    """A job, from `Client`. `record` is as last seen; `refresh` and `wait` bring it up to date."""

    def __init__(self, routes: Routes, record: JobRecord, notes: Sequence[str] = ()) -> None:
        self._routes = routes
        self.record = record
        #: What was mended while the file was read. Only `Client.submit` fills it.
        self.notes = list(notes)

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.state}>"

    @property
    def id(self) -> str:
        return self.record["id"]

    @property
    def state(self) -> JobState:
        return self.record["state"]

    def refresh(self) -> Self:
        self.record = self._routes.job(self.id)
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Wait, through outages, until the job is done, failed or cancelled; see `state`.

        Raises WaitTimeoutError, a TimeoutError, after `timeout` seconds. The job goes on.
        """

        def ask(seconds: float) -> str | None:
            self.record = self._routes.job_once_ended(self.id, seconds)
            return None if self.state in ENDED_STATES else self.record["notice"] or ""

        if (reason := _ask_until_ended(ask, timeout)) is not None:
            late = f"job {self.id} has not ended after {timeout:g} s"
            raise WaitTimeoutError(f"{late}: {reason}" if reason else late)
        return self

    def output(self, *, partial: bool = False) -> str:
        """The judge output. Unless `partial`, raises JobNotEndedError or JobFailedError."""
        return b"".join(self._routes.output(self.id, partial)).decode()

    def download(self, path: str | os.PathLike[str], *, partial: bool = False) -> None:
        """Stream the judge output into a file, which appears whole or not at all."""
        with replacing(path) as stream:
            stream.writelines(self._routes.output(self.id, partial))

    def cases(
        self, state: CaseFilter | None = None, *, slowest: int | None = None
    ) -> Iterator[CaseRecord]:
        """In case order or, with `slowest`, that many of the slowest. Fetched page by page."""
        return self._routes.cases(self.id, state, slowest)

    def case(self, number: int) -> CaseRecord:
        """Cases count from 1."""
        return self._routes.case(self.id, number)

    def case_input(self, first: int, last: int | None = None) -> bytes:
        """Case `first`, or the cases up to `last`, as an input file of their own."""
        return b"".join(self._routes.case_input(self.id, first, first if last is None else last))

    def report(self) -> dict[str, Any]:
        """The record of a check or a judging. Raises JobNotEndedError until it has ended."""
        return self._routes.report(self.id)

    def cancel(self) -> Self:
        self.record = self._routes.cancel(self.id)
        return self

    def retry(self, *, time_limit: float | None = None, memory_limit: float | None = None) -> Self:
        """Queue the cases that have no answer. A limit that is not given stays as it was."""
        self.record = self._routes.retry(self.id, time_limit, memory_limit)
        return self

    def delete(self) -> None:
        self._routes.delete(self.id)


def _ask_until_ended(ask: Callable[[float], str | None], timeout: float | None) -> str | None:
    """Repeat a long poll, through outages, until it gives None or the time is up.

    `ask` gets the seconds that it may wait, and gives why the wait goes on, if that is known.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)

    def left(most: float) -> float:
        return max(0, min(most, deadline - time.monotonic()))

    while True:
        try:
            reason = ask(left(_POLL_SECONDS))
        except UnavailableError as error:
            reason = str(error)
            time.sleep(left(_OUTAGE_PAUSE_SECONDS))
        if reason is None or time.monotonic() >= deadline:
            return reason


def _opened(file: str | os.PathLike[str] | bytes | IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    if isinstance(file, str | os.PathLike):
        return Path(file).open("rb")
    return io.BytesIO(file) if isinstance(file, bytes | bytearray) else nullcontext(file)
