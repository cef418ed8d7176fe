"""A check from start to end: a private job per file, on this command's own workers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from casemill.cli import last
from casemill.cli.check_flags import users_program
from casemill.cli.files import Input, open_source
from casemill.cli.pairing import Pairing
from casemill.cli.problems import choose_problem
from casemill.cli.text import note
from casemill.cli.verdicts import judge_output, judge_program
from casemill.cli.waiting import own_workers, patiently, wait
from casemill.errors import BadProblemError, CasemillError, JobFailedError
from casemill.options import JobOptions
from casemill.records import JobRecord
from casemill.service.jobs import Service
from solvers.judging.expected import expected_answers
from solvers.judging.judge import Judge, Reference
from solvers.judging.lines import read_lines
from solvers.judging.report import CheckRecord
from solvers.judging.rules import Rules
from solvers.judging.trial import Trial
from solvers.limits import Limits
from solvers.problem import Problem


@dataclass(frozen=True, slots=True)
class CheckOptions:
    problem: str
    program: str | None
    limits: Limits
    tolerance: float | None
    ignore_case: bool
    concurrency: int | None


@dataclass(frozen=True, slots=True)
class _Check:
    pairing: Pairing
    judge: Reference
    job: JobRecord
    output: Sequence[str]


class Checks:
    def __init__(self, service: Service, options: CheckOptions) -> None:
        self._service = service
        self._options = options
        self._job_ids: list[str] = []
        self._named: Problem | None = None
        if options.problem != "auto":
            self._named = choose_problem(options.problem, service.settings)

    def run(self, pairings: Sequence[Pairing]) -> list[tuple[CheckRecord, Rules]]:
        service = self._service
        patiently(service.ping)
        with self._undone_by(service.delete):
            checks = [self._submit(pairing) for pairing in pairings]
        last.remember(self._job_ids[-1], service.settings)
        # The workers are forked only now, so that they inherit the expected answers.
        judges, jobs = [check.judge for check in checks], [check.job for check in checks]
        with (
            self._undone_by(service.cancel),
            own_workers(service.settings, judges, self._options.concurrency) as workers,
        ):
            for job in wait(service, jobs, workers):
                if job["state"] == "cancelled":
                    raise JobFailedError(f"job {job['id']} was cancelled; run the check again")
        return [(self._conclude(check), check.judge.rules) for check in checks]

    def _submit(self, pairing: Pairing) -> _Check:
        limits, settings = self._options.limits, self._service.settings
        output, expect = self._lines(pairing.output), self._lines(pairing.expect)
        with open_source(pairing.file, settings) as source:
            judge = self._judge(self._named or choose_problem("auto", settings, source), pairing)
            terms = JobOptions(
                "check", time_limit=limits.seconds, memory_limit=limits.memory_mb, private=True
            )
            job = self._service.submit(judge, source, terms)
        self._job_ids.append(job["id"])
        if pairing.expect:
            solve = partial(self._solve_here, judge.rules.problem, job)
            name, total = pairing.expect.name, job["cases"]["total"]
            judge.answers = expected_answers(expect, name, total, judge.rules, solve)
        return _Check(pairing, judge, job, output)

    def _judge(self, problem: Problem, pairing: Pairing) -> Reference:
        options, from_file = self._options, pairing.expect is not None
        if not from_file and not problem.can_solve:
            raise BadProblemError(
                f"{problem.name} has no solver, so {pairing.file.name} needs expected answers; "
                "give them with --expect"
            )
        rules = Rules(problem, options.tolerance, options.ignore_case)
        judge = Reference(rules, from_file)
        judge.prepare()
        if options.program is not None:
            judge = Judge(rules, from_file, users_program(options.program))
        # Workers find a job's problem by name and version, and each file has its own answers.
        judge.version += f"+check{len(self._job_ids)}"
        return judge

    def _conclude(self, check: _Check) -> CheckRecord:
        judge, output = check.judge, check.pairing.output
        if isinstance(judge, Judge):
            trial = Trial(judge.program, judge.rules, self._options.limits)
            record = judge_program(self._service, check.job, trial)
        else:
            assert output
            record = judge_output(self._service, check.job, judge.rules, check.output, output.name)
        record["file"] = check.pairing.file.name
        return record

    def _lines(self, file: Input | None) -> list[str]:
        if file is None:
            return []
        with open_source(file, self._service.settings) as source:
            return read_lines(source)

    def _solve_here(self, problem: Problem, job: JobRecord) -> list[str]:
        """The solver's answers, only to learn how many lines each has."""
        total, answers = job["cases"]["total"], []
        for batch in self._service.batches(job["id"], 1, total) if total else ():
            results = problem.solve_batch(batch, self._options.limits)
            for index, answer in enumerate(results.answers):
                if answer is None:
                    raise BadProblemError(
                        "cannot cut the expected answers by the solver's line counts, since it "
                        f"failed on case {batch.first + index}: {results.details[index].error}"
                    )
                answers.append(answer)
        return answers

    @contextmanager
    def _undone_by(self, undo: Callable[[str], object]) -> Iterator[None]:
        """No other command can finish these jobs, so they must not be left waiting."""
        try:
            yield
        except BaseException as error:
            with suppress(CasemillError):
                for job_id in self._job_ids:
                    undo(job_id)
            if isinstance(error, KeyboardInterrupt):
                note("Interrupted. A check cannot be resumed; run it again.")
            raise
