"""Waiting for jobs to end, through outages, with workers of the command's own where it needs them.

Start the workers before reading the file, so that both get ready at once:

    with own_workers(settings, [problem], concurrency) as workers, Service(settings) as service:
        job = service.submit(problem, source)
        [job] = wait(service, [job], workers)
"""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Protocol, TypeVar

from casemill.cli.progress import Bar
from casemill.cli.text import note
from casemill.errors import CasemillError, NotFoundError, UnavailableError
from casemill.paging import MOST_IDS
from casemill.records import ENDED_STATES, JobRecord
from casemill.settings import Settings
from solvers.problem import Problem

if TYPE_CHECKING:
    from casemill_core.execution.program import Program
    from casemill_core.solving.head_start import HeadStart
    from worker.options import ReadySandbox
    from worker.supervisor import EmbeddedWorkers

Value = TypeVar("Value")

# Short before the first contact, when a mistyped address is likelier than an outage.
FIRST_PATIENCE_SECONDS = 20
_PATIENCE_SECONDS = 600
_NOTICE_SECONDS = 1.5
_FEW_JOBS = 4
# Asking gets about a tenth of the time.
_REST_PER_ASKING = 9
_LONGEST_REST_SECONDS = 0.5


class JobReader(Protocol):
    def jobs_with_ids(self, ids: Collection[str]) -> list[JobRecord]: ...


@contextmanager
def own_workers(
    settings: Settings,
    problems: Sequence[Problem],
    concurrency: int | None,
    code: Sequence[Program] = (),
    sandbox: ReadySandbox | None = None,
    head_start: HeadStart | None = None,
) -> Iterator[EmbeddedWorkers]:
    """Workers that serve only the jobs given to `wait`, and end with the block.

    They find a job's problem among `problems` by name and version, and know the built-in ones.
    Of source files and commands they run only those in `code`, and stored code only in a
    `sandbox`.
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
        sandbox=sandbox,
        languages=sandbox.languages if sandbox else (),
        head_start=head_start,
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
    latest = {job["id"]: job for job in jobs}
    moving = deque(job_id for job_id, job in latest.items() if not has_ended(job))
    started = time.monotonic()
    deadline = started + (math.inf if timeout is None else timeout)
    if workers:
        workers.serve(latest)
    notices: dict[str, float] = {}
    rest = 0.0
    with closing(Bar()) as bar:
        while moving and (now := time.monotonic()) < deadline:
            bar.show(list(latest.values()))
            if workers:
                # The end of any job wakes this, so with many it also needs a rest.
                time.sleep(min(rest if len(moving) > _FEW_JOBS else 0, deadline - now))
                workers.pause(max(0, min(bar.period, deadline - time.monotonic())))
            else:
                notices = _tell_notices(list(latest.values()), notices, bar)
                period = min(0.02 + (now - started) / 50, 0.25)
                time.sleep(min(max(period, rest), deadline - now))
            asked_at = time.monotonic()
            patience = min(_PATIENCE_SECONDS, deadline - asked_at)
            with_retries(partial(_refresh, reader, latest, moving), patience, bar)
            rest = min(_REST_PER_ASKING * (time.monotonic() - asked_at), _LONGEST_REST_SECONDS)
    return [latest[job["id"]] for job in jobs]


def _refresh(reader: JobReader, latest: dict[str, JobRecord], moving: deque[str]) -> None:
    """Ask about the jobs whose turn it is, so that a round costs the same for any number of them.

    It goes on for as long as all those have ended.
    """
    while asked := list(islice(moving, MOST_IDS)):
        found = {job["id"]: job for job in reader.jobs_with_ids(asked)}
        if gone := next((job_id for job_id in asked if job_id not in found), None):
            raise NotFoundError(f"there is no job '{gone}'")
        latest.update(found)
        for _ in asked:
            if not has_ended(found[job_id := moving.popleft()]):
                moving.append(job_id)
        if not all(map(has_ended, found.values())):
            return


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


def with_retries(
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
