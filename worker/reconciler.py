"""Keeps the database true to what this worker holds, and recovers what others dropped."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from db import jobs, removal, results, tasks, workers
from db.case_rows import TaskResult
from db.database import Database
from db.errors import StoreError
from db.publishing import Scope
from db.results import Stored
from worker import failure_policy
from worker.logs import Outage, log, place
from worker.watchdog import Interruption, Watchdog

# Also how long results wait for others to share their commit, while their job goes on here.
_REPORT_SECONDS = 0.2
_LOOK_SECONDS = 0.1
_LULL_SECONDS = 0.002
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
        self._results: deque[TaskResult] = deque()
        self._wake = threading.Event()
        self._is_hurried = False
        self._sweeping = Outage("clearing away deleted jobs")
        self._reported: workers.Worker | None = None
        self._reported_at = self._round_at = self._looked_at = -math.inf

    def take(self, news: Interruption | TaskResult) -> None:
        if isinstance(news, Interruption):
            self._interruptions.append(news)
        else:
            self._results.append(news)
        self._wake.set()

    def hurry(self) -> None:
        """A child has stored a result itself, so those that wait here may be its job's last."""
        if self._results:
            self._is_hurried = True
            self._wake.set()

    def pause(self) -> None:
        """Return when there is something to store and no reason to wait for more, or to look."""
        deadline = time.monotonic() + min(_REPORT_SECONDS, self._period)
        if any(slot.claimed.ignores_cancel for slot in self._watch.slots()):
            deadline = min(deadline, time.monotonic() + _LOOK_SECONDS)
        while self._wake.wait(max(0, deadline - time.monotonic())):
            self._wake.clear()
            if time.monotonic() >= deadline or self._is_hurried or self._is_urgent():
                return

    def _is_urgent(self) -> bool:
        """Whether others may be waiting: for the rest of a task, or for its job's end."""
        if self._interruptions or not self._results:
            return bool(self._interruptions)
        if (latest := self._results[-1]).last_case < latest.lease.last_case:
            return True
        # Between two tasks a slot is free for a moment too.
        time.sleep(_LULL_SECONDS)
        working_on = {slot.claimed.lease.job for slot in self._watch.slots()}
        return latest.lease.job not in working_on and not self._wake.wait(5 * _LULL_SECONDS)

    def step(self) -> None:
        self.settle()
        self._stop_cancelled()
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
            self._sweep()

    def settle(self) -> None:
        """Each item leaves its list only once it is in the database."""
        while self._interruptions:
            self._on_change(self._settle(self._interruptions[0]))
            self._interruptions.popleft()
        self._is_hurried = False
        gathered = [self._results[at] for at in range(min(len(self._results), _MOST_AT_ONCE))]
        for job in dict.fromkeys(result.lease.job for result in gathered):
            of_job = [result for result in gathered if result.lease.job == job]
            self._on_change(stored := results.store(self._database, of_job))
            for lease in stored.lost:
                where = {"case": lease.first_case}
                log.warning("the lease was lost, so this result is dropped", extra=where)
        # After a failure above, those that were stored come again, and count as lost.
        for _ in gathered:
            self._results.popleft()

    def _settle(self, stop: Interruption) -> Stored:
        if stop.reason == "crashed":
            return failure_policy.after_crash(
                self._database, stop.claimed, stop.cause, stop.seconds
            )
        if stop.reason == "overran":
            return failure_policy.after_overrun(self._database, stop.claimed, stop.seconds)
        why = "the lease was lost, its slot is needed, or its job or this worker is stopping"
        log.info("given up: %s", why, extra=place(stop.claimed))
        tasks.hand_back(self._database, stop.claimed.lease)
        return Stored()

    def _sweep(self) -> None:
        """No job waits for this, so its failure stops none."""
        try:
            while removal.sweep(self._database):
                if time.monotonic() - self._round_at > self._period / 4:
                    break
        except StoreError as error:
            self._sweeping.goes_on(error)
        else:
            self._sweeping.is_over()

    def _stop_cancelled(self) -> None:
        held = [slot.claimed for slot in self._watch.slots() if slot.claimed.ignores_cancel]
        if held and time.monotonic() - self._looked_at >= _LOOK_SECONDS / 2:
            self._looked_at = time.monotonic()
            going = jobs.unfinished(self._database, {claimed.job.id for claimed in held})
            for claimed in held:
                if claimed.job.id not in going:
                    self._watch.release(claimed.lease, grace=0)

    def _renew(self) -> None:
        old = time.monotonic() - self._period / 2
        if leases := [slot.claimed.lease for slot in self._watch.slots() if slot.since < old]:
            for lease in tasks.renew(self._database, leases):
                self._watch.release(lease)
        if job_ids := self._scope().job_ids:
            jobs.keep_private_alive(self._database, job_ids)
