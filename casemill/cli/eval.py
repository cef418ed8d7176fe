"""`eval`: the verdicts of many samples on a data set's problems, and their pass@k."""

from typing import Any

import click

from casemill.cli import flags
from casemill.cli.backend import Backend
from casemill.cli.destinations import check_writable, output_to
from casemill.cli.driver import Driver, resumable, starts_workers
from casemill.cli.files import single_input
from casemill.cli.outcomes import explain_missing_output
from casemill.cli.programs import can_travel, users_code
from casemill.cli.resuming import resume_words
from casemill.cli.text import note, print_json
from casemill.cli.waiting import with_retries
from casemill.errors import ExitCode, UsageError
from casemill.publishable import is_published_name
from casemill.records import JobRecord
from casemill.service.requests import JobRequest
from casemill.settings import Settings
from casemill.units import duration
from casemill_core.options import Options
from solvers.errors import printable
from solvers.plurals import counted


@click.command()
@click.argument("problems")
@click.argument("samples", required=False)
@flags.output
@flags.checker
@flags.options_of("eval")
@click.option("--no-wait", is_flag=True, help="Only store the job, and print its id.")
@flags.local
@flags.concurrency
@flags.as_json
def eval(
    problems: str,
    samples: str | None,
    out: str | None,
    checker: str | None,
    options: Options,
    no_wait: bool,
    local: bool,
    concurrency: int | None,
    as_json: bool,
) -> ExitCode:
    """Run each sample on its problem's tests, and print pass@k and the verdicts.

    PROBLEMS is a file of HumanEval, MBPP, MultiPL-E, APPS, LiveCodeBench, CodeContests or
    casemill's own layout, or a published name. Without SAMPLES its own solutions are run. Each is
    JSON Lines, a JSON array or Parquet. OUT gets each sample's record with its result.
    """
    check_writable(out)
    if no_wait and out:
        raise UsageError("--no-wait leaves nothing to write; get it with `casemill result JOB -o`")
    settings = Settings.from_env()
    files = {} if samples is None else {"samples": single_input(samples)}
    if not is_published_name(problems):
        files["problems"] = single_input(problems)
    elif not files:
        raise UsageError(f"{problems}: is no file, and a published data set needs SAMPLES")
    code = {"checker": users_code("--checker", checker, tests=[problems])} if checker else {}
    own = local or starts_workers(settings) or not can_travel(code.values())
    if options.no_sandbox and not own:
        raise UsageError("--no-sandbox is for a local job; add --local")
    request = JobRequest(
        options=options,
        problem=None if "problems" in files else problems,
        files=files,
        code=code,
        local={"samples", *code} if own else (),
    )
    resume = resume_words(checker if own else None, out)
    with Driver(settings, local=own, concurrency=concurrency) as driver:
        if no_wait:
            [job_id] = driver.submit([request])
            print_json(driver.store.job(job_id)) if as_json else print(job_id)
            return ExitCode.OK
        [job] = driver.run([request], own=own, resume=resume)
        with resumable([job["id"]], resume):
            return deliver(driver.store, job, out, as_json=as_json)


def deliver(store: Backend, job: JobRecord, out: str | None, *, as_json: bool = False) -> ExitCode:
    """Write the results of a job that has ended, and print its summary."""
    if out and job["state"] != "cancelled":
        with output_to(out) as stream:
            stream.writelines(store.output(job["id"], job["state"] != "done"))
    summary = with_retries(lambda: store.report(job["id"]))
    if out == "-":
        for line in summary_lines(summary, job):
            note(line)
    elif as_json:
        print_json(summary)
    else:
        print(*summary_lines(summary, job), sep="\n")
    return explain_missing_output(store, job)


def summary_lines(summary: dict[str, Any], job: JobRecord) -> list[str]:
    rows = {
        key: "-" if value is None else f"{value:.4f}"
        for key, value in summary.items()
        if key.startswith("pass@")
    }
    rows |= {verdict: f"{count:,}" for verdict, count in summary["verdicts"].items()}
    width = max(map(len, rows.values()))
    samples, problems = (
        counted(summary["samples"], "sample"),
        counted(summary["problems"], "problem"),
    )
    lines = [
        f"job {job['id']}: {samples} in {duration(job['seconds'])}, "
        f"for {summary['attempted']:,} of {problems} ({summary['layout']})",
        *(f"{label:<14} {value:>{width}}" for label, value in rows.items()),
    ]
    if modules := summary["missing_modules"]:
        named = ", ".join(f"{name} ({counted(count, 'sample')})" for name, count in modules.items())
        lines.append(f"missing modules: {named}")
    return [printable(line) for line in (*lines, *summary["remarks"])]
