"""Keeps a short line of task ids in the broker. Turns go to owners first, then to their jobs.

The broker's own queue length bounds the line, so it stays short whatever was lost or doubled.
"""

import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from db import publishing, workers
from db.database import Database
from db.publishing import Demand, Scope
from worker.task_sizes import cases_per_task

_POLL_SECONDS = 0.1
# While the known lines are full, the database is asked only for jobs on other queues.
_BUSY_POLL_SECONDS = 0.3
_FLEET_SECONDS = 0.5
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
    """The jobs that wait for one queue, by owner. Whoever was served longest ago comes first."""

    def __init__(self) -> None:
        self._jobs: dict[str | None, deque[Demand]] = {}
        self._served: OrderedDict[str | None, None] = OrderedDict()

    def __len__(self) -> int:
        return sum(map(len, self._jobs.values()))

    def replace(self, jobs: Sequence[Demand]) -> None:
        self._jobs = {}
        for job in jobs:
            self._jobs.setdefault(job.owner, deque()).append(job)

    def peek(self) -> Demand | None:
        newcomers = (owner for owner in self._jobs if owner not in self._served)
        known = (owner for owner in self._served if owner in self._jobs)
        return next((self._jobs[owner][0] for line in (newcomers, known) for owner in line), None)

    def served(self, job: Demand, *, has_more: bool) -> None:
        line = self._jobs[job.owner]
        line.popleft()
        if has_more:
            line.append(job)
        elif not line:
            del self._jobs[job.owner]
        self._served[job.owner] = None
        self._served.move_to_end(job.owner)


class Publisher:
    """`shares_broker` is false where messages stay in this process, for its own slots alone."""

    def __init__(
        self,
        database: Database,
        broker: Broker,
        slots: int,
        scope: Callable[[], Scope],
        *,
        shares_broker: bool,
    ) -> None:
        self._database = database
        self._broker = broker
        self._slots = slots
        self._scope = scope
        self._shares_broker = shares_broker
        self._wake = threading.Event()
        self._turns: dict[str, Turns] = {}
        self._low_marks: dict[str, int] = {}
        self._read_at = self._read_again_at = self._fleet_at = -math.inf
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
        by_queue: dict[str, list[Demand]] = {}
        for job in publishing.demand(self._database, self._scope()):
            by_queue.setdefault(self._broker.queue_for(job.queue), []).append(job)
        self._read_at = time.monotonic()
        many = sum(map(len, by_queue.values())) > 2 * self._slots
        self._read_again_at = started + many * (self._read_at - started) / _READING_SHARE
        self._turns = {queue: self._turns.get(queue, Turns()) for queue in by_queue}
        for queue, jobs in by_queue.items():
            self._turns[queue].replace(jobs)
        if by_queue and self._scope().queues and self._read_at - self._fleet_at > _FLEET_SECONDS:
            self._fleet, self._fleet_at = workers.alive(self._database), self._read_at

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
        while job and length + sent < goal and sent < self._slots * self._per_slot(job):
            count = self._slots * self._per_slot(job)
            ids = self._publish(queue, job, count, jobs=len(turns))
            turns.served(job, has_more=len(ids) == count)
            sent, job = sent + len(ids), turns.peek()
        if job and length + sent < low_mark:
            self.wake()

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
            self._database, job.key, count, None if job.fixed_tasks else sizing, turn=jobs > 1
        )
        try:
            self._broker.send(queue, ids)
        except Exception:
            publishing.unsend(self._database, ids)
            raise
        return ids

    def _fleet_slots(self, job: Demand) -> int:
        return max(self._slots, sum(each.slots for each in self._fleet if job.queue in each.serves))

    def _per_slot(self, job: Demand) -> int:
        """How many of the job's tasks make one slot's turn."""
        if not job.task_seconds:
            return 1
        return max(1, min(int(_TURN_SECONDS / job.task_seconds), _MOST_PER_SLOT))
