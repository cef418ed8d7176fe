"""One run of one program, inside the launcher: its start, its limits and its end."""

import os
import time

from casemill_core.execution.messages import Launch, Reply, Stop
from casemill_core.execution.native import PacingRefusedError, Relay, spawn
from casemill_core.execution.pacing import Pacing
from casemill_core.execution.processes import (
    Family,
    ThreadTimes,
    end_strays,
    kill,
    own_peak_bytes,
    read_proc,
)
from casemill_core.execution.stopwatch import Stopwatch

STDERR_TAIL_BYTES = 2000

# The time between looks at a program. It grows so that looking takes a twentieth of a core.
_SHORTEST_GAP_NS = 10_000_000
_LONGEST_GAP_NS = 50_000_000
# Most small programs have ended by then, and looking at them would cost a tenth of their time.
_FIRST_GAP_NS = 30_000_000
_PIECE_BYTES = 64 << 10


class LauncherState:
    """What the runs of one launcher have in common. All but `processes` are open files.

    `wakeup` becomes readable when a child ends. `user_namespace` is -1 outside the sandbox.
    """

    def __init__(self, caller: int, wakeup: int, user_namespace: int, processes: int) -> None:
        self.caller = caller
        self.wakeup = wakeup
        self.user_namespace = user_namespace
        self.processes = processes
        try:
            self.schedstat = os.open("/proc/self/schedstat", os.O_RDONLY)
        except OSError:
            self.schedstat = os.open(os.devnull, os.O_RDONLY)

    def own_times(self) -> ThreadTimes:
        return ThreadTimes(os.pread(self.schedstat, 80, 0))


def supervise(order: Launch, stdin: int, output: int, state: LauncherState) -> Reply:
    """Run a program to its end, and leave no process behind."""
    stdout, stderr = os.pipe(), os.pipe()
    pacing = Pacing(order, stdin, state.schedstat) if order.bounds else None
    streams = (
        pacing.read_end if pacing else stdin,
        output if order.piped else stdout[1],
        stdout[1],
    )
    paths = _paths(order)
    try:
        try:
            started = time.monotonic_ns()
            pid = spawn(
                paths,
                order.words,
                order.environment,
                order.folder,
                streams if order.join_streams else (*streams[:2], stderr[1]),
                pacing.listener_socket if pacing else -1,
                state.user_namespace,
                state.processes,
            )
        except PacingRefusedError:
            return Reply(stop=Stop.UNPACEABLE)
        except OSError as error:
            return Reply(stop=Stop.START, code=error.errno or 0)
        finally:
            os.close(stdout[1])
            os.close(stderr[1])
        os.set_blocking(stdout[0], False)
        os.set_blocking(stderr[0], False)
        relay = Relay(stdout[0], output, order.output_bytes)
        return Supervision(order, state, pid, started, relay, stderr[0], pacing).finish()
    finally:
        os.close(stdout[0])
        os.close(stderr[0])
        if pacing:
            pacing.close()


class Supervision:
    """Watches a program that has been started."""

    def __init__(
        self,
        order: Launch,
        state: LauncherState,
        pid: int,
        started: int,
        relay: Relay,
        stderr: int,
        pacing: Pacing | None,
    ) -> None:
        self._order = order
        self._state = state
        self._pid = pid
        self._started = started
        self._relay = relay
        self._stderr = stderr
        self._pacing = pacing
        # Code in the sandbox is charged as if on one core, up to the wall time. Then it cannot buy
        # time with threads that exist only to wait: they would have to keep a core busy.
        self._cores = 1 if state.user_namespace >= 0 else len(os.sched_getaffinity(0))
        self._stopwatch = Stopwatch(started, self._cores)
        self._head, self._tail = bytearray(), b""
        self._peak = 0
        self._own_times = self._before_last_wait = state.own_times()
        self._served = 0

    def finish(self) -> Reply:
        order, pid, stopwatch = self._order, self._pid, self._stopwatch
        try:
            if self._pacing:
                self._pacing.start(pid, self._started)
            stop = self._watch()
            ended = time.monotonic_ns()
            if not stop:
                # The launcher, too, had to wait for a core before it saw the end.
                self._excuse_launcher(late=True)
                stopwatch.update(ended, {pid: ThreadTimes(read_proc(f"{pid}/schedstat"))})
            if self._pacing:
                self._relay.copy()
                self._pacing.end(stopwatch, self._relay.printed)
        finally:
            # The program is not reaped yet, so its id cannot have gone to another group.
            kill(-pid)
            kill(pid)
            _, status, usage = os.wait4(pid, 0)
            strays = end_strays(isolated=self._state.user_namespace >= 0)
        self._copy_the_rest()
        while self._read_stderr() == _PIECE_BYTES:
            pass
        cpu = max(stopwatch.cpu, int((usage.ru_utime + usage.ru_stime + strays) * 1e9))
        nanoseconds = min(ended - self._started, max(stopwatch.at_most, cpu // self._cores))
        if order.piped:
            nanoseconds = cpu
        # Linux starts a program's peak at its parent's, so only a higher one is the program's own.
        lifetime_peak = usage.ru_maxrss << 10
        if lifetime_peak > own_peak_bytes() + (1 << 20):
            self._peak = max(self._peak, lifetime_peak)
        if stop in (Stop.NONE, Stop.TIME) and self._peak > order.memory_bytes:
            stop = Stop.MEMORY
        stop = stop or (Stop.TIME if nanoseconds > order.seconds * 1e9 else self._output_fault())
        reply = Reply(
            stop=stop,
            code=self._relay.error if stop == Stop.DISK else os.waitstatus_to_exitcode(status),
            nanoseconds=nanoseconds,
            cpu_nanoseconds=cpu,
            ended_ns=ended,
            peak_bytes=self._peak or int(min(lifetime_peak, order.memory_bytes)),
            stderr=bytes(self._head),
            stderr_tail=self._tail,
        )
        if self._pacing:
            self._pacing.complete(reply)
        return reply

    def _watch(self) -> Stop:
        """Returns why the program must be stopped, or nothing once it has ended by itself."""
        state, feeder = self._state, self._pacing.feeder if self._pacing else None
        watched = [state.caller, state.wakeup, self._stderr]
        next_look = self._started + _FIRST_GAP_NS
        while True:
            news = self._relay.wait(feeder, watched, next_look)
            if state.caller in news:
                raise SystemExit  # It sends nothing during a run, so it is gone.
            if state.wakeup in news:
                os.read(state.wakeup, 512)
            if self._stderr in news and not self._read_stderr():
                watched[2] = -1
            if os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                return Stop.NONE
            if feeder and feeder.gave_up:
                return Stop.UNPACEABLE
            if (now := time.monotonic_ns()) >= next_look or self._output_fault():
                before = time.thread_time_ns()
                if stop := self._look(now):
                    return stop
                gap = max(20 * (time.thread_time_ns() - before), self._idle_gap(now))
                next_look = now + min(max(gap, _SHORTEST_GAP_NS), _LONGEST_GAP_NS)
            self._before_last_wait = state.own_times()

    def _idle_gap(self, now: int) -> int:
        """Where no limit is near and nothing waits for a look, the gaps grow with the run."""
        order, elapsed = self._order, now - self._started
        is_near = order.memory_bytes < float("inf") or 20 * elapsed > order.seconds * 1e9
        return 0 if is_near or self._pacing else elapsed

    def _look(self, now: int) -> Stop:
        order, stopwatch = self._order, self._stopwatch
        family = Family(self._pid)
        self._excuse_launcher()
        stopwatch.update(now, family.threads)
        self._peak = family.raised_peak(self._peak)
        if self._peak > order.memory_bytes:
            return Stop.MEMORY
        overdue = now - self._started > order.longest_seconds * 1e9
        spent = stopwatch.cpu if order.piped else stopwatch.at_least
        if overdue or spent > order.seconds * 1e9:
            return Stop.TIME
        if stopwatch.at_least > order.wall_seconds * 1e9:
            return Stop.WALL_TIME
        if stop := self._output_fault():
            return stop
        if self._pacing:
            return self._pacing.look(self._pid, family, stopwatch, self._relay.printed)
        return Stop.NONE

    def _excuse_launcher(self, late: bool = False) -> None:
        """A program that depends on the launcher, for input or a full pipe, waits when it does."""
        own, before = self._state.own_times(), self._own_times
        served = self._relay.backlogs + (self._pacing.feeder.reads if self._pacing else 0)
        if served > self._served:
            self._stopwatch.excuse(own.ran - before.ran + own.waited - before.waited)
        elif late:
            self._stopwatch.excuse(own.waited - self._before_last_wait.waited)
        self._own_times, self._served = own, served

    def _copy_the_rest(self) -> None:
        before = -1
        while before < self._relay.printed:
            before = self._relay.printed
            self._relay.copy()

    def _output_fault(self) -> Stop:
        if self._relay.error:
            return Stop.DISK
        return Stop.OUTPUT if self._relay.printed > self._order.output_bytes else Stop.NONE

    def _read_stderr(self) -> int:
        try:
            piece = os.read(self._stderr, _PIECE_BYTES)
        except BlockingIOError:
            return -1
        self._head += piece[: self._order.stderr_bytes - len(self._head)]
        self._tail = (self._tail + piece)[-STDERR_TAIL_BYTES:]
        return len(piece)


def _paths(order: Launch) -> list[bytes]:
    """Where the executable may be, by the program's own PATH."""
    name = order.words[0]
    if b"/" in name:
        return [name]
    settings = (entry[5:] for entry in order.environment if entry.startswith(b"PATH="))
    folders = next(settings, os.defpath.encode()).split(b":")
    return [(folder or b".") + b"/" + name for folder in folders]
