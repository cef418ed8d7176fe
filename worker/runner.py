"""One task, in a pool child: claim it, do its stage, store the result. It never uses the broker."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from db import results, stage_results, tasks
from db.case_rows import TaskResult
from db.database import Database
from db.errors import JobGoneError, StoreError, UnreachableError
from db.results import Stored
from db.schema import Stage
from db.stage_results import StageResult
from solvers.errors import SolversError
from worker import failure_policy
from worker.batches import unpacked
from worker.catalog import Catalog
from worker.events import Claimed, Countdown, Ended, Events, Finished, Trouble
from worker.logs import log, place
from worker.spec import Spec
from worker.stages import cases, of_kind
from worker.stages.context import JobContext
from worker.stages.results import is_storable, job_error_of

Value = TypeVar("Value")

# A larger result is worth a commit of its own, and would hold up the main process.
_MOST_SHARED_CASES = 2000
_MOST_SHARED_CHARACTERS = 50_000
_JOBS_KEPT = 16
_GONE = "found a part of its job missing from the database"


class TaskRunner:
    def __init__(
        self, database: Database, events: Events, worker: str, catalog: Catalog, slots: int
    ) -> None:
        self._database = database
        self._events = events
        self._worker = worker
        self._catalog = catalog
        self._slots = slots
        #: The jobs of the latest tasks, by id, each with the stored form of its spec.
        self._jobs: dict[str, tuple[dict[str, Any], JobContext]] = {}

    def run(self, task: int, celery_id: str) -> None:
        began = time.monotonic()
        work = self._with_retries(
            partial(tasks.claim, self._database, task, self._worker, celery_id)
        )
        if work is None:
            return
        lease, job = work.lease, self._context(work)
        if not self._catalog.can_run(job.spec):
            # The job has moved to another version of its solver since this message was sent.
            self._with_retries(partial(tasks.hand_back, self._database, lease))
            time.sleep(cases.SLICE_SECONDS)
            return
        batch = work.input and unpacked(work.input, lease.first_case, lease.last_case)
        first_line = batch.lines[0] if batch else 0
        unbroken = not batch or (job.shares_process and len(batch) > 1)
        claimed = Claimed(os.getpid(), celery_id, lease, work.job, first_line, unbroken)
        self._events.send(claimed)
        if failure_policy.keeps_losing_workers(lease):
            self._end(claimed, partial(failure_policy.after_lost_workers, self._database, claimed))
            return
        try:
            if batch is None:
                found = self._with_retries(partial(self._run_stage, job, claimed))
                self._end(claimed, partial(stage_results.store, self._database, lease, found))
                return
            result = self._with_retries(
                lambda: cases.run(job, claimed, replace(batch, preamble=job.preamble))
            )
        except JobGoneError:
            # Where the job was deleted or the lease lost, this changes nothing.
            gone = partial(failure_policy.after_crash, self._database, claimed, _GONE, 0)
            self._end(claimed, gone)
            return
        result = result._replace(seconds=time.monotonic() - began)
        if not (_is_small(result) and self._events.try_send(Finished(claimed.pid, result))):
            self._end(claimed, partial(results.store, self._database, [result]))

    def _context(self, work: tasks.Work) -> JobContext:
        summary = work.job._replace(state="")
        data, job = self._jobs.pop(summary.id, (None, None))
        if job is None or (data, job.summary) != (work.spec, summary):
            spec = Spec.from_data(work.spec, summary.time_limit, summary.memory_limit)
            job = JobContext(
                self._database,
                self._catalog,
                work.lease.job,
                summary,
                spec,
                self._slots,
                lambda seconds: self._events.send(Countdown(os.getpid(), seconds)),
            )
        self._jobs[summary.id] = work.spec, job
        if len(self._jobs) > _JOBS_KEPT:
            self._jobs.pop(next(iter(self._jobs)))[1].close()
        return job

    def _run_stage(self, job: JobContext, claimed: Claimed) -> StageResult:
        assert claimed.lease.stage != Stage.CASES
        try:
            found = of_kind(job.spec.kind).run_stage(job, claimed.lease)
        except SolversError as error:
            found = StageResult(error=job_error_of(error))
        if found.error:
            log.warning("failed: %s", found.error["message"], extra=place(claimed))
        else:
            log.info("done", extra=place(claimed))
        return found

    def _end(self, claimed: Claimed, store: Callable[[], Stored]) -> None:
        stored = self._with_retries(store)
        self._events.send(Ended(claimed.pid, stored))
        if stored.lost:
            log.warning("the lease was lost, so this result is dropped", extra=place(claimed))

    def _with_retries(self, step: Callable[[], Value]) -> Value:
        """Ride out an outage. There is nothing else that this process could do meanwhile."""
        tries = 0
        while True:
            try:
                return step()
            except JobGoneError:
                raise
            except StoreError as error:
                if tries == 0 and not isinstance(error, UnreachableError):
                    self._events.send(Trouble(str(error)))
                tries += 1
                time.sleep(min(0.05 * tries, 0.5))


def _is_small(result: TaskResult) -> bool:
    """Also that it cannot spoil the commit which it will share."""
    if (
        not len(result.answers)
        == len(result.nanoseconds)
        <= min(result.lease.size, _MOST_SHARED_CASES)
    ):
        return False
    texts = [*result.answers, *result.remarks]
    for each in result.details.values():
        texts += (each.error, each.verdict, each.expected, each.stderr)
        texts.append(ascii(each.feedback) if each.feedback else None)
    given: list[str | None] = list(filter(None, texts))
    return is_storable(given) and sum(map(len, filter(None, given))) <= _MOST_SHARED_CHARACTERS
