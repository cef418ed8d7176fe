"""`cancel`, `retry`, `delete` and `prune`."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from casemill.cli import flags
from casemill.cli.backend import backend
from casemill.cli.driver import Driver
from casemill.cli.outcomes import explain_missing_output, summary
from casemill.cli.resuming import needs_of, resume_words
from casemill.cli.text import note
from casemill.errors import ExitCode, NotFoundError, UsageError
from casemill.units import seconds_in
from casemill.waiting import has_ended
from solvers.plurals import counted

if TYPE_CHECKING:
    from casemill.service.jobs import Service


@click.command()
@flags.job
def cancel(ref: str) -> None:
    """Stop a job. Its finished cases are kept."""
    with backend(ref=ref) as store:
        job = store.cancel(ref)
    if job["state"] == "cancelled":
        note(f"job {job['id']} is cancelled; `casemill retry {job['id']}` takes it up again")
    else:
        note(f"job {job['id']} had already ended; it stays {job['state']}")


@click.command()
@flags.job
@flags.option("time_limit")
@flags.option("memory_limit")
@flags.pack
@flags.accept_changed
@click.option(
    "--wait/--no-wait",
    "waits",
    default=None,
    help="Wait for the end; by default only with no broker, when this command does the work.",
)
@flags.concurrency
def retry(
    ref: str,
    time_limit: float | None,
    memory_limit: float | None,
    pack: Path | None,
    accept_changed: bool,
    waits: bool | None,
    concurrency: int | None,
) -> ExitCode:
    """Run the cases that have no answer again. A limit that is not given stays as it was."""
    with Driver(local=pack is not None, ref=ref, concurrency=concurrency) as driver:
        store = driver.store
        job = store.job(ref)
        if job["state"] == "done" and job["kind"] in ("solve", "eval"):
            note(f"job {job['id']} is done; there is nothing to retry")
            return ExitCode.OK
        needs = None
        if waits is not False or accept_changed:
            needs = needs_of(store, job, pack, accept_changed=accept_changed)
        job = store.retry(job["id"], time_limit, memory_limit)
        if not (needs is not None if waits is None else waits):
            left = counted((job["cases"]["total"] or 0) - job["cases"]["done"], "case")
            note(f"job {job['id']}: {left} queued")
            return ExitCode.OK
        if not has_ended(job):
            job = driver.finish(job, needs, resume_words(pack, None), None)
        if job["kind"] == "eval":
            from casemill.cli.eval import deliver

            return deliver(store, job, None)
        if job["state"] == "done":
            note(summary(job))
        return explain_missing_output(store, job)


@click.command()
@flags.job
def delete(ref: str) -> None:
    """Remove a job, with its inputs and answers. If it is running, it stops."""
    with backend(ref=ref) as store:
        job_id = store.job(ref)["id"]
        store.delete(job_id)
    note(f"job {job_id} is deleted")


@click.command()
@click.option("--older-than", "age", required=True, metavar="AGE", help="Such as 90m, 12h or 30d.")
@click.option("--dry-run", is_flag=True, help="Only print the ids of the jobs that would go.")
def prune(age: str, dry_run: bool) -> None:
    """Remove the jobs that ended longer ago than AGE."""
    if (seconds := seconds_in(age)) is None:
        raise UsageError(f"'{age}' is not an age; give a number and s, m, h, d or w, such as 30d")
    now = datetime.now(UTC)
    with backend() as store:
        if not (dry_run or store.settings.server_url):
            cast("Service", store).finish_deletions()
        old = [
            job["id"]
            for job in store.jobs()
            if (ended := job["finished_at"])
            and (now - datetime.fromisoformat(ended)).total_seconds() >= seconds
        ]
        for job_id in old:
            if dry_run:
                print(job_id)
                continue
            with suppress(NotFoundError):
                # Someone may have retried it since the list was made.
                if store.job(job_id)["finished_at"]:
                    store.delete(job_id)
    note(f"{'would remove' if dry_run else 'removed'} {counted(len(old), 'job')}")
