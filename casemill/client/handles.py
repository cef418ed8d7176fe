"""`Client` and `Job`: the public face of the client."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

from casemill.client import arguments
from casemill.client.arguments import File, SourceFile
from casemill.client.connection import Connection
from casemill.client.forms import JobForm
from casemill.client.routes import Routes
from casemill.errors import NotFoundError, UnavailableError, WaitTimeoutError
from casemill.paging import MOST_IDS
from casemill.records import (
    ENDED_STATES,
    CaseFilter,
    CaseRecord,
    JobRecord,
    JobState,
    LanguageRecord,
    ProblemRecord,
    WorkerRecord,
)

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

    def submit(self, problem: str, file: File, **options: Any) -> Job:
        """Upload a file, given as a path, as bytes or as a binary stream.

        `problem` may be "auto". `options` are the command line's, such as `time_limit=2`. Raises
        BadInputError, with `line` and `case`, if the file is refused.
        """
        chosen = arguments.options_for("solve", options)
        with arguments.opened(file) as stream:
            filename = arguments.name_of(stream)
            return Job(self._routes, *self._routes.submit(problem, stream, filename, chosen))

    def solve(
        self,
        solver: SourceFile,
        file: File,
        *,
        language: str | None = None,
        **options: Any,
    ) -> Job:
        """Have the workers build `solver` and solve `file`, whose format they infer.

        Code is a path, or a file name and its text. Raises CodeNotAllowedError unless the server
        allows it. `options` are as those of `submit`.
        """
        with JobForm(arguments.options_for("solve", options)) as form:
            arguments.add_source(form, "solver", solver, language)
            arguments.add_file(form, "file", file)
            return Job(self._routes, *self._routes.submit_form(form))

    def check(
        self,
        file: File,
        *,
        program: SourceFile | None = None,
        output: File | None = None,
        expect: File | None = None,
        solver: SourceFile | None = None,
        problem: str | None = None,
        checker: SourceFile | None = None,
        language: str | None = None,
        **options: Any,
    ) -> Job:
        """Find the cases of `file` that a `program` or an `output` gets wrong; see `Job.report`.

        The right answers are `expect`, or those of `solver` or `problem`. `language` is the
        program's, or with no program the solver's.
        """
        with JobForm(arguments.options_for("check", options), problem=problem) as form:
            arguments.add_source(form, "program", program, language)
            arguments.add_source(form, "solver", solver, None if program else language)
            arguments.add_source(form, "checker", checker)
            for field, given in ("expect", expect), ("output", output), ("file", file):
                arguments.add_file(form, field, given)
            return Job(self._routes, *self._routes.submit_form(form))

    def judge(
        self,
        tests: File | Job,
        program: SourceFile,
        *,
        checker: SourceFile | None = None,
        interactor: SourceFile | None = None,
        language: str | None = None,
        **options: Any,
    ) -> Job:
        """Run `program` on each test; see `Job.report`.

        `tests` is a folder or zip, or else a published name. An earlier judging in its place gives
        that one's tests, which then are not sent again.
        """
        with JobForm(arguments.options_for("judge", options)) as form:
            arguments.add_source(form, "program", program, language)
            arguments.add_source(form, "checker", checker)
            arguments.add_source(form, "interactor", interactor)
            if isinstance(tests, Job):
                form.parameters["tests_of"] = tests.id
            else:
                arguments.add_tests(form, tests)
            return Job(self._routes, *self._routes.submit_form(form))

    def publish(self, folder: str | os.PathLike[str], name: str | None = None) -> ProblemRecord:
        """Store a pack, test set or Kattis package, from a folder or a zip, for all workers.

        `name` is by default a pack's own, or else the folder's. Only an admin may do this.
        """
        from casemill.publishable import label_of

        files = arguments.folder_bundle(folder)
        return self._routes.publish(files, name, label_of(os.fspath(folder)))[0]

    def unpublish(self, name: str) -> None:
        self._routes.unpublish(name)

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

    def languages(self) -> list[LanguageRecord]:
        """Those in which the live workers run uploaded code."""
        return self._routes.languages()


class Job:
    """A job, from `Client`. `record` is as last seen; `refresh` and `wait` bring it up to date."""

    def __init__(self, routes: Routes, record: JobRecord, notes: Sequence[str] = ()) -> None:
        self._routes = routes
        self.record = record
        #: What was mended while the files were read. Only a job that was just submitted has any.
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
        """The judge output. Unless `partial`, raises JobNotEndedError or JobFailedError.

        Bytes that are not UTF-8 become U+FFFD here; `output_bytes` and `download` keep them.
        """
        return self.output_bytes(partial=partial).decode(errors="replace")

    def output_bytes(self, *, partial: bool = False) -> bytes:
        return b"".join(self._routes.output(self.id, partial))

    def download(self, path: str | os.PathLike[str], *, partial: bool = False) -> None:
        """Stream the judge output into a file, which appears whole or not at all."""
        from casemill_core.atomic_files import replacing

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
