"""Waiting for jobs to end, through outages, with workers of the command's own where it needs them.

Start the workers before reading the file, so that both get ready at once:

    with own_workers(settings, [problem], concurrency) as workers, Service(settings) as service:
        job = service.submit(problem, source)
        [job] = wait(service, [job], workers)
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from casemill.cli.progress import Bar
from casemill.cli.text import note
from casemill.errors import CasemillError, NotFoundError, UnavailableError
from casemill.records import ENDED_STATES, JobRecord
from casemill.settings import Settings
from solvers.problem import Problem

if TYPE_CHECKING:
    from solvers.execution.code import Code
    from worker.supervisor import EmbeddedWorkers

Value = TypeVar("Value")

# Short before the first contact, when a mistyped address is likelier than an outage.
FIRST_PATIENCE_SECONDS = 20
_PATIENCE_SECONDS = 600
_NOTICE_SECONDS = 1.5


class JobReader(Protocol):
    def jobs_with_ids(self, ids: Collection[str]) -> list[JobRecord]: ...


@contextmanager
def own_workers(
    settings: Settings,
    problems: Sequence[Problem],
    concurrency: int | None,
    code: Sequence[Code] = (),
) -> Iterator[EmbeddedWorkers]:
    """Workers that serve only the jobs given to `wait`, and end with the block.

    They find a job's problem among `problems` by name and version, and know the built-in ones.
    Of source files and commands they run only those in `code`.
    """
    from casemill.service.chores import deliver_due_webhooks, retention_chores
    from worker.cores import usable_cores
    from worker.options import NodeOptions
    from worker.supervisor import EmbeddedWorkers, WorkersFailedError

    slots = concurrency or usable_cores()
    options = NodeOptions(
        settings.database_url,
        None,
        settings.lease_seconds,
        slots,
        problems,
        code=code,
        chores=retention_chores(settings, spare_new=True),
    )
    try:
        with EmbeddedWorkers(options) as workers:
            yield workers
    except WorkersFailedError as error:
        raise CasemillError(str(error)) from error
    deliver_due_webhooks(settings)


def wait(
    reader: JobReader,
    jobs: Sequence[JobRecord],
    workers: EmbeddedWorkers | None = None,
    timeout: float | None = None,
) -> list[JobRecord]:
    """The jobs once all have ended, or as they are after `timeout` seconds."""
    latest = list(jobs)
    started = time.monotonic()
    deadline = started + (math.inf if timeout is None else timeout)
    if workers:
        workers.serve(job["id"] for job in jobs)
    notices: dict[str, float] = {}
    asking = 0.0
    with closing(Bar()) as bar:
        while not all(map(has_ended, latest)) and (now := time.monotonic()) < deadline:
            bar.show(latest)
            if workers:
                workers.pause(min(max(0.2, 4 * asking), deadline - now))
            else:
                notices = _tell_notices(latest, notices, bar)
                period = min(0.02 + (now - started) / 50, 0.25)
                time.sleep(min(max(period, 4 * asking), deadline - now))
            asked_at = time.monotonic()
            patience = min(_PATIENCE_SECONDS, deadline - asked_at)
            latest = patiently(partial(_refreshed, reader, latest), patience, bar)
            asking = min(time.monotonic() - asked_at, 0.25)
    return latest


def _refreshed(reader: JobReader, jobs: list[JobRecord]) -> list[JobRecord]:
    moving = [job["id"] for job in jobs if not has_ended(job)]
    found = {job["id"]: job for job in reader.jobs_with_ids(moving)}
    if gone := next((job_id for job_id in moving if job_id not in found), None):
        raise NotFoundError(f"there is no job '{gone}'")
    return [found.get(job["id"], job) for job in jobs]


@contextmanager
def undoing(jobs: Sequence[JobRecord], undo: Callable[[str], object]) -> Iterator[None]:
    """No other command can finish these jobs, so they must not be left waiting."""
    try:
        yield
    except BaseException as error:
        with suppress(CasemillError):
            for job in jobs:
                undo(job["id"])
        if isinstance(error, KeyboardInterrupt):
            what = "A judging" if jobs and jobs[0]["kind"] == "judge" else "A check"
            note(f"Interrupted. {what} cannot be resumed; run it again.")
        raise


def has_ended(job: JobRecord) -> bool:
    return job["state"] in ENDED_STATES


def patiently(
    ask: Callable[[], Value], seconds: float = FIRST_PATIENCE_SECONDS, bar: Bar | None = None
) -> Value:
    deadline = time.monotonic() + seconds
    told = False
    while True:
        try:
            return ask()
        except UnavailableError as error:
            if time.monotonic() >= deadline:
                raise
            if not told:
                (bar.say if bar else note)(f"{error}; trying again for {seconds:.0f} s")
                told = True
            time.sleep(0.25)


def _tell_notices(jobs: list[JobRecord], due: dict[str, float], bar: Bar) -> dict[str, float]:
    """Say once why a job is not moving, if that lasts. Returns when each notice is next due."""
    now = time.monotonic()
    current = {n: due.get(n, now + _NOTICE_SECONDS) for job in jobs if (n := job["notice"])}
    for notice, due_at in current.items():
        if now >= due_at:
            bar.say(f"waiting: {notice}")
            current[notice] = math.inf
    return current
