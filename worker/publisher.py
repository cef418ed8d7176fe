"""Keeps a short line of task ids in the broker.

Turns go to owners first, then to their batches, and within a batch to its oldest job. The broker's
own queue length bounds the line, so it stays short whatever was lost or doubled.
"""

import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from db import publishing, workers
from db.database import Database
from db.publishing import Demand, Scope
from worker.shares import LONG_SECONDS, Shares
from worker.task_sizes import cases_per_task

_POLL_SECONDS = 0.1
# While the known lines are full, the database is asked only for jobs on other queues.
_BUSY_POLL_SECONDS = 0.3
_FLEET_SECONDS = 0.5
_SHARES_SECONDS = 0.2
# Turns are equal in time, not in tasks, so a small job gets past a huge one.
_TURN_SECONDS = 0.06
_MOST_PER_SLOT = 16
# With thousands of jobs their list is slow to read, and then gets only this share of the time.
_READING_SHARE = 0.1


class Broker(Protocol):
    def queue_for(self, job_queue: str | None) -> str: ...

    def length(self, queue: str) -> int: ...

    def send(self, queue: str, task_ids: Sequence[int]) -> None: ...


class Turns:
    """The jobs that wait for one queue. Whoever was served longest ago comes first.

    A job that has no batch is one of its own.
    """

    def __init__(self) -> None:
        self._jobs: dict[str | None, dict[str | int, deque[Demand]]] = {}
        self._count = self._turn = 0
        self._owners_served: dict[str | None, int] = {}
        self._batches_served: dict[str | int, float] = {}

    def __len__(self) -> int:
        return self._count

    def replace(self, jobs: Sequence[Demand]) -> None:
        served, self._batches_served = self._batches_served, {}
        self._jobs, self._count = {}, len(jobs)
        for job in jobs:
            batch = job.batch or job.key
            self._jobs.setdefault(job.owner, {}).setdefault(batch, deque()).append(job)
            # A new one gets ahead only of the last to be served, so a stream of them starves none.
            self._batches_served[batch] = served.get(batch, self._turn - 0.5)

    def peek(self) -> Demand | None:
        if not self._jobs:
            return None
        batches = self._jobs[min(self._jobs, key=lambda owner: self._owners_served.get(owner, 0))]
        return batches[min(batches, key=self._batches_served.__getitem__)][0]

    def served(self, job: Demand, *, has_more: bool) -> None:
        batches, batch = self._jobs[job.owner], job.batch or job.key
        self._turn += 1
        self._owners_served[job.owner] = self._batches_served[batch] = self._turn
        if not has_more:
            self._count -= 1
            batches[batch].popleft()
            if not batches[batch]:
                del batches[batch]
            if not batches:
                del self._jobs[job.owner]


class Publisher:
    """`shares_broker` is false where messages stay in this process, for its own slots alone.

    `preempt` stops a task, if this worker is running it.
    """

    def __init__(
        self,
        database: Database,
        broker: Broker,
        slots: int,
        scope: Callable[[], Scope],
        preempt: Callable[[int], None],
        *,
        shares_broker: bool,
    ) -> None:
        self._database = database
        self._broker = broker
        self._slots = slots
        self._scope = scope
        self._preempt = preempt
        self._shares_broker = shares_broker
        self._wake = threading.Event()
        self._turns: dict[str, Turns] = {}
        self._low_marks: dict[str, int] = {}
        self._read_at = self._read_again_at = self._fleet_at = self._uncontested_at = -math.inf
        #: How many more tasks may be published, while only owners over their share have any.
        self._allowed = sys.maxsize
        self._fleet: list[workers.Worker] = []
        self._claims_to_spare = 0

    def wake(self) -> None:
        self._wake.set()

    def took(self) -> None:
        """This worker has claimed a task, so a line is shorter."""
        self._claims_to_spare -= 1
        if self._claims_to_spare <= 0:
            self.wake()

    def pause(self) -> None:
        self._wake.wait(_POLL_SECONDS)
        self._wake.clear()

    def step(self) -> None:
        # While the lines are long enough, asking the broker spares the database.
        if self._low_marks and time.monotonic() - self._read_at < _BUSY_POLL_SECONDS:
            spare = min(self._broker.length(q) - low for q, low in self._low_marks.items())
            # Half, because other workers take from the same lines.
            self._claims_to_spare = spare // 2
            if spare >= 0:
                return
        if time.monotonic() >= self._read_again_at or not any(self._turns.values()):
            self._read_demand()
        self._low_marks = {}
        for queue, turns in self._turns.items():
            self._refill(queue, turns)

    def _read_demand(self) -> None:
        started = time.monotonic()
        demand = publishing.demand(self._database, self._scope())
        self._read_at = time.monotonic()
        many = len(demand) > 2 * self._slots
        self._read_again_at = started + many * (self._read_at - started) / _READING_SHARE
        self._allowed = sys.maxsize
        if self._scope().queues:
            is_contested = self._is_contested()
            if (demand or is_contested) and started - self._fleet_at > _FLEET_SECONDS:
                self._fleet, self._fleet_at = workers.alive(self._database), started
            if is_contested:
                demand = self._within_shares(demand)
        by_queue: dict[str, list[Demand]] = {queue: [] for queue in self._turns}
        for job in demand:
            by_queue.setdefault(self._broker.queue_for(job.queue), []).append(job)
        for queue, jobs in by_queue.items():
            self._turns.setdefault(queue, Turns()).replace(jobs)

    def _is_contested(self) -> bool:
        """Mostly it is not, and then the tasks of a large fleet need not be read."""
        if time.monotonic() - self._uncontested_at < _SHARES_SECONDS:
            return False
        if not (contested := publishing.is_contested(self._database, LONG_SECONDS)):
            self._uncontested_at = time.monotonic()
        return contested

    def _within_shares(self, demand: list[Demand]) -> list[Demand]:
        """Act on worker.shares, and return the jobs that may have turns."""
        in_flight = publishing.in_flight(self._database)
        wanted = {each.queue for each in demand} | {t.queue for t in in_flight if not t.worker}
        shares = [
            Shares(queue, demand, in_flight, self._fleet)
            for queue in self._scope().queues
            if queue in wanted
        ]
        for each in shares:
            if ids := each.tasks_to_withdraw():
                publishing.withdraw(self._database, ids)
            if task := each.task_to_stop():
                self._preempt(task)
        over_share = {owner for each in shares for owner in each.over_share}
        if (others := [job for job in demand if job.owner not in over_share]) or not over_share:
            return others
        self._allowed = max(each.spare_slots for each in shares)
        return demand

    def _refill(self, queue: str, turns: Turns) -> None:
        """The line has a task for every other slot that takes from it, and more of short ones."""
        if (job := turns.peek()) is None:
            return
        takers = self._fleet_slots(job) if self._shares_broker else self._slots
        low_mark = self._low_marks[queue] = max(self._slots, takers * self._per_slot(job) // 2)
        length = self._broker.length(queue)
        if length >= low_mark:
            return
        # Every worker tops the line up, often at the same moment, so each adds only its own turn.
        goal = low_mark + self._slots * self._per_slot(job) // 2
        sent = 0
        while job and self._allowed and length + sent < goal:
            if sent >= (count := self._slots * self._per_slot(job)):
                if length + sent < low_mark:
                    self.wake()
                return
            count = min(count, self._allowed)
            ids = self._publish(queue, job, count, jobs=len(turns))
            turns.served(job, has_more=len(ids) == count)
            self._allowed -= len(ids)
            sent, job = sent + len(ids), turns.peek()

    def _publish(self, queue: str, job: Demand, count: int, *, jobs: int) -> list[int]:
        """The `jobs` that wait share the slots, so among many a small one stays in one task."""
        sizing = partial(
            cases_per_task,
            slots=self._fleet_slots(job) / jobs,
            case_seconds=job.case_seconds,
            start_up=job.start_up_seconds,
            total=job.total,
        )
        ids = publishing.mark_published(
            self._database, job.key, count, None if job.fixed_tasks else sizing
        )
        try:
            self._broker.send(queue, ids)
        except Exception:
            publishing.withdraw(self._database, ids)
            raise
        return ids

    def _fleet_slots(self, job: Demand) -> int:
        return max(self._slots, sum(each.slots for each in self._fleet if job.queue in each.serves))

    def _per_slot(self, job: Demand) -> int:
        """How many of the job's tasks make one slot's turn."""
        if not job.task_seconds:
            return 1
        return max(1, min(int(_TURN_SECONDS / job.task_seconds), _MOST_PER_SLOT))
