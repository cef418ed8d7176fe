"""One task, in a pool child: claim it, do its stage, store the result. It never uses the broker.

A child that ends a stage goes on with the next where it can, which saves a message and its wait.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar, TypeVarTuple

from casemill_core.errors import CoreError
from casemill_core.execution import cache
from db import results, stage_results, tasks
from db.case_rows import TaskResult
from db.database import Database
from db.errors import BundleGoneError, JobGoneError, StoreError, UnreachableError
from db.results import Stored
from db.schema import Stage
from db.stage_results import StageResult
from solvers.errors import SolversError
from worker import failure_policy
from worker.batches import unpacked
from worker.catalog import Catalog
from worker.events import Claimed, Ended, Events, Finished, Storing, Trouble
from worker.kept_jobs import KeptJobs
from worker.logs import log, place
from worker.stages import cases, of_kind
from worker.stages.context import JobContext
from worker.stages.results import is_storable, job_error_of

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")

# A larger result is worth a commit of its own, and would hold up the main process.
_MOST_SHARED_CASES = 2000
_MOST_SHARED_CHARACTERS = 50_000
# A bundle outlives every job that uses it, so a missing one also means that the job is gone.
_GONE_ERRORS = (JobGoneError, BundleGoneError)
_GONE = "found a part of its job missing from the database"


class TaskRunner:
    def __init__(
        self, database: Database, events: Events, worker: str, catalog: Catalog, slots: int
    ) -> None:
        self._database = database
        self._events = events
        self._worker = worker
        self._catalog = catalog
        self._jobs = KeptJobs(database, events, catalog, slots)

    def run(self, task: int, celery_id: str) -> None:
        claimant = self._worker, celery_id
        work = self._with_retries(partial(tasks.claim, self._database, task, *claimant))
        if work is None:
            # The line is shorter all the same.
            self._events.send(Ended(os.getpid(), Stored()))
        while work:
            with self._jobs.using(work) as job, cache.working_for(work.job.id):
                stored = self._do(work, job, celery_id)
            if stored is None:
                return
            ended, work = work.lease, None
            if not (stored.job_ended or stored.lost):
                # Before the publisher hears of the end, and takes the next task itself.
                claim = partial(tasks.claim_successor, self._database, ended, *claimant)
                work = self._with_retries(claim)
            self._events.send(Ended(os.getpid(), stored))

    def _do(self, work: tasks.ClaimedTask, job: JobContext, celery_id: str) -> Stored | None:
        """None if there is nothing to tell the main process."""
        began, lease = time.monotonic(), work.lease
        if not self._catalog.can_run(job.spec):
            # The job has moved to another version of its solver since this message was sent.
            self._with_retries(partial(tasks.hand_back, self._database, lease))
            time.sleep(cases.SLICE_SECONDS)
            return None
        batch = work.input and unpacked(work.input, lease.first_case, lease.last_case)
        first_line = batch.lines[0] if batch else 0
        # A sample may have hundreds of slow tests.
        ignores_cancel = (
            not batch or job.spec.kind == "eval" or (job.shares_process and len(batch) > 1)
        )
        claimed = Claimed(os.getpid(), celery_id, lease, work.job, first_line, ignores_cancel)
        self._events.send(claimed)
        if failure_policy.keeps_losing_workers(lease):
            return self._store(claimed, failure_policy.after_lost_workers, claimed)
        try:
            if batch is None:
                found = self._with_retries(partial(self._run_stage, job, claimed))
                return self._store(claimed, stage_results.store, lease, found)
            result = self._with_retries(
                lambda: cases.run(job, claimed, replace(batch, preamble=job.preamble))
            )
        except _GONE_ERRORS:
            # Where the job was deleted or the lease lost, this changes nothing.
            return self._store(claimed, failure_policy.after_crash, claimed, _GONE, 0)
        result = result._replace(seconds=time.monotonic() - began)
        # The job's end or its next stage waits for the last case, so that waits for no company.
        can_wait = result.last_case < work.job.total and _is_small(result)
        if can_wait and self._events.try_send(Finished(claimed.pid, result)):
            return None
        return self._store(claimed, results.store, [result])

    def _run_stage(self, job: JobContext, claimed: Claimed) -> StageResult:
        assert claimed.lease.stage != Stage.CASES
        try:
            found = of_kind(job.spec.kind).run_stage(job, claimed.lease)
        except (SolversError, CoreError) as error:
            found = StageResult(error=job_error_of(error))
        if found.error:
            log.warning("failed: %s", found.error["message"], extra=place(claimed))
        else:
            log.info("done", extra=place(claimed))
        return found

    def _store(
        self, claimed: Claimed, store: Callable[[Database, *Arguments], Stored], *given: *Arguments
    ) -> Stored:
        self._events.send(Storing(claimed.pid))
        stored = self._with_retries(lambda: store(self._database, *given))
        if stored.lost:
            log.warning("the lease was lost, so this result is dropped", extra=place(claimed))
        return stored

    def _with_retries(self, step: Callable[[], Value]) -> Value:
        """Ride out an outage. There is nothing else that this process could do meanwhile."""
        tries = 0
        while True:
            try:
                return step()
            except _GONE_ERRORS:
                raise
            except StoreError as error:
                if tries == 0 and not isinstance(error, UnreachableError):
                    self._events.send(Trouble(str(error)))
                tries += 1
                time.sleep(min(0.05 * tries, 0.5))


def _is_small(result: TaskResult) -> bool:
    """Also that it cannot spoil the commit which it will share."""
    count = len(result.answers)
    if count != len(result.nanoseconds) or count > min(result.lease.size, _MOST_SHARED_CASES):
        return False
    texts = [*result.answers, *result.remarks]
    for each in result.details.values():
        texts += (each.error, each.verdict, each.expected, each.stderr)
        texts.append(ascii(each.feedback) if each.feedback else None)
    given: list[str | None] = list(filter(None, texts))
    return is_storable(given) and sum(map(len, filter(None, given))) <= _MOST_SHARED_CHARACTERS
