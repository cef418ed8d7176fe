"""Seeing a stored job to its end: finding its solver again, and reporting how it went."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

from casemill.cli.backend import Backend
from casemill.cli.files import is_zip
from casemill.cli.text import note
from casemill.cli.waiting import has_ended, own_workers, wait
from casemill.error_mapping import public_errors
from casemill.errors import (
    BadProblemError,
    ExitCode,
    StorageError,
    UsageError,
    no_whole_output,
    stage_error,
)
from casemill.records import JobRecord
from casemill.settings import Settings
from casemill.units import duration
from casemill_core.options import Options
from casemill_core.problems.registry import all_problems, get_problem, load_pack
from solvers.errors import ProblemError, printable
from solvers.limits import Limits
from solvers.plurals import counted
from solvers.problem import Problem
from worker.cores import usable_cores
from worker.options import ReadySandbox

if TYPE_CHECKING:
    from casemill.service.jobs import Service
    from casemill_core.execution.program import Program
    from casemill_core.solving.head_start import HeadStart
    from worker.spec import Spec
    from worker.supervisor import EmbeddedWorkers

_FAILURES_SHOWN = 5


def starts_workers(settings: Settings) -> bool:
    return not settings.broker_url and not settings.server_url


def has_its_code(store: Backend, job: JobRecord) -> bool:
    """Whether its code is stored with it. A server does not tell, and its workers may have it."""
    return bool(store.settings.server_url) or cast("Service", store).spec(job["id"]).is_uploaded


def solver_for(
    store: Backend, job: JobRecord, pack: Path | None, *, accept_changed: bool
) -> Problem | Program | ReadySandbox | None:
    """What this command's own workers need for the job, or None if the job is left to others."""
    if store.settings.server_url:
        if accept_changed:
            raise UsageError("--accept-changed works on the database, not through CASEMILL_URL")
        return None
    from casemill.service.jobs import Service

    assert isinstance(store, Service)
    spec, embedded = store.spec(job["id"]), starts_workers(store.settings)
    if spec.is_uploaded and not (pack or accept_changed):
        return _sandbox_for(store, job, spec) if embedded else None
    if job["kind"] != "solve" or not (embedded or pack or accept_changed):
        return None
    others_have_it = not has_ended(job) and not job["notice"] and not (pack or accept_changed)
    solver: Problem | Program
    try:
        if spec.solver:
            # No shared worker has a file of this machine.
            solver, embedded = _source_of(job, pack, spec.solver.language), True
            version = solver.digest
        else:
            solver = _problem_of(job, pack, store.settings)
            version = solver.version
    except BadProblemError:
        if others_have_it:
            return None
        raise
    changed = version != spec.code[0].digest
    if changed and not accept_changed:
        if others_have_it:
            return None
        raise BadProblemError(
            f"{solver.name} has changed since job {job['id']} was submitted. To let it finish "
            "the cases that are left, give --accept-changed to `resume` or `retry`"
        )
    if embedded:
        prepare(solver)
    if changed:
        store.change_solver(job["id"], solver)
    return solver if embedded else None


def _sandbox_for(store: Backend, job: JobRecord, spec: Spec) -> ReadySandbox | None:
    """Stored code runs in nothing else, whoever resumes its job."""
    from casemill.service.sandboxes import command_sandbox

    settings = store.settings
    if not settings.allow_code and any(worker["sandbox"] for worker in store.workers()):
        return None
    if (problem := spec.problem) and problem.digest and not problem.bundle:
        installed = {(each.name, each.version) for each in all_problems(settings.packs_folder)}
        if (problem.name, problem.digest) not in installed:
            return None
    needed = {name for ref in spec.code if ref.bundle for name in ref.languages}
    try:
        return command_sandbox(settings, f"the code of job {job['id']}", needed)
    except BadProblemError as error:
        if job["kind"] == "solve" and spec.solver:
            own = f"If it is your own, give it with --pack {shlex.quote(job['problem'])}"
            raise BadProblemError(f"{error}.\n  {own}") from None
        raise


def _problem_of(job: JobRecord, pack: Path | None, settings: Settings) -> Problem:
    try:
        problem = load_pack(pack) if pack else get_problem(job["problem"], settings.packs_folder)
    except ProblemError as error:
        if pack:
            raise
        raise BadProblemError(
            f"job {job['id']} needs the problem {job['problem']}; give its folder with --pack DIR"
        ) from error
    if problem.name != job["problem"]:
        raise BadProblemError(f"job {job['id']} is of {job['problem']}, not of {problem.name}")
    return problem


def _source_of(job: JobRecord, path: Path | None, language: str | None) -> Program:
    from casemill_core.execution.program import program_from

    if path is None:
        raise BadProblemError(
            f"job {job['id']} needs its solution; give it with --pack {shlex.quote(job['problem'])}"
        )
    return program_from(str(path.absolute()), language)


def prepare(solver: Problem | Program) -> None:
    """Build it here, so that a fault is told at once and leaves no job."""
    if isinstance(solver, Problem):
        solver.prepare()
    else:
        solver.build()


@contextmanager
def head_start(
    code: Program, file: str, options: Options, concurrency: int | None
) -> Iterator[HeadStart | None]:
    """Begin to plan the job, if its file is small and can be read twice."""
    from casemill_core.solving.head_start import MOST_BYTES, Brief, HeadStart

    path = Path(file)
    if file == "-" or not path.is_file() or path.stat().st_size > MOST_BYTES or is_zip(path):
        yield None
        return
    limits = Limits(options.time_limit, options.memory_limit)
    slots = concurrency or usable_cores()
    brief = Brief(code.digest, printable(options.name or file), limits, options.isolate, slots)
    with closing(HeadStart(code.build(), path, brief)) as begun:
        yield begun


def runnable(store: Backend, word: str) -> Problem | ReadySandbox | None:
    """What this command's own workers need for the problem of that name. `auto` needs nothing."""
    from casemill.cli.local import LocalBackend
    from casemill.service.published_packs import PublishedPack

    assert isinstance(store, LocalBackend)
    problem = None if word == "auto" else store.chosen(word)
    if not isinstance(problem, PublishedPack):
        return problem
    from casemill.service.sandboxes import command_sandbox

    return command_sandbox(store.settings, problem.name, problem.ref.languages)


def workers_for(
    settings: Settings,
    solver: Problem | Program | ReadySandbox | None,
    concurrency: int | None,
    head_start: HeadStart | None = None,
) -> AbstractContextManager[EmbeddedWorkers]:
    if isinstance(solver, ReadySandbox):
        return own_workers(settings, all_problems(settings.packs_folder), concurrency, (), solver)
    if isinstance(solver, Problem):
        return own_workers(settings, [solver], concurrency)
    return own_workers(settings, [], concurrency, [solver] if solver else [], None, head_start)


def finish(
    store: Backend,
    job: JobRecord,
    solver: Problem | Program | ReadySandbox | None,
    concurrency: int | None,
    timeout: float | None = None,
) -> JobRecord:
    if solver is None or has_ended(job):
        return wait(store, [job], timeout=timeout)[0]
    with workers_for(store.settings, solver, concurrency) as workers:
        return wait(store, [job], workers, timeout)[0]


@contextmanager
def resumable(
    jobs: Sequence[JobRecord], pack: str | Path | None, out: str | None
) -> Iterator[None]:
    """If the wait is cut short, say how to take it up again."""
    try:
        with public_errors():
            yield
    except (KeyboardInterrupt, StorageError):
        words = ["--pack", str(pack)] if pack else []
        words += ["-o", out] if out else []
        note("Interrupted. Finished cases are kept; to go on:")
        for job in jobs:
            note(f"  casemill resume {shlex.join([job['id'], *words])}")
        raise


def summary(job: JobRecord) -> str:
    line = f"job {job['id']}: {counted(job['cases']['total'] or 0, 'case')}"
    if job["finished_at"]:
        line += f" in {duration(job['seconds'])}"
    if slowest := job["timings"]["slowest_case"]:
        line += f", slowest case {slowest} ({duration(job['timings']['max'])})"
    return line


def explain_missing_output(store: Backend, job: JobRecord, *, brief: bool = False) -> ExitCode:
    """Say why there is no whole output, and what can be had instead."""
    error = stage_error(job) or no_whole_output(job)
    if error is None:
        return ExitCode.OK
    for line in str(error).split("\n"):
        note(line)
    if brief or job["error"]:
        return error.exit_code
    if not has_ended(job):
        if job["notice"]:
            note(f"  {job['notice']}")
        note(f"  Wait for it with: casemill result {job['id']} --wait")
        return error.exit_code
    for case in islice(store.cases(job["id"], "failed"), _FAILURES_SHOWN):
        first, *more = (case["error"] or "").split("\n")
        note(f"  case {case['case']} (line {case['line']}): {first}")
        for line in more[:10]:
            note(f"    {line}")
    if job["cases"]["failed"] > _FAILURES_SHOWN:
        note(f"  All failed cases:      casemill cases {job['id']} --failed")
    note(f"  The answers there are: casemill result {job['id']} --partial")
    if job["kind"] == "solve":
        note(f"  Run the rest again:    casemill retry {job['id']}")
    return error.exit_code
