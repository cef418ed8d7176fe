"""`run`, `submit`, `resume` and `result`: from a file to its judge output."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from casemill.cli import flags, last
from casemill.cli.backend import Backend, backend
from casemill.cli.completion import (
    explain_missing_output,
    finish,
    has_its_code,
    head_start,
    prepare,
    resumable,
    runnable,
    solver_for,
    starts_workers,
    summary,
    workers_for,
)
from casemill.cli.destinations import check_writable, output_to
from casemill.cli.files import Input, inputs
from casemill.cli.orders import ONLY_SOURCE_TRAVELS, Order, source_of
from casemill.cli.problems import is_pack_folder, solver_code
from casemill.cli.text import note, print_json
from casemill.cli.waiting import FIRST_PATIENCE_SECONDS, has_ended, wait, with_retries
from casemill.errors import CasemillError, ConflictError, ExitCode, UsageError
from casemill.records import JobRecord
from casemill.settings import Settings
from casemill_core.options import Options
from worker.options import ReadySandbox


@click.command()
@click.argument("problem")
@click.argument("file")
@flags.output
@flags.options_of("solve", without=("idempotency_key", "webhook"))
@flags.local
@flags.concurrency
def run(
    problem: str,
    file: str,
    out: str | None,
    options: Options,
    local: bool,
    concurrency: int | None,
) -> ExitCode:
    """Submit FILE, show progress, and print the judge output.

    FILE may be a folder or zip of *.in files; OUT is then a folder, and gets an .ans for each.
    """
    settings = Settings.from_env()
    files = inputs(file)
    targets = _targets(files, out)
    order = _order(
        problem, settings, options.language, sends=not (local or starts_workers(settings))
    )
    stays = order.solver is not None and not order.uploaded
    pack = problem if stays or (order.problem and is_pack_folder(problem)) else None
    with ExitStack() as stack:
        early = None
        if stays and order.solver:
            early = stack.enter_context(head_start(order.solver, file, options, concurrency))
        store = stack.enter_context(backend(settings, local=local or pack is not None))
        workers = None
        if local or stays or starts_workers(store.settings):
            solver = order.solver or runnable(store, problem)
            if solver and not isinstance(solver, ReadySandbox):
                prepare(solver)
            workers = stack.enter_context(workers_for(settings, solver, concurrency, early))
        with_retries(store.ping)
        jobs = _submit_all(store, order, files, options, settings)
        with resumable(jobs, pack, None if files[0].relative else out):
            jobs = wait(store, jobs, workers)
            if workers:
                workers.dismiss()
            return max(_deliver(store, *each) for each in zip(jobs, files, targets, strict=True))


@click.command()
@click.argument("problem")
@click.argument("file")
@flags.options_of("solve")
@flags.as_json
def submit(problem: str, file: str, options: Options, as_json: bool) -> None:
    """Store FILE as a job, and print its id."""
    settings, files = Settings.from_env(), inputs(file)
    order = _order(problem, settings, options.language, sends=True)
    local = not order.uploaded if order.solver else is_pack_folder(problem)
    with backend(settings, local=local) as store:
        jobs = _submit_all(store, order, files, options, settings)
    if as_json:
        print_json(jobs if files[0].relative else jobs[0])
    else:
        print("\n".join(job["id"] for job in jobs))


@click.command()
@click.argument("ref", metavar="JOB")
@flags.output
@flags.pack
@flags.accept_changed
@flags.concurrency
def resume(
    ref: str, out: str | None, pack: Path | None, accept_changed: bool, concurrency: int | None
) -> ExitCode:
    """Finish an interrupted job, then print its output."""
    check_writable(out)
    with backend(local=pack is not None, ref=ref) as store:
        job = with_retries(partial(store.job, ref))
        _refuse_judging(job)
        if (
            job["kind"] == "check"
            and job["state"] not in ("done", "failed")
            and not has_its_code(store, job)
        ):
            raise ConflictError(f"job {job['id']} is a check; run the check again")
        if not has_ended(job):
            solver = solver_for(store, job, pack, accept_changed=accept_changed)
            with resumable([job], pack, out):
                job = finish(store, job, solver, concurrency)
        return _deliver(store, job, None, out)


@click.command()
@click.argument("ref", metavar="JOB")
@click.option(
    "--wait", "waits", is_flag=True, help="Wait for the end; with no broker, do the work."
)
@click.option(
    "--timeout", type=click.FloatRange(min=0), metavar="S", help="Wait, but at most S seconds."
)
@click.option("--partial", "gaps", is_flag=True, help="Print ? for each missing answer.")
@flags.output
@flags.pack
@flags.concurrency
def result(
    ref: str,
    waits: bool,
    timeout: float | None,
    gaps: bool,
    out: str | None,
    pack: Path | None,
    concurrency: int | None,
) -> ExitCode:
    """Print a job's judge output.

    The exit code tells the job's state, with --partial too: 1 if it failed or was cancelled, and 4
    if it has not ended.
    """
    check_writable(out)
    waits = waits or timeout is not None
    patience = FIRST_PATIENCE_SECONDS if timeout is None else timeout
    with backend(local=pack is not None, ref=ref) as store:
        job = with_retries(partial(store.job, ref), patience if waits else 0)
        _refuse_judging(job)
        if waits and not has_ended(job):
            solver = solver_for(store, job, pack, accept_changed=False)
            with resumable([job], pack, out):
                job = finish(store, job, solver, concurrency, timeout)
        if job["state"] == "done" or gaps:
            _write(store, job, out, gaps=gaps)
        return explain_missing_output(store, job, brief=gaps)


def _refuse_judging(job: JobRecord) -> None:
    if job["kind"] == "judge":
        raise ConflictError(
            f"job {job['id']} judges a program on tests, and keeps no output. "
            f"For its verdicts: casemill cases {job['id']}"
        )


def _order(word: str, settings: Settings, language: str | None, *, sends: bool) -> Order:
    """With `sends`, a solution goes to the shared workers if it can."""
    if (code := solver_code(word, settings, language)) is None:
        return Order(problem=word)
    if sends and (source := source_of(word, code)):
        return Order(solver=source, uploaded=True)
    if sends and not starts_workers(settings):
        note(f"note: {word} is an executable, and {ONLY_SOURCE_TRAVELS}; this job stays here")
    return Order(solver=code)


def _submit_all(
    store: Backend, order: Order, files: Sequence[Input], options: Options, settings: Settings
) -> list[JobRecord]:
    """One bad file refuses its whole test set."""
    jobs: list[JobRecord] = []
    try:
        for file in files:
            jobs.append(store.upload(order, file, _options_for(file, options)))
    except BaseException:
        # With a key they stay: they may be from an earlier try, and the next one will reuse them.
        with suppress(CasemillError):
            for job in jobs if options.idempotency_key is None else []:
                store.delete(job["id"])
        raise
    last.remember([job["id"] for job in jobs], settings, local=not store.settings.server_url)
    return jobs


def _options_for(file: Input, options: Options) -> Options:
    if file.relative is None:
        return options
    key = options.idempotency_key
    if key is not None:
        key = hashlib.sha256(ascii((key, str(file.relative))).encode()).hexdigest()
    return replace(
        options, name=options.name and f"{options.name}/{file.relative}", idempotency_key=key
    )


def _targets(files: Sequence[Input], out: str | None) -> list[str | Path | None]:
    if files[0].relative is None:
        check_writable(out)
    if out is None or out == "-" or files[0].relative is None:
        return [out] * len(files)
    nearest = next(path for path in (Path(out), *Path(out).absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise UsageError(f"{nearest}: is a file, but a test set's answers need a folder")
    check_writable(nearest / ".casemill-probe")
    return [file.answer_path(out) for file in files]


def _deliver(
    store: Backend, job: JobRecord, file: Input | None, out: str | Path | None
) -> ExitCode:
    of_set = f"{file.relative}: " if file and file.relative else ""
    for remark in job["remarks"]:
        note(of_set + remark)
    if job["state"] != "done":
        if of_set:
            note(f"{of_set}no output")
        return explain_missing_output(store, job)
    if isinstance(out, Path):
        out.parent.mkdir(parents=True, exist_ok=True)
    _write(store, job, out, gaps=False)
    note(of_set + summary(job))
    return ExitCode.OK


def _write(store: Backend, job: JobRecord, out: str | Path | None, *, gaps: bool) -> None:
    pieces = store.output(job["id"], gaps)
    with output_to(out) as stream:
        stream.writelines(pieces)
