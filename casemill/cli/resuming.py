"""Taking up a stored job again: finding the code that it needs, since a job stores no path."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, cast

from casemill.cli.backend import Backend
from casemill.cli.driver import starts_workers
from casemill.cli.waiting import PATIENCE_SECONDS, with_retries
from casemill.errors import BadProblemError, UsageError
from casemill.records import JobRecord
from casemill.settings import Settings
from casemill.waiting import has_ended
from casemill_core.problems.registry import all_problems, get_problem, load_pack
from solvers.errors import ProblemError
from solvers.problem import Problem

if TYPE_CHECKING:
    from casemill.cli.own_workers import Needs
    from casemill.service.jobs import Service
    from casemill_core.execution.program import Program
    from worker.options import ReadySandbox
    from worker.spec import Spec


def resume_words(pack: str | Path | None, out: str | None) -> list[str]:
    """What `casemill resume JOB` needs to go on."""
    return [*(["--pack", str(pack)] if pack else []), *(["-o", out] if out else [])]


def has_its_code(store: Backend, job: JobRecord) -> bool:
    """Whether its code is stored with it. A server does not tell, and its workers may have it."""
    return bool(store.settings.server_url) or cast("Service", store).spec(job["id"]).is_uploaded


def needs_of(
    store: Backend, job: JobRecord, pack: Path | None, *, accept_changed: bool
) -> Needs | None:
    """What this command's own workers need for the job, or None if the job is left to others."""
    if store.settings.server_url:
        if accept_changed:
            raise UsageError("--accept-changed works on the database, not through CASEMILL_URL")
        return None
    from casemill.cli.own_workers import Needs
    from casemill.service.jobs import Service

    assert isinstance(store, Service)
    spec = with_retries(lambda: store.spec(job["id"]), PATIENCE_SECONDS)
    embedded = starts_workers(store.settings)
    if spec.is_uploaded and (job["kind"] == "eval" or not (pack or accept_changed)):
        sandbox = _sandbox_for(store, job, spec) if embedded else None
        return sandbox and Needs(all_problems(store.settings.packs_folder), sandbox=sandbox)
    if job["kind"] == "eval":
        return _needs_of_samples(job, spec, pack)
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
        solver.prepare() if isinstance(solver, Problem) else solver.build()
    if changed:
        store.change_solver(job["id"], solver)
    needs = Needs([solver]) if isinstance(solver, Problem) else Needs(code=[solver])
    return needs if embedded else None


def _needs_of_samples(job: JobRecord, spec: Spec, checker: Path | None) -> Needs:
    """Of a local eval, which no shared worker takes."""
    from casemill.cli.own_workers import Needs
    from casemill_core.execution.program import program_from
    from casemill_core.problems.datasets.runner import OwnSamples

    if spec.checker is None:
        return Needs(code=[OwnSamples()])
    given = program_from(str(checker)) if checker else None
    if given is None or given.digest != spec.checker.digest:
        raise BadProblemError(
            f"job {job['id']} needs its checker, unchanged; "
            f"give it with --pack {shlex.quote(spec.checker.name)}"
        )
    return Needs(code=[OwnSamples(), given])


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
