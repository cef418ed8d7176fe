"""The launcher's side of a paced run: when to give up, and whether the times can be believed.

The loop that feeds and times the cases is pacer.h.
"""

import os
import select

from casemill_core.execution.launcher.messages import Launch, Reply, Stop
from casemill_core.execution.launcher.native import Feeder, Relay
from casemill_core.execution.launcher.processes import Family, read_proc
from casemill_core.execution.launcher.stopwatch import Stopwatch

_WAKINGS_TO_GIVE_UP = 3
# After this many cases gathered in one buffer, starting again on a file is the faster way.
_HOARDED_CASES = 1000
# What other threads may take unnoticed: while the reader waits, and while it works. A runtime's
# compiler and collector do both.
_WAITED_NS, _HELPED_NS = 100_000_000, 1_000_000_000
# How the names of a Java runtime's own threads start.
_RUNTIME_THREADS = (
    *(b"C1 Comp", b"C2 Comp", b"VM ", b"GC Thread", b"G1 ", b"Monitor Defl", b"Service Thread"),
    *(
        b"Finalizer",
        b"Reference Handl",
        b"Common-Cleaner",
        b"Signal Disp",
        b"Notification",
        b"java",
    ),
)
_NEGLIGIBLE_NS = 2_000_000
_BLOCK_BYTES = 4096


class _Threads:
    """Who has worked since the first case began: the thread that reads, or other threads too."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._seen: dict[int, int] | None = None
        self._readers: set[int] = set()
        self._began = self._now = self._waited = self._by_reader = self._by_others = 0

    def look(self, family: Family, reader: int, now: int, held_up: bool) -> None:
        """`held_up` says that the reader may be waiting for the launcher, and not for a thread."""
        ran = {thread: times.ran for thread, times in family.threads.items()}
        if self._seen is None:
            self._seen, self._began, self._now = ran, now, now
        gains = {thread: max(0, ran[thread] - self._seen.get(thread, 0)) for thread in ran}
        self._by_reader += gains.pop(reader, 0)
        others = ((read_proc(f"{thread}/comm"), gain) for thread, gain in gains.items() if gain)
        self._by_others += sum(
            gain for name, gain in others if not name.startswith(_RUNTIME_THREADS)
        )
        if not held_up and reader in ran and not family.threads[reader].runnable:
            self._waited += now - self._now
        self._seen, self._now = ran, now
        self._readers.add(reader)

    def may_overlap(self) -> bool:
        """Whether other threads or processes may have had cases of their own."""
        floor, take_turns = min(_WAITED_NS, self._limit / 4), len(self._readers) > 1
        has_waited = self._waited > max((self._now - self._began) / 4, floor)
        if (self._by_others or take_turns) and has_waited:
            return True
        floor = floor if take_turns else min(_HELPED_NS, self._limit)
        return self._by_others > max(self._by_reader / 2, floor)


class Pacing:
    """One paced run. The program reads `read_end`."""

    def __init__(self, launch: Launch, stdin: int, own_schedstat: int) -> None:
        self._launch = launch
        self._bounds = memoryview(launch.bounds).cast("q")
        self._cases = len(self._bounds) - 1
        self.read_end, write_end = os.pipe()
        os.set_blocking(write_end, False)
        self._listener = -1
        self.feeder = Feeder(launch.bounds, stdin, (self.read_end, write_end), own_schedstat)
        self._times, self._cpu_times, self._printed = self.feeder.tables()
        self._reads_seen = self._backlogs_seen = 0
        self._wakings = 0
        self._believed = True
        # The case that was running at the last look, and the stopwatch on either side of its start.
        self._case = self._before_case = self._within_case = self._last_look = 0
        self._at_most: dict[int, int] = {}
        self._threads = _Threads(launch.case_seconds * 1e9)

    def start(self, listener: int, pid: int, started: int) -> None:
        self._listener = listener
        self.feeder.start(listener, pid, started)

    def close(self) -> None:
        self.feeder.close()
        os.close(self.read_end)

    def look(self, pid: int, family: Family, stopwatch: Stopwatch, relay: Relay) -> Stop:
        """Called every few milliseconds. Returns why the run must stop, if it must."""
        feeder = self.feeder
        # Reading by the byte would cost ten microseconds for each.
        tiny_reads = feeder.reads > 5000 + 8 * feeder.reached + feeder.position // 64
        asked = self._asked()
        stalled = not (asked or feeder.reads > self._reads_seen or family.runnable)
        held_up = asked or relay.backlogs > self._backlogs_seen
        self._reads_seen, self._backlogs_seen = feeder.reads, relay.backlogs
        hoards = feeder.appended > _HOARDED_CASES and not feeder.printed_while_appending
        if tiny_reads or hoards or (stalled and self._waits_for_input(pid)):
            return Stop.UNPACEABLE
        self._follow_case(stopwatch)
        if feeder.reached:
            self._threads.look(family, feeder.reader, stopwatch.at_least, held_up)
        over = stopwatch.at_least - self._within_case > self._launch.case_seconds * 1e9
        if over and self._believed:
            feeder.measure(relay.printed)
            if self._is_believable(failed=True):
                return Stop.CASE_TIME
            self._believed = False
        if not self._believed and stopwatch.at_least > self._launch.unpaced_seconds * 1e9:
            return Stop.TIME
        return Stop.NONE

    def end(self, stopwatch: Stopwatch, printed: int) -> None:
        """Take the last case's time, up to its last output. The program must not be reaped yet."""
        last = self.feeder.reached
        at_last_output = self._times[last], self._cpu_times[last]
        all_printed = last == self._cases and self._printed[last] == printed
        self.feeder.measure(printed)
        if all_printed and at_last_output[0]:
            self._times[last], self._cpu_times[last] = at_last_output
        self._at_most[self._case] = stopwatch.at_most - self._before_case
        for case, bound in self._at_most.items():
            self._times[case] = min(self._times[case], max(bound, 1))

    def complete(self, reply: Reply) -> None:
        feeder = self.feeder
        failed = bool(reply.stop or reply.code)
        if feeder.gave_up or (not failed and feeder.position < self._bounds[-1]):
            reply.stop = Stop.UNPACEABLE
            return
        reply.reached = reached = feeder.reached
        reply.writes_files = feeder.writes_files
        reply.needs_confirming = feeder.topped_up > 0
        reply.paced = self._believed and self._is_believable(failed)
        if reply.stop == Stop.CASE_TIME:
            self._times[reached] = max(
                self._times[reached], int(self._launch.case_seconds * 1e9) + 1
            )
        if reply.paced or (self._believed and not failed and self._earlier_cases_believable()):
            reply.start_up_nanoseconds = self._times[0]
            reply.case_nanoseconds = self._times[1 : reached + 1].tobytes()
            reply.case_cpu_nanoseconds = self._cpu_times[1 : reached + 1].tobytes()
            reply.printed = self._printed[1 : reached + 1].tobytes()
        elif not reply.stop and reply.nanoseconds > self._launch.unpaced_seconds * 1e9:
            reply.stop = Stop.TIME

    def _follow_case(self, stopwatch: Stopwatch) -> None:
        """pacer.h sees only the reading thread's waits. The stopwatch sees those of all threads,
        so its readings on either side of a long case bound that case's time.
        """
        if self.feeder.reached != self._case:
            self._at_most[self._case] = stopwatch.at_most - self._before_case
            self._case = self.feeder.reached
            self._before_case, self._within_case = self._last_look, stopwatch.at_most
        self._last_look = stopwatch.at_least

    def _asked(self) -> bool:
        return bool(select.select([self._listener], [], [], 0)[0])

    def _waits_for_input(self, pid: int) -> bool:
        """Whether a sleeping program waits for input unseen: by polling, or through /dev/stdin.

        It gets the next piece unasked. If that wakes it every time, it was not just sleeping.
        """
        if not os.get_blocking(self.read_end):
            return True
        if self.feeder.feed_unasked():
            woken = Family(pid).runnable or self._asked()
            self._wakings = self._wakings + 1 if woken else 0
        return self._wakings >= _WAKINGS_TO_GIVE_UP

    def _is_believable(self, failed: bool) -> bool:
        """False if the program may have read later cases before it solved earlier ones."""
        times, reached = self._times, self.feeder.reached
        if self._cases == 1 or reached == 0:
            return True
        if not self._earlier_cases_believable():
            return False
        if reached < self._cases or self._printed[reached - 1] > self._printed[0]:
            return True
        # All was read before any answer showed, so the last case's time may be that of them all.
        # The first case is no measure, since it pays for a runtime's warming up.
        others = times[2:reached]
        # What a long start-up built takes a while to free, before the output is flushed.
        usual = max(1.5 * max(others, default=0), _NEGLIGIBLE_NS + sum(others) / 50, times[0] / 20)
        return not failed and times[reached] <= usual

    def _earlier_cases_believable(self) -> bool:
        feeder = self.feeder
        if feeder.appended > max(1, feeder.reached // 4) and not feeder.printed_while_appending:
            return False
        return not (self._threads.may_overlap() or self._works_by_the_block())

    def _works_by_the_block(self) -> bool:
        """Whether most of the time falls on the few cases in which a block of input fills up."""
        reached, bounds, times = self.feeder.reached, self._bounds, self._times
        blocks = bounds[reached] // _BLOCK_BYTES
        if not 0 < blocks <= reached // 4:
            return False
        # A case's time runs from its second byte to the next case's first.
        ends = [
            times[case]
            for case in range(1, reached + 1)
            if (bounds[case] + 1) // _BLOCK_BYTES > (bounds[case - 1] + 1) // _BLOCK_BYTES
        ]
        usual = sorted(times[1 : reached + 1 : 1 + reached // 1000])
        threshold = 4 * usual[len(usual) * 3 // 4]
        return bool(ends) and sum(time > threshold for time in ends) > 0.7 * len(ends)
