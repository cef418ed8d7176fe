"""A program's wall time, less the time that it spent waiting for a core."""

from casemill_core.execution.launcher.processes import ThreadTimes

WINDOW_NS = 100_000_000


class Stopwatch:
    """Fed with snapshots of the program's threads. All times are in nanoseconds.

    Time is settled in windows, which end early when all threads are asleep. A window costs at least
    its *work*: what its busiest thread ran, or all threads' time spread over all cores. So threads
    that only wait for each other gain nothing. The rest of the window, less all waiting, is sleep,
    and costs too. Waiting never pays for another window's sleep, with one exception: Linux reports
    a wait only once it is over, so what looked like sleep stays *in doubt* while a thread is
    runnable.
    """

    def __init__(self, started: int, cores: int) -> None:
        self._cores = cores
        self._opened = self._now = started
        self._settled = 0
        self._in_doubt = 0
        self._seen: dict[int, ThreadTimes] = {}
        self._ran: dict[int, int] = {}
        self._waited = 0
        self._runnable = False
        #: The CPU time of all the threads that were seen.
        self.cpu = 0

    def excuse(self, nanoseconds: int) -> None:
        """Count time in which the launcher kept the program waiting as waiting for a core."""
        self._waited += nanoseconds

    def update(self, now: int, threads: dict[int, ThreadTimes]) -> None:
        for thread, times in threads.items():
            before = self._seen.get(thread)
            known = before is not None and before.ran <= times.ran
            ran = times.ran - (before.ran if before and known else 0)
            self._ran[thread] = self._ran.get(thread, 0) + ran
            self._waited += max(0, times.waited - (before.waited if before and known else 0))
            self.cpu += ran
            self._seen[thread] = times
        self._now = now
        self._runnable = any(times.runnable for times in threads.values())
        if now - self._opened >= WINDOW_NS or not self._runnable:
            certain = self.at_least
            self._settled, self._in_doubt = certain, self.at_most - certain
            self._opened, self._ran, self._waited = now, {}, 0
            if len(self._seen) > 2 * len(threads) + 1000:
                self._seen = dict(threads)

    @property
    def at_most(self) -> int:
        """The time so far, if no thread is in the middle of a wait; as is so at the end."""
        work = self._work()
        unexplained = self._in_doubt + self._now - self._opened - work - self._waited
        return self._settled + work + max(0, unexplained)

    @property
    def at_least(self) -> int:
        """The time so far that no later report can take back."""
        if not self._runnable:
            return self.at_most
        work = self._work()
        # Once the program has run again, it has reported the waits that were in doubt.
        slept = max(0, self._in_doubt - self._waited) if work else 0
        return min(self.at_most, self._settled + work + slept)

    def _work(self) -> int:
        ran = self._ran.values()
        return max(max(ran, default=0), min(sum(ran) // self._cores, self._now - self._opened))
