"""Keeps the database true to what this worker holds, and recovers what others dropped."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from db import jobs, removal, results, tasks, workers
from db.case_rows import TaskResult
from db.database import Database
from db.results import Stored
from db.tasks import Scope
from worker import failure_policy
from worker.logs import log, place
from worker.watchdog import Interruption, Watchdog

_REPORT_SECONDS = 0.2
_GATHER_SECONDS = 0.15
_LULL_SECONDS = 0.02
_MOST_AT_ONCE = 2000


class Reconciler:
    def __init__(
        self,
        database: Database,
        watch: Watchdog,
        describe: Callable[[], workers.Worker],
        scope: Callable[[], Scope],
        on_change: Callable[[Stored], None],
    ) -> None:
        self._database = database
        self._watch = watch
        self._describe = describe
        self._scope = scope
        self._on_change = on_change
        self._period = min(database.lease_seconds / 4, 1.0)
        self._interruptions: deque[Interruption] = deque()
        self._outcomes: deque[TaskResult] = deque()
        self._wake = threading.Event()
        self._reported: workers.Worker | None = None
        self._reported_at = self._round_at = -math.inf

    def take(self, news: Interruption | TaskResult) -> None:
        if isinstance(news, Interruption):
            self._interruptions.append(news)
        else:
            self._outcomes.append(news)
        self._wake.set()

    def pause(self) -> None:
        self._wake.wait(min(_REPORT_SECONDS, self._period))
        # Outcomes that follow each other closely share a commit.
        deadline = time.monotonic() + _GATHER_SECONDS
        while self._wake.is_set() and time.monotonic() < deadline:
            self._wake.clear()
            time.sleep(_LULL_SECONDS)

    def step(self) -> None:
        self.settle()
        due = time.monotonic() - self._round_at >= self._period
        if due:
            self._renew()
        worker = self._describe()
        may_report = time.monotonic() - self._reported_at >= _REPORT_SECONDS
        if due or (may_report and worker != self._reported):
            workers.report(self._database, worker)
            self._reported, self._reported_at = worker, time.monotonic()
        if due:
            if tasks.recover_overdue(self._database):
                self._on_change(Stored())
            self._round_at = time.monotonic()
            while removal.sweep(self._database):
                if time.monotonic() - self._round_at > self._period / 4:
                    break

    def settle(self) -> None:
        """Each item leaves its list only once it is in the database."""
        while self._interruptions:
            self._on_change(self._settle(self._interruptions[0]))
            self._interruptions.popleft()
        gathered = [self._outcomes[at] for at in range(min(len(self._outcomes), _MOST_AT_ONCE))]
        for job in dict.fromkeys(outcome.lease.job for outcome in gathered):
            of_job = [outcome for outcome in gathered if outcome.lease.job == job]
            self._on_change(results.store(self._database, of_job))
        # After a failure above, those that were stored come again, and count as lost.
        for _ in gathered:
            self._outcomes.popleft()

    def _settle(self, stop: Interruption) -> Stored:
        if stop.fate == "crashed":
            return failure_policy.after_crash(
                self._database, stop.claimed, stop.cause, stop.seconds
            )
        if stop.fate == "overran":
            return failure_policy.after_overrun(self._database, stop.claimed, stop.seconds)
        reason = "the lease was lost, or its job or this worker is stopping"
        log.info("given up: %s", reason, extra=place(stop.claimed))
        tasks.hand_back(self._database, stop.claimed.lease)
        return Stored()

    def _renew(self) -> None:
        old = time.monotonic() - self._period / 2
        if leases := [slot.claimed.lease for slot in self._watch.slots() if slot.since < old]:
            for lease in tasks.renew(self._database, leases):
                self._watch.release(lease)
        if job_ids := self._scope().job_ids:
            jobs.keep_private_alive(self._database, job_ids)
