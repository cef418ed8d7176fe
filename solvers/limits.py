"""Per-case limits, for solvers that run inside this process."""

import math
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from solvers.batch import Detail, Results

#: So that a task's results fit a worker's memory and one transaction.
MOST_HELD_CHARACTERS = 16 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    """Wall time in seconds and memory in MB (2**20 bytes), for each case. None is no limit."""

    seconds: float | None = None
    memory_mb: float | None = None

    def out_of_time(self) -> Detail:
        return Detail(f"passed the time limit of {self.seconds:g} s", "time-limit")

    def out_of_memory(self) -> Detail:
        if self.memory_mb is None:
            return Detail("ran out of memory (MemoryError)", "memory-limit")
        return Detail(f"passed the memory limit of {self.memory_mb:g} MB", "memory-limit")

    def fail_slow_cases(self, results: Results) -> None:
        """Judge the time limit on each case's own measured time."""
        if self.seconds is None:
            return
        allowed = self.seconds * 1e9
        for index, nanoseconds in enumerate(results.nanoseconds):
            if nanoseconds > allowed:
                results.answers[index] = None
                results.details[index] = self.out_of_time()

    @contextmanager
    def capping_memory(self) -> Iterator[None]:
        """Make allocations fail once this process has grown by the limit. Linux only."""
        statm = Path("/proc/self/statm")
        if self.memory_mb is None or not statm.exists():
            yield
            return
        before = resource.getrlimit(resource.RLIMIT_AS)
        size = int(statm.read_text().split()[0]) * resource.getpagesize()
        cap = size + int(self.memory_mb * 2**20)
        if before[0] != resource.RLIM_INFINITY:
            cap = min(cap, before[0])
        resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)


class Allowance:
    """When to break a batch off: after its budget of seconds, or with too much in answers."""

    def __init__(self, budget: float) -> None:
        self._deadline = time.monotonic() + budget
        self._room = MOST_HELD_CHARACTERS if budget < math.inf else math.inf

    def is_spent_after(self, *answers: object) -> bool:
        self._room -= sum(len(answer) for answer in answers if isinstance(answer, str))
        return self._room < 0 or time.monotonic() >= self._deadline


NO_LIMITS = Limits()
