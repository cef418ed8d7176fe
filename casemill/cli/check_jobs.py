"""The jobs of one `check` command: one for each file, on the command's own workers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple, cast

from casemill.cli import last
from casemill.cli.check_flags import languages_for, users_code
from casemill.cli.files import Input, open_source
from casemill.cli.pairing import Pairing
from casemill.cli.problems import choose_problem, solver_code
from casemill.cli.waiting import own_workers, patiently, undoing, wait
from casemill.errors import JobFailedError, UsageError, stage_error
from casemill.options import JobOptions
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill.service.submission import JobFiles
from casemill.settings import Settings
from solvers.judging.report import CheckRecord
from solvers.problem import Problem
from solvers.source import Source

if TYPE_CHECKING:
    from solvers.execution.code import Code


class CheckWords(NamedTuple):
    """PROBLEM, --program and --checker, as they were typed."""

    problem: str | None
    program: str | None
    checker: str | None


class _Sides(NamedTuple):
    """What those words name. With `auto`, each file's problem is recognised from it."""

    auto: bool
    problem: Problem | None
    solver: Code | None
    program: Code | None
    checker: Code | None


def run_checks(
    settings: Settings,
    words: CheckWords,
    pairings: Sequence[Pairing],
    options: JobOptions,
    concurrency: int | None,
) -> list[CheckRecord]:
    sides = _resolve(words, settings, options.language)
    if sides.problem and any(pairing.expect is None for pairing in pairings):
        sides.problem.prepare()
    problems = list(filter(None, [sides.problem]))
    code = list(filter(None, [sides.solver, sides.program, sides.checker]))
    jobs: list[JobRecord] = []
    with (
        own_workers(settings, problems, concurrency, code) as workers,
        Service(settings) as service,
    ):
        patiently(service.ping)
        with undoing(jobs, service.delete):
            for pairing in pairings:
                jobs.append(_submit(service, sides, pairing, options))
        with undoing(jobs, service.cancel):
            last.remember([job["id"] for job in jobs], settings, local=True)
            ended = wait(service, jobs, workers)
        workers.dismiss()
        for job in ended:
            _require_verdict(service, job, jobs)
        return [cast("CheckRecord", service.report(job["id"])) for job in ended]


def _resolve(words: CheckWords, settings: Settings, language: str | None) -> _Sides:
    word, auto = words.problem, words.problem == "auto"
    of_program, of_solver, of_checker = languages_for(language, words.program, word, words.checker)
    solver = solver_code(word, settings, of_solver) if word else None
    return _Sides(
        auto,
        choose_problem(word, settings) if word and not (auto or solver) else None,
        solver,
        users_code("--program", words.program, of_program),
        users_code("--checker", words.checker, of_checker),
    )


def _submit(service: Service, sides: _Sides, pairing: Pairing, options: JobOptions) -> JobRecord:
    with ExitStack() as stack:

        def opened(file: Input, *, raw: bool = False) -> Source:
            return stack.enter_context(open_source(file, service.settings, raw=raw))

        file = opened(pairing.file, raw=not (sides.auto or sides.problem))
        files = JobFiles(
            file=file,
            problem=choose_problem("auto", service.settings, file) if sides.auto else sides.problem,
            solver=sides.solver,
            program=sides.program,
            checker=sides.checker,
            expected=opened(pairing.expect) if pairing.expect else None,
            output=opened(pairing.output) if pairing.output else None,
        )
        return service.submit_files(files, options)


def _require_verdict(service: Service, job: JobRecord, all_jobs: Sequence[JobRecord]) -> None:
    if job["verdict"] is not None:
        return
    error = stage_error(job) or JobFailedError(
        f"job {job['id']} was cancelled; run the check again"
    )
    if isinstance(error, UsageError):
        # Refused input leaves no job, whether this command or a worker found the fault.
        for each in all_jobs:
            service.delete(each["id"])
    raise error
