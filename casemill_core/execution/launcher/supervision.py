"""One run of one program, inside the launcher: its start, its limits and its end."""

import errno
import os
import time

from casemill_core.execution.launcher.broker import Broker
from casemill_core.execution.launcher.messages import OUTSIDE_ENDS, Launch, Reply, Stop, let_go
from casemill_core.execution.launcher.native import PacingRefusedError, Relay
from casemill_core.execution.launcher.pacing import Pacing
from casemill_core.execution.launcher.processes import (
    Family,
    ThreadTimes,
    end_strays,
    has_reaped,
    kill,
    own_peak_bytes,
    read_proc,
)
from casemill_core.execution.launcher.scratch import Scratch
from casemill_core.execution.launcher.starter import Child, Starter
from casemill_core.execution.launcher.stopwatch import Stopwatch

STDERR_TAIL_BYTES = 2000

# The time between looks at a program. It grows so that looking takes a twentieth of a core.
_SHORTEST_GAP_NS = 10_000_000
_LONGEST_GAP_NS = 50_000_000
# Most small programs have ended by then, and looking at them would cost a tenth of their time.
_FIRST_GAP_NS = 30_000_000
_PIECE_BYTES = 64 << 10
# A start that fails so says something about the machine, and nothing about the program.
_SHORTAGES = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
# A look that comes this late, for no reason that the scheduler gives, follows a freeze.
_FREEZE_NS = 50_000_000
# A signal to the whole service may reach a program first, or a child whose death the program turns
# into an exit code of its own. It is given this long to get here.
_SIGNAL_GRACE_SECONDS = 0.05


class LauncherState:
    """What the runs of one launcher have in common. `wakeup` is readable when a child ends."""

    def __init__(self, caller: int, wakeup: int, starter: Starter, scratch: Scratch | None) -> None:
        self.caller = caller
        self.wakeup = wakeup
        self.starter = starter
        self.scratch = scratch
        self.isolated = starter.user_namespace >= 0
        # Sandboxed code is charged as if on one core, up to the wall time. Then it cannot buy
        # time with threads that exist only to wait: they would have to keep a core busy.
        self.cores = 1 if starter.config else len(os.sched_getaffinity(0))
        try:
            self.schedstat = os.open("/proc/self/schedstat", os.O_RDONLY)
        except OSError:
            self.schedstat = os.open(os.devnull, os.O_RDONLY)

    def own_times(self) -> ThreadTimes:
        return ThreadTimes(os.pread(self.schedstat, 80, 0))


def supervise(launch: Launch, stdin: int, output: int, state: LauncherState) -> Reply:
    """Run a program to its end, and leave no process behind."""
    if launch.bounds and state.starter.config and not state.isolated:
        return Reply(stop=Stop.UNPACEABLE)  # A process can have only one listener: its broker's.
    stdout, stderr = os.pipe(), os.pipe()
    pacing = Pacing(launch, stdin, state.schedstat) if launch.bounds else None
    streams = (
        pacing.read_end if pacing else stdin,
        output if launch.piped else stdout[1],
        stdout[1] if launch.join_streams else stderr[1],
    )
    child = None
    try:
        try:
            child = state.starter.start(
                launch, streams, state.scratch.names if state.scratch else []
            )
        except PacingRefusedError:
            return Reply(stop=Stop.UNPACEABLE)
        except OSError as error:
            stop = Stop.LOST if error.errno in _SHORTAGES else Stop.START
            return Reply(stop=stop, code=error.errno or 0)
        finally:
            os.close(stdout[1])
            os.close(stderr[1])
        if launch.piped:
            let_go(output)
        os.set_blocking(stdout[0], False)
        os.set_blocking(stderr[0], False)
        relay = Relay(stdout[0], output, launch.output_bytes)
        return Supervision(launch, state, child, relay, stderr[0], pacing).finish()
    finally:
        os.close(stdout[0])
        os.close(stderr[0])
        if pacing:
            pacing.close()
        if child:
            child.close()


class Supervision:
    """Watches a program that has been started."""

    def __init__(
        self,
        launch: Launch,
        state: LauncherState,
        child: Child,
        relay: Relay,
        stderr: int,
        pacing: Pacing | None,
    ) -> None:
        self._launch = launch
        self._state = state
        self._pid, self._started, self._broker = child.pid, child.started, child.broker
        self._relay = relay
        self._stderr = stderr
        self._pacing = pacing
        if pacing:
            pacing.start(child.listener, child.pid, child.started)
        self._stopwatch = Stopwatch(child.started, state.cores)
        self._head, self._tail = bytearray(), b""
        self._peak = 0
        self._own_times = self._before_last_wait = state.own_times()
        self._served = self._services()
        self._frozen = 0
        self._failed_after_child = False
        self._looked = child.started
        self._awake_at, self._awake_times = child.started, self._own_times

    def finish(self) -> Reply:
        launch, pid, stopwatch = self._launch, self._pid, self._stopwatch
        try:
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
            strays = end_strays(self._state.isolated, self._state.starter.servers)
        self._copy_the_rest()
        while self._read_stderr() == _PIECE_BYTES:
            pass
        cpu = max(stopwatch.cpu, int((usage.ru_utime + usage.ru_stime + strays) * 1e9))
        nanoseconds = min(ended - self._started, max(stopwatch.at_most, cpu // self._state.cores))
        if launch.piped:
            nanoseconds = cpu
        # Linux starts a program's peak at its parent's, so only a higher one is the program's own.
        lifetime_peak = usage.ru_maxrss << 10
        matters = lifetime_peak > (self._peak or launch.memory_bytes)
        if matters and lifetime_peak > own_peak_bytes() + (1 << 20):
            self._peak = lifetime_peak
        if stop in (Stop.NONE, Stop.TIME) and self._peak > launch.memory_bytes:
            stop = Stop.MEMORY
        if not stop and nanoseconds > launch.seconds * 1e9:
            # Only a new run can tell how much of a freeze the program would have needed.
            stop = Stop.LOST if self._frozen and not launch.piped else Stop.TIME
        stop = stop or self._output_fault()
        has_errno = stop in (Stop.DISK, Stop.LOST)
        reply = Reply(
            stop=stop,
            code=self._relay.error if has_errno else os.waitstatus_to_exitcode(status),
            nanoseconds=nanoseconds,
            cpu_nanoseconds=cpu,
            ended_ns=ended,
            peak_bytes=self._peak or int(min(lifetime_peak, launch.memory_bytes)),
            stderr=bytes(self._head),
            stderr_tail=self._tail,
        )
        if self._pacing:
            self._pacing.complete(reply)
        if not stop and (reply.code in OUTSIDE_ENDS or self._failed_after_child):
            time.sleep(_SIGNAL_GRACE_SECONDS)
        return reply

    def _watch(self) -> Stop:
        """Returns why the program must be stopped, or nothing once it has ended by itself."""
        state, feeder = self._state, self._pacing.feeder if self._pacing else None
        calls = self._broker.listener if self._broker else -1
        watched = [state.caller, state.wakeup, self._stderr, calls]
        next_look = self._started + _FIRST_GAP_NS
        while True:
            news = self._relay.wait(feeder, watched, next_look)
            now = self._wake(next_look)
            if self._frozen > 5 * _FREEZE_NS and self._launch.case_seconds < float("inf"):
                return Stop.LOST
            if self._broker and calls in news:
                watched[3] = calls if self._broker.serve() else -1
                self._awake_at += time.monotonic_ns() - now  # A call may block.
            if state.caller in news:
                raise SystemExit  # It sends nothing during a run, so it is gone.
            if state.wakeup in news:
                os.read(state.wakeup, 512)
            if self._stderr in news and not self._read_stderr():
                watched[2] = -1
            if end := os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                self._failed_after_child = bool(end.si_status) and has_reaped(self._pid)
                return Stop.NONE
            if feeder and feeder.gave_up:
                return Stop.UNPACEABLE
            if now >= next_look or self._output_fault():
                before, cpu = time.thread_time_ns(), self._stopwatch.cpu
                if stop := self._look(now):
                    return stop
                idle_gap, self._looked = self._idle_gap(now, self._stopwatch.cpu - cpu), now
                gap = max(20 * (time.thread_time_ns() - before), idle_gap)
                next_look = now + min(max(gap, _SHORTEST_GAP_NS), _LONGEST_GAP_NS)
            self._before_last_wait = state.own_times()

    def _wake(self, due: int) -> int:
        """Returns the time. A sleep past `due` is a freeze, which may have held the program too."""
        now, own, before = time.monotonic_ns(), self._state.own_times(), self._awake_times
        asleep = now - self._awake_at - (own.ran - before.ran + own.waited - before.waited)
        if (overslept := asleep - max(0, due - self._awake_at)) > _FREEZE_NS:
            self._frozen += overslept
        self._awake_at, self._awake_times = now, own
        return now

    def _idle_gap(self, now: int, ran: int) -> int:
        """Where no limit is near and nothing waits for a look, the gaps grow with the run.

        `ran` is the program's CPU time since the last look.
        """
        launch, elapsed = self._launch, now - self._started
        if self._pacing or 20 * elapsed > launch.seconds * 1e9:
            return 0
        if 10 * ran < now - self._looked:
            return _LONGEST_GAP_NS  # It is asleep, and so does not grow.
        return 0 if launch.memory_bytes < float("inf") else elapsed

    def _look(self, now: int) -> Stop:
        launch, stopwatch = self._launch, self._stopwatch
        family = Family(self._pid, self._state.starter.servers)
        self._excuse_launcher()
        stopwatch.update(now, family.threads)
        self._peak = family.raised_peak(self._peak)
        if self._peak > launch.memory_bytes:
            return Stop.MEMORY
        if (config := self._state.starter.config) and len(family.threads) > config.processes:
            return Stop.PROCESSES
        if self._state.scratch and self._state.scratch.is_overfull(family):
            return Stop.FILES
        overdue = now - self._started - self._frozen > launch.longest_seconds * 1e9
        elapsed = stopwatch.at_least - self._frozen
        if overdue or (stopwatch.cpu if launch.piped else elapsed) > launch.seconds * 1e9:
            return Stop.TIME
        if elapsed > launch.wall_seconds * 1e9:
            return Stop.WALL_TIME
        if stop := self._output_fault():
            return stop
        if self._pacing:
            return self._pacing.look(self._pid, family, stopwatch, self._relay)
        return Stop.NONE

    def _excuse_launcher(self, late: bool = False) -> None:
        """A program that depends on the launcher, for input or a full pipe, waits when it does."""
        own, before = self._state.own_times(), self._own_times
        served = self._services()
        if served > self._served:
            self._stopwatch.excuse(own.ran - before.ran + own.waited - before.waited)
        elif late:
            self._stopwatch.excuse(own.waited - self._before_last_wait.waited)
        self._own_times, self._served = own, served

    def _services(self) -> int:
        reads = self._pacing.feeder.reads if self._pacing else 0
        return self._relay.backlogs + reads + Broker.calls

    def _copy_the_rest(self) -> None:
        before = -1
        while before < self._relay.printed:
            before = self._relay.printed
            self._relay.copy()

    def _output_fault(self) -> Stop:
        if self._relay.error:
            return Stop.DISK
        return Stop.OUTPUT if self._relay.printed > self._launch.output_bytes else Stop.NONE

    def _read_stderr(self) -> int:
        try:
            piece = os.read(self._stderr, _PIECE_BYTES)
        except BlockingIOError:
            return -1
        self._head += piece[: self._launch.stderr_bytes - len(self._head)]
        self._tail = (self._tail + piece)[-STDERR_TAIL_BYTES:]
        return len(piece)
