"""`Client` and `Job`: the public face of the client."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from casemill.client import arguments
from casemill.client.arguments import File, Pair, Records, SourceFile
from casemill.client.forms import JobForm
from casemill.client.routes import Routes
from casemill.errors import UnavailableError, WaitTimeoutError
from casemill.publishable import label_of
from casemill.records import (
    CaseFilter,
    CaseRecord,
    JobRecord,
    JobState,
    LanguageRecord,
    ProblemRecord,
    StandingRecord,
    WorkerRecord,
)
from casemill.waiting import has_ended, watch
from casemill_core.options import Kind

_DEFAULT_URL = "http://127.0.0.1:8640"
# Below the minute after which many proxies drop a silent request.
_POLL_SECONDS = 30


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
        self._routes = Routes(url, token, timeout, retries)

    def __repr__(self) -> str:
        return f"Client({self._routes.place!r})"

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
        return self._submit("solve", options, {}, {"file": file}, problem=problem)

    def solve(self, solver: SourceFile, file: File, **options: Any) -> Job:
        """Have the workers build `solver` and solve `file`, whose format they infer.

        Code is a path, or a file name and its text. Raises CodeNotAllowedError unless the server
        allows it. `options` are as those of `submit`.
        """
        return self._submit("solve", options, {"solver": solver}, {"file": file})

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
        **options: Any,
    ) -> Job:
        """Find the cases of `file` that a `program` or an `output` gets wrong; see `Job.report`.

        The right answers are `expect`, or those of `solver` or `problem`. `language` is the
        program's, or with no program the solver's.
        """
        code = {"program": program, "solver": solver, "checker": checker}
        files = {"expect": expect, "output": output, "file": file}
        return self._submit("check", options, code, files, problem=problem)

    def judge(
        self,
        tests: File | Iterable[Pair] | Job,
        program: SourceFile,
        *,
        checker: SourceFile | None = None,
        interactor: SourceFile | None = None,
        **options: Any,
    ) -> Job:
        """Run `program` on each test; see `Job.report`.

        `tests` is a folder or zip, or else a published name, or (input, answer) pairs. An earlier
        judging in its place gives that one's tests, which then are not sent again.
        """
        code = {"program": program, "checker": checker, "interactor": interactor}
        if isinstance(tests, Job):
            return self._submit("judge", options, code, {}, tests_of=tests.id)
        return self._submit("judge", options, code, {"tests": tests})

    def eval(
        self,
        problems: Records,
        samples: Records | None = None,
        *,
        checker: SourceFile | None = None,
        **options: Any,
    ) -> Job:
        """Run each sample on its problem's tests; see `Job.report` and `Job.results`.

        Each is a file or an iterable of dictionaries, and `problems` may be a published name.
        Without `samples`, the problems' own solutions are run.
        """
        files = {"problems": problems, "samples": samples}
        return self._submit("eval", options, {"checker": checker}, files)

    def publish(
        self,
        folder: str | os.PathLike[str],
        name: str | None = None,
        *,
        checker: SourceFile | None = None,
        interactor: SourceFile | None = None,
        open_tests: bool = False,
        **options: Any,
    ) -> ProblemRecord:
        """Store a pack, test set or package, from a folder or a zip, for all workers. For admins.

        `name` is by default a pack's own, or else the folder's. `options` are `judge`'s limits
        and comparison options, which then hold for every member.
        """
        files, label = arguments.folder_bundle(folder), label_of(os.fspath(folder))
        with JobForm(arguments.options_for("judge", options)) as form:
            for role, source in ("checker", checker), ("interactor", interactor):
                if source is not None:
                    arguments.add_source(form, role, source, None)
            return self._routes.send_problem(form, files, name, label, open_tests=open_tests)[0]

    def standings(self, name: str, *, best: bool = False) -> list[StandingRecord]:
        """Each owner's latest job on a published problem, or their best. For admins."""
        return self._routes.standings(name, best=best)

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
        return _wait(self._routes, list(jobs), timeout)

    def workers(self) -> list[WorkerRecord]:
        return self._routes.workers()

    def problems(self) -> list[ProblemRecord]:
        return self._routes.problems()

    def languages(self) -> list[LanguageRecord]:
        """Those in which the live workers run uploaded code."""
        return self._routes.languages()

    def _submit(
        self,
        kind: Kind,
        keywords: Mapping[str, Any],
        code: Mapping[str, SourceFile | None],
        files: Mapping[str, Any],
        **parameters: str | None,
    ) -> Job:
        """`code` and `files` go by the form's fields. A `language` is that of the first code.

        In an eval it is that of the samples.
        """
        options = arguments.options_for(kind, keywords)
        with JobForm(options, **parameters) as form:
            given = [(role, source) for role, source in code.items() if source is not None]
            for index, (role, source) in enumerate(given):
                is_first = not index and kind != "eval"
                language = options.language if is_first else None
                arguments.add_source(form, role, source, language, files.values())
            for field, file in files.items():
                if field == "tests":
                    arguments.add_tests(form, file)
                elif kind == "eval" and file is not None:
                    arguments.add_records(form, field, file)
                elif file is not None:
                    arguments.add_file(form, field, file)
            return Job(self._routes, *self._routes.submit(form))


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
        _wait(self._routes, [self], timeout)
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

    def results(self, *, partial: bool = False) -> Iterator[dict[str, Any]]:
        """An eval's samples in their order, each with its result. Raises as `output` does."""
        held = b""
        for piece in self._routes.output(self.id, partial):
            *lines, held = (held + piece).split(b"\n")
            yield from map(json.loads, lines)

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
        """Of a check, a judging or an eval. Raises JobNotEndedError until it has ended."""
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


def _wait(routes: Routes, jobs: list[Job], timeout: float | None) -> list[Job]:
    # None is taken for ended unseen: it may have been retried since.
    latest: dict[str, JobRecord] = {}
    outage = None
    try:
        for news in watch(routes.jobs_once_ended, (job.id for job in jobs), _POLL_SECONDS, timeout):
            latest.update((record["id"], record) for record in news)
    except UnavailableError as error:
        outage = error
    finally:
        for job in jobs:
            job.record = latest.get(job.id, job.record)
    if late := [job for job in jobs if job.id not in latest or not has_ended(job.record)]:
        which = f"{len(late):,} of {len(jobs):,} jobs have" if jobs[1:] else f"job {jobs[0].id} has"
        message, reason = (
            f"{which} not ended after {timeout:g} s",
            outage or late[0].record["notice"],
        )
        raise WaitTimeoutError(f"{message}: {reason}" if reason else message)
    return jobs
