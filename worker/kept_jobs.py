"""The jobs of a pool child's latest tasks, kept ready for their next ones."""

import gc
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from db.database import Database
from db.tasks import ClaimedTask
from worker.catalog import Catalog
from worker.events import Countdown, Events
from worker.spec import Spec
from worker.stages.context import JobContext

_MOST_JOBS = 16


class _Kept(NamedTuple):
    job: JobContext
    stored_spec: dict[str, Any]
    used_at: float


class KeptJobs:
    """A job is dropped one to two leases after its last task, so that its files can be removed."""

    def __init__(self, database: Database, events: Events, catalog: Catalog, slots: int) -> None:
        self._database = database
        self._events = events
        self._catalog = catalog
        self._slots = slots
        self._idle: dict[str, _Kept] = {}
        self._lock = threading.Lock()
        self._expiry: threading.Thread | None = None

    @contextmanager
    def using(self, work: ClaimedTask) -> Iterator[JobContext]:
        if self._expiry is None:
            self._expiry = threading.Thread(target=self._expire, daemon=True)
            self._expiry.start()
        job = self._take(work)
        yield job
        with self._lock:
            self._idle[work.job.id] = _Kept(job, work.spec, time.monotonic())
            if len(self._idle) > _MOST_JOBS:
                self._idle.pop(next(iter(self._idle))).job.close()

    def _take(self, work: ClaimedTask) -> JobContext:
        info = work.job._replace(state="")
        with self._lock:
            kept = self._idle.pop(info.id, None)
        if kept and (kept.stored_spec, kept.job.info) == (work.spec, info):
            return kept.job
        return JobContext(
            self._database,
            self._catalog,
            work.lease.job,
            info,
            Spec.from_data(work.spec, info.time_limit, info.memory_limit),
            self._slots,
            lambda seconds: self._events.send(Countdown(os.getpid(), seconds)),
        )

    def _expire(self) -> None:
        while True:
            before = time.monotonic()
            time.sleep(self._database.lease_seconds)
            with self._lock:
                old = [key for key, kept in self._idle.items() if kept.used_at < before]
                for key in old:
                    self._idle.pop(key).job.close()
            self._catalog.release_folders()
            if old:
                # A folder is held until the last object that names it is gone.
                gc.collect()
