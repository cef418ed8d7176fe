"""`run`, `submit`, `resume` and `result`: from a file to its judge output."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from casemill.cli import flags
from casemill.cli.backend import Backend
from casemill.cli.destinations import check_writable, output_to
from casemill.cli.driver import Driver, resumable, starts_workers
from casemill.cli.files import Input, inputs
from casemill.cli.outcomes import explain_missing_output, summary
from casemill.cli.problems import is_pack_folder, solver_code
from casemill.cli.resuming import has_its_code, needs_of, resume_words
from casemill.cli.text import note, print_json
from casemill.cli.waiting import with_retries
from casemill.errors import ConflictError, ExitCode, UsageError
from casemill.records import JobRecord
from casemill.service.requests import JobRequest
from casemill.settings import Settings
from casemill.waiting import has_ended
from casemill_core.options import Options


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
    settings, files = Settings.from_env(), inputs(file)
    targets = _targets(files, out)
    own = local or starts_workers(settings)
    requests = _requests(problem, files, options, settings, sends=not own)
    pack = problem if _needs_this_machine(requests[0]) else None
    resume = resume_words(pack, None if files[0].relative else out)
    with Driver(settings, local=local or pack is not None, concurrency=concurrency) as driver:
        own = local or bool(requests[0].local) or starts_workers(driver.store.settings)
        jobs = driver.run(requests, own=own, resume=resume)
        with resumable([job["id"] for job in jobs], resume):
            each = zip(jobs, files, targets, strict=True)
            return max(_deliver(driver.store, *of_file) for of_file in each)


@click.command()
@click.argument("problem")
@click.argument("file")
@flags.options_of("solve")
@flags.as_json
def submit(problem: str, file: str, options: Options, as_json: bool) -> None:
    """Store FILE as a job, and print its id."""
    settings, files = Settings.from_env(), inputs(file)
    requests = _requests(problem, files, options, settings, sends=True)
    with Driver(settings, local=_needs_this_machine(requests[0])) as driver:
        ids = driver.submit(requests)
        if as_json:
            jobs = list(map(driver.store.job, ids))
            print_json(jobs if files[0].relative else jobs[0])
        else:
            print("\n".join(ids))


@click.command()
@flags.job
@flags.output
@flags.pack
@flags.accept_changed
@flags.concurrency
def resume(
    ref: str, out: str | None, pack: Path | None, accept_changed: bool, concurrency: int | None
) -> ExitCode:
    """Finish an interrupted job, then print its output."""
    check_writable(out)
    with Driver(local=pack is not None, ref=ref, concurrency=concurrency) as driver:
        store = driver.store
        job = with_retries(partial(store.job, ref))
        _refuse_judging(job)
        if (
            job["kind"] == "check"
            and job["state"] not in ("done", "failed")
            and not has_its_code(store, job)
        ):
            raise ConflictError(f"job {job['id']} is a check; run the check again")
        if not has_ended(job):
            needs = needs_of(store, job, pack, accept_changed=accept_changed)
            job = driver.finish(job, needs, resume_words(pack, out), None)
        return _deliver(store, job, None, out)


@click.command()
@flags.job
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
    with Driver(local=pack is not None, ref=ref, concurrency=concurrency) as driver:
        store = driver.store
        job = with_retries(partial(store.job, ref), timeout if waits else 0)
        _refuse_judging(job)
        if waits and not has_ended(job):
            needs = needs_of(store, job, pack, accept_changed=False)
            job = driver.finish(job, needs, resume_words(pack, out), timeout)
        if job["state"] == "done" or gaps:
            _write(store, job, out, gaps=gaps)
        return explain_missing_output(store, job, brief=gaps)


def _refuse_judging(job: JobRecord) -> None:
    if job["kind"] == "judge":
        raise ConflictError(
            f"job {job['id']} judges a program on tests, and keeps no output. "
            f"For its verdicts: casemill cases {job['id']}"
        )


def _requests(
    word: str, files: Sequence[Input], options: Options, settings: Settings, *, sends: bool
) -> list[JobRequest]:
    """A job for each file. With `sends`, a solution goes to the shared workers if it can."""
    common = JobRequest(problem=word)
    if solver := solver_code(word, settings, options.language, (file.name for file in files)):
        from casemill.cli.programs import can_travel

        local = [] if sends and can_travel([solver]) else ["solver"]
        common = JobRequest(code={"solver": solver}, local=local)
    return [
        replace(common, files={"file": file}, options=_options_for(file, options)) for file in files
    ]


def _needs_this_machine(request: JobRequest) -> bool:
    word = request.problem
    return bool(request.local) or (isinstance(word, str) and is_pack_folder(word))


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
    if job["kind"] == "eval":
        from casemill.cli.eval import deliver

        return deliver(store, job, str(out) if out else None)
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
