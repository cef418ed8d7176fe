"""Keeps one owner's long tasks from shutting the others out. Taking turns is enough for short ones.

An owner is over their share while their long tasks alone fill an equal part of the slots. They
then get no place in the broker's line, only slots that nobody else wants. If long tasks hold every
slot and a waiting owner has none, the newest is stopped, to run again later. An owner's oldest is
never stopped, so each of their tasks comes to run to its end.
"""

from collections import Counter
from collections.abc import Sequence

from db.publishing import Demand, TaskInFlight
from db.workers import Worker

#: Above the budget of a task, so that only a slow case or stage makes one long.
LONG_SECONDS = 1.5


class Shares:
    """Of the slots that serve one queue. Every worker comes to the same result."""

    def __init__(
        self,
        queue: str,
        demand: Sequence[Demand],
        in_flight: Sequence[TaskInFlight],
        fleet: Sequence[Worker],
    ) -> None:
        serving = [worker for worker in fleet if queue in worker.serves]
        names, slots = {worker.name for worker in serving}, sum(each.slots for each in serving)
        queues = {name for worker in serving for name in worker.serves}
        self._running = [task for task in in_flight if task.worker in names]
        self._in_line = [task for task in in_flight if not task.worker and task.queue in queues]
        self._waiting = {job.owner for job in demand if job.queue == queue}
        self._waiting |= {task.owner for task in self._in_line if task.queue == queue}
        self._held = Counter(task.owner for task in self._running)
        self._free = slots - len(self._running)
        owners = len(self._waiting | self._held.keys())
        long = Counter(task.owner for task in self._running if task.seconds >= LONG_SECONDS)
        self.over_share = {
            owner for owner, count in long.items() if owners > 1 and count >= slots // owners
        }

    @property
    def spare_slots(self) -> int:
        return max(0, self._free - len(self._in_line))

    def tasks_to_withdraw(self) -> list[int]:
        """Published ones that may stand before those of an owner with a better right."""
        if not self._waiting - self.over_share:
            return []
        return [task.id for task in self._in_line if task.owner in self.over_share]

    def task_to_stop(self) -> int | None:
        is_stuck = self._free <= 0 and all(task.seconds >= LONG_SECONDS for task in self._running)
        if not (is_stuck and self._waiting - self._held.keys()):
            return None
        stoppable = [task for task in self._running if self._held[task.owner] > 1]
        stoppable.sort(key=lambda task: (self._held[task.owner], -task.seconds, task.id))
        return stoppable[-1].id if stoppable else None
