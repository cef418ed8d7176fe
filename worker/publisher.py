"""Keeps a short line of task ids in the broker, taking jobs in turns.

The broker's own queue length bounds the line, so it stays short whatever was lost or doubled.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from db import tasks
from db.database import Database
from db.tasks import Demand, Scope

_POLL_SECONDS = 0.1
# Turns are equal in time, not in tasks, so a small job gets past a huge one.
_TURN_SECONDS = 0.06
_MOST_PER_SLOT = 32


class Broker(Protocol):
    def queue_for(self, job_queue: str | None) -> str: ...

    def length(self, queue: str) -> int: ...

    def send(self, queue: str, task_ids: Sequence[int]) -> None: ...


class Publisher:
    def __init__(
        self, database: Database, broker: Broker, slots: int, scope: Callable[[], Scope]
    ) -> None:
        self._database = database
        self._broker = broker
        self._slots = slots
        self._scope = scope
        self._wake = threading.Event()
        self._low_marks: dict[str, int] = {}
        self._polled_at = 0.0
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
        fresh = time.monotonic() - self._polled_at < _POLL_SECONDS
        if fresh and self._low_marks:
            spare = min(self._broker.length(q) - low for q, low in self._low_marks.items())
            # Half, because other workers take from the same lines.
            self._claims_to_spare = spare // 2
            if spare >= 0:
                return
        by_queue: dict[str, list[Demand]] = {}
        for job in tasks.demand(self._database, self._scope()):
            by_queue.setdefault(self._broker.queue_for(job.queue), []).append(job)
        self._polled_at = time.monotonic()
        # Half a turn lasts long enough to refill in, however short the tasks are.
        self._low_marks = {
            queue: max(self._slots, min(map(self._turn, jobs)) // 2)
            for queue, jobs in by_queue.items()
        }
        for queue, jobs in by_queue.items():
            self._refill(queue, jobs, self._low_marks[queue])

    def _refill(self, queue: str, jobs: list[Demand], low_mark: int) -> None:
        length = self._broker.length(queue)
        if length >= low_mark:
            return
        for job in jobs:
            ids = tasks.mark_published(self._database, job.key, self._turn(job))
            try:
                self._broker.send(queue, ids)
            except Exception:
                tasks.unsend(self._database, ids)
                raise
            length += len(ids)
            if length >= 2 * low_mark:
                return

    def _turn(self, job: Demand) -> int:
        per_slot = _TURN_SECONDS * job.tasks_ended / max(job.task_seconds, 1e-3)
        return self._slots * max(1, min(int(per_slot), _MOST_PER_SLOT))
