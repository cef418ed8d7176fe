"""Seeing a stored job to its end: finding its solver again, and reporting how it went."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path

from casemill.cli.backend import Backend
from casemill.cli.text import note
from casemill.cli.waiting import has_ended, own_workers, wait
from casemill.error_mapping import public_errors
from casemill.errors import BadProblemError, ExitCode, StorageError, UsageError, no_whole_output
from casemill.records import JobRecord
from casemill.settings import Settings
from casemill.units import duration
from solvers.errors import ProblemError
from solvers.plurals import counted
from solvers.problem import Problem
from solvers.registry import get_problem, load_pack

_FAILURES_SHOWN = 5


def starts_workers(settings: Settings, *, local: bool) -> bool:
    return not settings.broker_url and (local or not settings.server_url)


def solver_for(
    store: Backend, job: JobRecord, pack: Path | None, *, accept_changed: bool
) -> Problem | None:
    """The solver for this command's own workers, or None if the job is left to others."""
    if store.settings.server_url and pack is None:
        if accept_changed:
            raise UsageError("--accept-changed works on the database, not through CASEMILL_URL")
        return None
    from casemill.service.jobs import Service

    assert isinstance(store, Service)
    embedded = starts_workers(store.settings, local=True)
    if job["kind"] == "check" or not (embedded or pack or accept_changed):
        return None
    others_have_it = not has_ended(job) and not job["notice"] and not (pack or accept_changed)
    try:
        problem = (
            load_pack(pack) if pack else get_problem(job["problem"], store.settings.packs_folder)
        )
    except ProblemError as error:
        if others_have_it:
            return None
        if pack:
            raise
        raise BadProblemError(
            f"job {job['id']} needs the problem {job['problem']}; give its folder with --pack DIR"
        ) from error
    if problem.name != job["problem"]:
        raise BadProblemError(f"job {job['id']} is of {job['problem']}, not of {problem.name}")
    changed = problem.version != store.solver_version(job["id"])
    if changed and not accept_changed:
        if others_have_it:
            return None
        raise BadProblemError(
            f"{problem.name} has changed since job {job['id']} was submitted. To let it finish "
            "the cases that are left, give --accept-changed to `resume` or `retry`"
        )
    if embedded:
        problem.prepare()
    if changed:
        store.change_solver(job["id"], problem)
    return problem if embedded else None


def finish(
    store: Backend,
    job: JobRecord,
    solver: Problem | None,
    concurrency: int | None,
    timeout: float | None = None,
) -> JobRecord:
    if solver is None or has_ended(job):
        return wait(store, [job], timeout=timeout)[0]
    with own_workers(store.settings, [solver], concurrency) as workers:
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
    line = f"job {job['id']}: {counted(job['cases']['total'], 'case')}"
    if job["finished_at"]:
        life = datetime.fromisoformat(job["finished_at"]) - datetime.fromisoformat(
            job["created_at"]
        )
        line += f" in {duration(life.total_seconds())}"
    if slowest := job["timings"]["slowest_case"]:
        line += f", slowest case {slowest} ({duration(job['timings']['max'])})"
    return line


def explain_missing_output(store: Backend, job: JobRecord, *, brief: bool = False) -> ExitCode:
    """Say why there is no whole output, and what can be had instead."""
    error = no_whole_output(job)
    if error is None:
        return ExitCode.OK
    note(str(error))
    if brief:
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
    if job["kind"] != "check":
        note(f"  Run the rest again:    casemill retry {job['id']}")
    return error.exit_code
