"""Keeps the database true to what this worker holds, and recovers what others dropped."""

import threading
import time
from collections import deque
from collections.abc import Callable

from db import jobs, removal, tasks, workers
from db.database import Database
from db.results import Stored
from db.tasks import Scope
from worker import failing
from worker.events import Ended
from worker.watch import Interruption, Watch

_REPORT_SECONDS = 0.2


class Reconciler:
    def __init__(
        self,
        database: Database,
        watch: Watch,
        describe: Callable[[], workers.Worker],
        scope: Callable[[], Scope],
        on_change: Callable[[Ended | None], None],
    ) -> None:
        self._database = database
        self._watch = watch
        self._describe = describe
        self._scope = scope
        self._on_change = on_change
        self._period = min(database.lease_seconds / 4, 1.0)
        self._interruptions: deque[Interruption] = deque()
        self._wake = threading.Event()
        self._reported: workers.Worker | None = None
        self._round_at = 0.0

    def take(self, interruption: Interruption) -> None:
        self._interruptions.append(interruption)
        self._wake.set()

    def pause(self) -> None:
        self._wake.wait(min(_REPORT_SECONDS, self._period))
        self._wake.clear()

    def step(self) -> None:
        self.settle()
        due = time.monotonic() - self._round_at >= self._period
        if due:
            self._renew()
        if (worker := self._describe()) != self._reported or due:
            workers.report(self._database, worker)
            self._reported = worker
        if due:
            if tasks.recover_overdue(self._database):
                self._on_change(None)
            self._round_at = time.monotonic()
            removal.sweep(self._database)

    def settle(self) -> None:
        while self._interruptions:
            stored = self._settle(self._interruptions[0])
            self._interruptions.popleft()
            self._on_change(Ended(0, *stored) if stored else None)

    def _settle(self, stop: Interruption) -> Stored | None:
        if stop.fate == "crashed":
            return failing.after_crash(self._database, stop.claimed, stop.cause, stop.seconds)
        if stop.fate == "overran":
            return failing.after_overrun(self._database, stop.claimed, stop.seconds)
        tasks.hand_back(self._database, stop.claimed.lease)
        return None

    def _renew(self) -> None:
        old = time.monotonic() - self._period / 2
        if leases := [slot.claimed.lease for slot in self._watch.slots() if slot.since < old]:
            for lease in tasks.renew(self._database, leases):
                self._watch.release(lease)
        if job_ids := self._scope().job_ids:
            jobs.keep_private_alive(self._database, job_ids)
