"""Every operation on jobs, for the command line and the server alike.

Methods block, are safe to call from several threads, and raise only casemill's public errors.
`ref` is a job's id or a unique prefix of one. Streams hold no connection between their pieces.

A service acts for one caller. Jobs are found only through `self._jobs`, where those that the caller
may not see do not exist, so an operation needs no check of its own.
"""

import copy
from collections.abc import Collection, Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from casemill import errors
from casemill.error_mapping import public_errors, public_pieces, raises_public_errors
from casemill.paging import every, numbers_in, page
from casemill.records import (
    ENDED_STATES,
    CaseFilter,
    CaseRecord,
    EvalCaseRecord,
    JobRecord,
    LanguageRecord,
    Page,
    ProblemRecord,
    PublicationRecord,
    StandingRecord,
    WorkerRecord,
)
from casemill.service import admission, output, rules, submission
from casemill.service.callers import OPERATOR, Caller
from casemill.service.code_runs import CodeRuns
from casemill.service.intake import Intake
from casemill.service.problems import problem_records, published_record, with_published
from casemill.service.published_packs import PublishedPack
from casemill.service.requests import JobRequest, Note
from casemill.service.serializers import (
    case_record,
    job_record,
    language_records,
    spec_of,
    verdicts_are_final,
    worker_record,
)
from casemill.service.tokens import NamedTokens
from casemill.service.visibility import VisibleJobs
from casemill.settings import Settings
from casemill_core.execution import cache
from casemill_core.options import Options
from casemill_core.problems.registry import get_problem
from db import cases, events, histogram, jobs, problems, removal, retries, samples, totals, workers
from db.database import Database
from db.jobs import Backlog, JobRow
from db.verdicts import count as count_verdicts
from db.workers import Activity
from solvers.batch import Batch
from solvers.errors import ProblemError
from solvers.problem import Problem
from worker.catalog import Catalog
from worker.queues import queue_for
from worker.spec import Spec

if TYPE_CHECKING:
    from casemill.publishable import NewProblem
    from casemill.service.problem_tests import ProblemTests
    from casemill.service.second_attempts import Retry, Submission
    from casemill.service.standings import Scoreboard
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import Program

# For each kind of job, the module whose `submit` stores one. Loaded on demand.
_SUBMITTERS = {
    "solve": ".submission",
    "check": ".submission",
    "judge": ".judging",
    "eval": ".evals",
}


@raises_public_errors
class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._database = Database(settings.database_url, settings.lease_seconds)
        self.caller = OPERATOR

    def acting_for(self, caller: Caller) -> Self:
        """The same service, with the same connections, as that caller sees it."""
        service = copy.copy(self)
        service.caller = caller
        return service

    @property
    def tokens(self) -> NamedTokens:
        return NamedTokens(self._database, self.caller)

    @property
    def code_runs(self) -> CodeRuns:
        return CodeRuns(self._database)

    @property
    def _jobs(self) -> VisibleJobs:
        return VisibleJobs(self._database, self.caller)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def ping(self) -> None:
        """Reach the database, and create or upgrade its schema."""
        with self._database.reading():
            pass

    def submit(self, request: JobRequest, note: Note = lambda text: None) -> JobRecord:
        [job_id] = self.submit_all([request], note)
        return self.job(job_id)

    def submit_all(self, requests: Iterable[JobRequest], note: Note) -> Iterator[str]:
        """The id of each job, once all its files are stored. A refused request leaves no job."""
        intake = Intake(self._database, self.settings, self.caller, note, self.problem)
        with public_errors():
            for request in requests:
                admission.check_webhook(request.options.webhook, self.settings)
                yield import_module(_SUBMITTERS[request.kind], __package__).submit(intake, request)

    def tests(
        self, name: str, files: "Bundle | BinaryIO | None" = None, *, has_checker: bool = False
    ) -> "ProblemTests":
        """The tests that are published as `name`, or else `files`, which may be a seekable zip."""
        from casemill.service import problem_tests, publishing

        if files is None:
            return problem_tests.of_name(self._database, name, has_checker=has_checker)
        bundle = publishing.as_bundle(files, name, self.settings)
        return problem_tests.of_upload(bundle, name, has_checker=has_checker)

    def tests_of(self, ref: str, *, has_checker: bool) -> "ProblemTests":
        from casemill.service import problem_tests

        job = self._find(ref)
        return problem_tests.of_job(self._database, job, spec_of(job), has_checker=has_checker)

    def problem(self, name: str) -> Problem:
        """The problem that is installed here under this name, or else published."""
        try:
            return get_problem(name, self.settings.packs_folder)
        except ProblemError:
            if pack := self.published_pack(name):
                return pack
            raise

    def published_pack(self, name: str) -> PublishedPack | None:
        from casemill.service import publishing

        found = publishing.find(self._database, name)
        return PublishedPack(found) if found else None

    def sandboxed_pack(self, name: str) -> Problem | None:
        """A published pack that this process can run. For commands: a server runs no code."""
        if (pack := self.published_pack(name)) is None:
            return None
        from casemill.service.sandboxes import command_sandbox

        sandbox = command_sandbox(self.settings, pack.name, pack.ref.languages)
        return Catalog(self._database, (), (), sandbox).problem(pack.ref)

    def check_room(self, ahead: int, own_ahead: int, idempotency_key: str | None) -> None:
        """Raises QueueFullError unless a new job fits; see `admission.check_room`."""
        try:
            admission.check_room(self._database, self.settings, self.caller, ahead, own_ahead)
        except errors.QueueFullError:
            if idempotency_key is None or not self._jobs.knows_key(idempotency_key):
                raise

    def job(self, ref: str) -> JobRecord:
        return self._records([self._find(ref)])[0]

    def unfinished(self, ids: Collection[str]) -> set[str]:
        """Of jobs that their callers were given already, those that are queued or running."""
        return jobs.unfinished(self._database, ids)

    def jobs_with_ids(self, ids: Collection[str]) -> list[JobRecord]:
        """In few queries and in no order. A job that is gone is left out."""
        return self._records(self._jobs.with_ids(ids))

    def jobs_page(
        self,
        state: str | None,
        cursor: str | None,
        limit: int,
        refs: Collection[str] | None = None,
        statuses: Collection[str] | None = None,
    ) -> Page[JobRecord]:
        """Newest first. With `refs` only those jobs, of which unknown ones are left out.

        A job's status is its verdict or, if it has none, its state.
        """
        before = numbers_in(cursor, 1)[0] if cursor else None
        found = self._jobs.newest(state, before, limit + 1, refs, statuses)
        return page(self._records(found), [(job.key,) for job in found], limit)

    def jobs(self, state: str | None = None) -> Iterator[JobRecord]:
        """Newest first."""
        return every(lambda cursor, limit: self.jobs_page(state, cursor, limit))

    def cases_page(
        self,
        ref: str,
        state: CaseFilter | None,
        slowest: bool,
        cursor: str | None,
        limit: int,
        most_text: int | None = None,
        *,
        problem: str | None = None,
        verdict: str | None = None,
    ) -> Page[CaseRecord]:
        """In case order, the cursor is the number of the last case seen.

        A page of large answers has fewer cases, unless `most_text` shortens every text.
        `verdict` chooses among refused cases or an eval's ended samples, as `problem` does.
        """
        job = self._find(ref)
        positions: list[tuple[int, ...]]
        if slowest and not job.is_timed:
            return page([], [], limit)
        if slowest:
            time, number = numbers_in(cursor, 2) if cursor else (0, 0)
            after = (time, number) if cursor else None
            found = cases.slowest(self._database, job.key, state, after, limit + 1, most_text)
            positions = [(case.nanoseconds or 0, case.number) for case in found]
        else:
            number = numbers_in(cursor, 1)[0] if cursor else 0
            where = samples.matching(problem, verdict)
            found = cases.in_order(
                self._database, job.key, state, number, limit + 1, most_text, where
            )
            positions = [(case.number,) for case in found]
        tests = output.tests(self._database, job, [case.number for case in found])
        records = [case_record(case, job, tests.get(case.number)) for case in found]
        return page(records, positions, limit, is_cut=found.is_cut)

    def cases(
        self, ref: str, state: CaseFilter | None = None, slowest: int | None = None
    ) -> Iterator[CaseRecord]:
        """In case order or, with `slowest`, that many of the slowest ended cases."""
        by_time = slowest is not None
        return every(lambda at, limit: self.cases_page(ref, state, by_time, at, limit), slowest)

    def case(self, ref: str, number: int) -> CaseRecord:
        output.require_cases(self._find(ref), number, number)
        found = self.cases_page(ref, None, False, str(number - 1), 1)["items"]
        if not found:
            raise errors.NotFoundError("the job was deleted while it was being read")
        return found[0]

    def sample(self, ref: str, number: int) -> EvalCaseRecord:
        """A case of an eval, with its program and its first failed test."""
        from casemill.service.samples import sample

        output.require_cases(job := self._find(ref), number, number)
        return sample(self._database, job, number)

    def refusals(self, job: JobRecord) -> dict[str, int]:
        """How many of a check's cases have each verdict other than `accepted`."""
        return {} if job["kind"] == "solve" else count_verdicts(self._database, job["id"])

    def output(self, ref: str, partial: bool = False) -> Iterator[bytes]:
        """The judge output. Refuses at once, not at the first piece."""
        return public_pieces(output.judge_output(self._database, self._find(ref), partial=partial))

    def batches(self, ref: str, first: int, last: int) -> Iterator[Batch]:
        return public_pieces(output.batches(self._database, self._find(ref), first, last))

    def case_input(self, ref: str, first: int, last: int, ends: bool = False) -> Iterator[bytes]:
        """Those cases as an input file of their own. With `ends`, none of those between."""
        return public_pieces(output.case_input(self._database, self._find(ref), first, last, ends))

    def report(self, ref: str) -> dict[str, Any]:
        """The record of a check or a judging that has ended."""
        return output.report(self._database, self._find(ref))

    def outline(self, ref: str) -> dict[str, Any] | None:
        """The small part of the report that a page shows. None while there is no report."""
        return output.outline(self._database, self._find(ref))

    def verdicts_are_final(self, ref: str) -> bool:
        return verdicts_are_final(self._find(ref))

    def jobs_on_same_tests(self, ref: str, cursor: str | None, limit: int) -> Page[JobRecord]:
        """The judgings on the same tests as this one, itself included. Newest first."""
        before = numbers_in(cursor, 1)[0] if cursor else None
        found = self._jobs.on_tests(self._find(ref), before, limit + 1)
        return page(self._records(found), [(job.key,) for job in found], limit)

    def retriable(self, ids: Collection[str]) -> "dict[str, Retry]":
        """By id, in which ways a retry can help."""
        from casemill.service.second_attempts import retry

        return {job.id: retry(self._database, job, self.caller) for job in self._jobs.with_ids(ids)}

    def as_sent(self, ref: str) -> "Submission":
        """What the job's owner sent, to be shown or sent again."""
        from casemill.service.second_attempts import submission

        return submission(self._database, self._find(ref))

    def cancel(self, ref: str) -> JobRecord:
        jobs.cancel(self._database, self._find(ref).key)
        return self.job(ref)

    def retry(
        self, ref: str, time_limit: float | None = None, memory_limit: float | None = None
    ) -> JobRecord:
        """Queue the cases that have no answer. A limit that is None stays as it was."""
        asked, job = Options(time_limit=time_limit, memory_limit=memory_limit), self._find(ref)
        if asked.given() and (job.secret or job.edition) and not self.caller.admin:
            from casemill.service import publications

            rules.are_kept(
                job.problem, publications.limits_for(self._database, job), asked, self.caller
            )
        if job.queue is None:
            raise errors.ConflictError(
                f"job {job.id} is a {job.kind}, whose program is not stored; "
                f"run the {job.kind} again"
            )
        if self.caller.name and job.state in ("failed", "cancelled"):
            self.check_room(0, 0, None)
        retries.retry(self._database, job.key, time_limit, memory_limit)
        return self.job(ref)

    def delete(self, ref: str) -> None:
        job = self._find(ref)
        removal.delete(self._database, job.key)
        # Workers clean their own machines, but none need be running on this one.
        cache.remove_folders_of(job.id)

    def finish_deletions(self) -> None:
        """Remove what is left of deletions that were broken off, as by a full disk."""
        removal.finish_deletions(self._database)

    def spec(self, ref: str) -> Spec:
        return spec_of(self._find(ref))

    def change_solver(self, ref: str, solver: "Problem | Program") -> None:
        """Let another version of the job's problem or source file solve the cases that are left."""
        job = self._find(ref)
        spec = submission.with_solver(spec_of(job), solver)
        version, queue = spec.code[0].digest, queue_for(spec)
        jobs.change_solver(self._database, job.key, version, queue, spec.to_data())

    def workers(self) -> list[WorkerRecord]:
        return self._jobs.with_visible_work(list(map(worker_record, workers.alive(self._database))))

    def problems(self) -> list[ProblemRecord]:
        return with_published(problem_records(self.settings), self.published())

    def languages(self) -> list[LanguageRecord]:
        return language_records(self.workers())

    def published(self) -> list[ProblemRecord]:
        return list(map(published_record, problems.listed(self._database)))

    def publish(self, new: "NewProblem") -> tuple[ProblemRecord, list[str]]:
        """The record, and remarks about what was passed over."""
        from casemill.service import publishing

        self.caller.require_admin("publish")
        return publishing.publish(self._database, self.settings, new)

    def publication(self, name: str) -> PublicationRecord:
        """A published problem with its limits, rules and samples, which anyone may see."""
        from casemill.service import publications

        return publications.record(self._database, name)

    def unpublish(self, name: str) -> None:
        from casemill.service import publishing

        self.caller.require_admin("unpublish")
        publishing.unpublish(self._database, name)

    def standings(self, name: str, *, best: bool = False) -> list[StandingRecord]:
        """A row for each owner of a job on this problem, which may have been withdrawn since."""
        from casemill.service import standings

        self.caller.require_admin("read the standings")
        return standings.standings(self._database, self._jobs, name, best=best)

    def scoreboard(self, name: str, *, best: bool = False) -> "Scoreboard":
        """The standings with each test's verdict. A member gets their own row alone."""
        from casemill.service import standings

        tests = self.tests(name).suite.entries
        return standings.scoreboard(self._database, self._jobs, name, tests, best=best)

    def backlog(self) -> Backlog:
        return self._jobs.backlog()

    def totals(self) -> dict[str, float]:
        """Counters that only grow; db.totals names them."""
        self.caller.require_admin("read the metrics")
        return totals.read(self._database)

    def solve_times(self, ref: str) -> list[tuple[float, float, int]]:
        """A histogram of the done cases: (from seconds, to seconds, cases), without empty bars."""
        counts = sorted((int(bucket), n) for bucket, n in self._find(ref).timings.items())
        return [(histogram.upper_seconds(b - 1), histogram.upper_seconds(b), n) for b, n in counts]

    def activity(self, ref: str, periods: int) -> tuple[float, list[Activity]]:
        """The job's life cut into equal periods: their seconds, and each worker's cases in each."""
        job = self._find(ref)
        if job.started_at is None:
            return 0.0, []
        seconds = (max((job.finished_at or job.now) - job.started_at, 0) + 0.002) / periods
        return seconds, workers.activity(self._database, job.key, job.started_at, seconds)

    def _find(self, ref: str) -> JobRow:
        return self._jobs.find(ref)

    def _records(self, found: list[JobRow]) -> list[JobRecord]:
        moving = any(job.state not in ENDED_STATES for job in found)
        alive = workers.alive(self._database) if moving else []
        told = events.latest(self._database, [job.key for job in found if job.webhook])
        return [job_record(job, alive, told.get(job.key)) for job in found]
