"""A worker's main process: Celery in the main thread, and three threads beside it.

Each thread can be held up by a different fault, so none does another's work: the watchdog needs
nothing, the reconciler the database, and the publisher the broker too.
"""

import gc
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NoReturn

from billiard.process import active_children

from db import installation, publishing, workers
from db.database import Database
from db.errors import StoreError, UnreachableError
from db.notifications import Channel
from db.publishing import Scope
from db.results import Stored
from worker.catalog import Catalog
from worker.celery.app import CeleryWorker, make_app
from worker.celery.broker import CeleryBroker
from worker.celery.stalls import StallDetector
from worker.events import Claimed, Ended, Event, Events, Finished, Trouble
from worker.logs import Outage, log, place
from worker.options import NodeOptions
from worker.publisher import Publisher
from worker.queues import SHARED
from worker.reconciler import Reconciler
from worker.runner import TaskRunner
from worker.subscriptions import Subscriptions
from worker.watchdog import Interruption, Watchdog

_RETRY_SECONDS = 0.25
_LEAVING_SECONDS = 5
_INTERNAL_ERROR = 5


class Node:
    """Serves the queues of its problems or, if `embedded`, only the jobs that it adopts."""

    def __init__(
        self,
        options: NodeOptions,
        *,
        embedded: bool = False,
        on_job_end: Callable[[], None] = lambda: None,
        on_trouble: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.name = options.name or f"worker-{os.getpid()}@{socket.gethostname()}"
        self._id = secrets.token_hex(8)
        self._options = options
        self._on_job_end = on_job_end
        self._on_trouble = on_trouble
        self._pid = os.getpid()
        self._cases_done = 0
        self._leave_by: float | None = None
        self._publishing = threading.Lock()
        self._reconciling = threading.Lock()

        self._database = Database(options.database_url, options.lease_seconds, for_worker=True)
        sandbox = None if embedded else options.sandbox
        self._subscriptions = Subscriptions(self._database, options.problems, sandbox)
        queues = self._subscriptions.queues
        self._scope = Scope() if embedded else Scope(queues)
        events = Events()
        app = make_app(options.broker_url)
        in_memory = options.broker_url is None
        our_id = (lambda: "local") if in_memory else cache(self._installation)
        self._broker = CeleryBroker(app, our_id, in_memory=in_memory)
        self._watch = Watchdog(events, options.lease_seconds, self._note)
        self._publisher = Publisher(
            self._database,
            self._broker,
            options.slots,
            self.scope,
            self._preempt,
            shares_broker=not in_memory,
        )
        self._reconciler = Reconciler(
            self._database, self._watch, self._describe, self.scope, self._count
        )
        catalog = Catalog(self._database, options.problems, options.code, options.sandbox)
        runner = TaskRunner(self._database, events, self.name, catalog, options.slots)
        self._queues = (SHARED,) if in_memory else queues
        self._celery = CeleryWorker(
            app, our_id, self.name, self._queues, options.slots, runner.run, events
        )
        self._stalls = StallDetector(
            options.lease_seconds, self._could_take, self._celery.reconnect
        )

    def scope(self) -> Scope:
        return self._scope

    def adopt(self, job_ids: Sequence[str]) -> None:
        self._scope = Scope(job_ids=(*self._scope.job_ids, *job_ids))
        self._publisher.wake()

    def run(self, also: Callable[[], None] | None = None) -> NoReturn:
        """`also` runs in a further thread."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
                signal.signal(number, self._on_signal)
        # Children then share these pages instead of copying them at each collection.
        gc.freeze()
        code = _INTERNAL_ERROR
        try:
            code = self._celery.run(on_pool_started=partial(self._start_threads, also))
        except Exception:
            log.exception("the worker stopped")
        finally:
            self._leave(_INTERNAL_ERROR if code else 0)

    def _installation(self) -> str:
        """Waits for a database that is away. One that refuses to work ends the worker."""
        outage = Outage("starting")
        while True:
            try:
                return installation.id_of(self._database)
            except UnreachableError as error:
                outage.goes_on(error)
                time.sleep(_RETRY_SECONDS)

    def _start_threads(self, also: Callable[[], None] | None) -> None:
        """Only now, so that the first children are forked from a single thread."""
        log.info("%s is ready with %d slots", self.name, self._options.slots)
        for target in filter(None, (also, self._watch.run, self._publish, self._reconcile)):
            threading.Thread(target=target, daemon=True).start()
        for chore in self._options.chores:
            threading.Thread(target=chore, args=(self._database,), daemon=True).start()
        if self._scope.queues:
            self._database.listen(Channel.JOB_QUEUED, self._look_for_work)

    def _look_for_work(self) -> None:
        if self._has_free_slot():
            self._publisher.wake()

    def _has_free_slot(self) -> bool:
        return len(self._watch.slots()) < self._options.slots

    def _preempt(self, task: int) -> None:
        for slot in self._watch.slots():
            if slot.claimed.lease.id == task and slot.release_at is None:
                log.info("stopping it, since another owner has no slot", extra=place(slot.claimed))
                self._watch.release(slot.claimed.lease, grace=0)

    def _publish(self) -> None:
        outage = Outage("publishing")
        while True:
            with self._publishing:
                worked = self._leave_by is not None or self._tried(self._feed, outage)
            if not worked:
                self._broker.reset()
                time.sleep(_RETRY_SECONDS)
            self._publisher.pause()

    def _subscribe(self) -> None:
        if new := self._subscriptions.grow():
            self._scope = Scope(self._subscriptions.queues)
            if self._options.broker_url is not None:
                self._queues = self._subscriptions.queues
                self._celery.consume(new)

    def _feed(self) -> None:
        self._subscribe()
        self._publisher.step()
        if self._options.broker_url is not None:
            self._stalls.look()

    def _could_take(self) -> bool:
        return self._has_free_slot() and any(map(self._broker.length, self._queues))

    def _reconcile(self) -> None:
        outage = Outage("reporting to the database")
        while True:
            with self._reconciling:
                self._tried(self._reconciler.step, outage)
            self._reconciler.pause()

    def _tried(self, step: Callable[[], None], outage: Outage) -> bool:
        try:
            step()
        except Exception as error:
            outage.goes_on(error)
            if isinstance(error, StoreError) and not isinstance(error, UnreachableError):
                self._on_trouble(str(error))
            return False
        outage.is_over()
        return True

    def _note(self, event: Event | Interruption) -> None:
        match event:
            case Interruption():
                self._reconciler.take(event)
            case Finished():
                self._reconciler.take(event.result)
            case Ended():
                self._reconciler.hurry()
                self._count(event.stored)
            case Claimed():
                self._stalls.took()
                self._publisher.took()
            case Trouble():
                log.error("%s", event.message)
                self._on_trouble(event.message)

    def _count(self, stored: Stored) -> None:
        self._cases_done += stored.cases
        self._publisher.wake()
        if stored.job_ended:
            self._on_job_end()

    def _describe(self) -> workers.Worker:
        held = [slot.claimed for slot in self._watch.slots()]
        return workers.Worker(
            self.name,
            self._options.slots,
            self._cases_done,
            list(dict.fromkeys(problem.name for problem in self._options.problems)),
            [*self._scope.queues, *self._scope.job_ids],
            [
                {"job": c.job.id, "first_case": c.lease.first_case, "last_case": c.lease.last_case}
                for c in held
            ],
            self._id,
            self._options.languages,
            sandbox=self._options.sandbox is not None,
            trouble=self._broker.trouble,
        )

    def _on_signal(self, _number: int, _frame: object) -> None:
        """Never returns the first time, which is what stops Celery from taking more work."""
        if os.getpid() != self._pid:
            return
        if self._leave_by is not None:
            self._leave_by = 0
            return
        self._leave_by = time.monotonic() + self._options.grace_seconds
        log.info("stopping; running tasks get %g s to end", self._options.grace_seconds)
        while self._watch.slots() and time.monotonic() < self._leave_by:
            time.sleep(0.02)
        self._leave(0)

    def _leave(self, code: int) -> NoReturn:
        """Celery's own shutdown takes seconds, and would restore messages that we do not need."""
        self._leave_by = 0
        for pid in filter(None, [child.pid for child in active_children()]):
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        self._watch.release_all()
        self._celery.clear_away()
        # In a thread, since the database may be frozen. Leases then expire by themselves.
        farewell = threading.Thread(target=self._hand_back, daemon=True)
        farewell.start()
        farewell.join(_LEAVING_SECONDS)
        os._exit(code)

    def _hand_back(self) -> None:
        self._reconciling.acquire()
        with suppress(StoreError):
            self._reconciler.settle()
            workers.leave(self._database, self._id)
            self._publishing.acquire(timeout=1)
            publishing.unpublish(self._database, self._scope)
