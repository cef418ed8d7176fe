"""A small process that starts programs, measures them and clears up after them.

It is a process of its own for two reasons. Linux counts the memory of whoever forks a program
towards that program's peak, so the parent must be small. And it outlives a caller that is killed,
so it can still end the program. It runs as a script, and imports little to stay small.
"""

import _socket
import ctypes
import marshal
import os
import resource
import select
import signal
import sys
import time

STACK_BYTES = 512 << 20
STDERR_TAIL_BYTES = 2000

_LOOK_SECONDS = 0.01
_PIECE_BYTES = 64 << 10
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_LINUX = sys.platform == "linux"
_prctl = ctypes.CDLL(None).prctl if _LINUX else lambda *_: 0

# Words, folder, environment; then the limits: seconds, bytes of memory, bytes of output.
Request = tuple[list[bytes], bytes, dict[bytes, bytes], float, float, int]
# Why it was stopped or did not start ("" if neither), exit code or errno, time, peak, stderr.
Reply = tuple[str, int, int, int, bytes]


class Supervision:
    """One run of one program."""

    def __init__(self, request: Request, stdin: int, output: int) -> None:
        words, folder, env, self.seconds, self.memory, self.room = request
        self.output = output
        self.stopped = ""
        self.errno = 0
        self.tail = b""
        self.peak = 0
        self.stdout, stdout = os.pipe()
        self.stderr, stderr = os.pipe()
        news, report = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            _become(words, folder, env, (stdin, stdout, stderr), report)
        for fd in (stdout, stderr, report):
            os.close(fd)
        told = b"".join(iter(lambda: os.read(news, 64), b"")).split()
        os.close(news)
        self.started = int(told[0]) if told else time.monotonic_ns()
        if len(told) > 1:
            self.stopped, self.errno = "start", int(told[1])

    def finish(self, caller: int, wakeup: int) -> Reply:
        try:
            self._watch(caller, wakeup)
        finally:
            nanoseconds = time.monotonic_ns() - self.started
            # The program is not reaped yet, so its id cannot have gone to another group.
            _kill(-self.pid)
            _kill(self.pid)
            _, status, usage = os.wait4(self.pid, 0)
            _end_strays()
        for pipe in (self.stdout, self.stderr):
            while select.select([pipe], [], [], 0)[0] and self._pump(pipe):
                pass
            os.close(pipe)
        peak = max(self.peak, usage.ru_maxrss * (1024 if _LINUX else 1))
        code = self.errno or os.waitstatus_to_exitcode(status)
        return self.stopped, code, nanoseconds, peak, self.tail

    def _watch(self, caller: int, wakeup: int) -> None:
        watched = [caller, wakeup, self.stdout, self.stderr]
        next_look = _LOOK_SECONDS
        while not self.stopped:
            if os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                return
            elapsed = (time.monotonic_ns() - self.started) / 1e9
            if elapsed >= next_look:
                next_look = elapsed + _LOOK_SECONDS
                self.peak = max(self.peak, _memory_in_use(self.pid))
            if elapsed > self.seconds:
                self.stopped = "time"
            elif self.peak > self.memory:
                self.stopped = "memory"
            else:
                for fd in select.select(watched, [], [], _LOOK_SECONDS)[0]:
                    if fd == caller:
                        raise SystemExit  # It sends nothing during a run, so it is gone.
                    if fd == wakeup:
                        os.read(wakeup, 512)
                    elif not self._pump(fd):
                        watched.remove(fd)

    def _pump(self, pipe: int) -> bool:
        piece = os.read(pipe, _PIECE_BYTES)
        if pipe == self.stderr:
            self.tail = (self.tail + piece)[-STDERR_TAIL_BYTES:]
            return bool(piece)
        self.room -= len(piece)
        if self.room < 0:
            self.stopped = self.stopped or "output"
            return False
        try:
            rest = piece
            while rest:
                rest = rest[os.write(self.output, rest) :]
        except OSError as error:
            self.stopped, self.errno = "disk", error.errno or 0
            return False
        return bool(piece)


def _become(
    words: list[bytes], folder: bytes, env: dict[bytes, bytes], fds: tuple[int, ...], report: int
) -> None:
    """Turn this fork into the program. `report` gets the start time, and an errno on failure."""
    try:
        os.setsid()
        _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        for number, fd in enumerate(fds):
            os.dup2(fd, number)
        _offer_to_oom_killer()
        os.write(report, b"%d " % time.monotonic_ns())
        os.chdir(folder)
        os.execvpe(words[0], words, env)
    except OSError as error:
        os.write(report, b"%d" % (error.errno or 0))
    finally:
        os._exit(127)


def _offer_to_oom_killer() -> None:
    """With no memory limit, a runaway program should die before the worker does."""
    try:
        fd = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
        os.write(fd, b"1000")
    except OSError:
        return


def _read_proc(path: str) -> bytes:
    try:
        with open(f"/proc/{path}", "rb", buffering=0) as file:  # noqa: PTH123 (pathlib is large)
            return file.readall()
    except OSError:
        return b""


def _children(pid: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")  # noqa: PTH208
    except OSError:
        return []
    lists = (_read_proc(f"{pid}/task/{thread}/children") for thread in threads)
    return [int(child) for children in lists for child in children.split()]


def _memory_in_use(program: int) -> int:
    """Resident bytes of the program and all that it started. Shared pages count once, roughly."""
    family, private, shared = _children(os.getpid()) or [program], 0, 0
    for pid in family:
        family.extend(_children(pid))
        if fields := _read_proc(f"{pid}/statm").split():
            private += int(fields[1]) - int(fields[2])
            shared = max(shared, int(fields[2]))
    return (private + shared) * resource.getpagesize()


def _kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return


def _end_strays() -> None:
    """Orphans come to this process, even those that left the program's group."""
    for _ in range(2000):
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        for pid in _children(os.getpid()):
            _kill(pid)
        time.sleep(0.001)


def _set_up() -> int:
    """Set what programs inherit. Returns a pipe that becomes readable when a child ends."""
    _prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    stack = STACK_BYTES if hard == resource.RLIM_INFINITY else min(STACK_BYTES, hard)
    resource.setrlimit(resource.RLIMIT_STACK, (stack, hard))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGQUIT, signal.SIGXFSZ, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_DFL)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    wakeup, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return wakeup


def _serve() -> None:
    """Standard input is a socket. A request is its length with two open files, then its body."""
    wakeup = _set_up()
    caller = _socket.socket(fileno=0)
    while True:
        length, extras, _, _ = caller.recvmsg(8, _socket.CMSG_SPACE(8), _socket.MSG_WAITALL)
        if not extras:
            return
        stdin, output = memoryview(extras[0][2]).cast("i")
        os.set_inheritable(stdin, False)
        os.set_inheritable(output, False)
        request = marshal.loads(caller.recv(int.from_bytes(length), _socket.MSG_WAITALL))
        reply = marshal.dumps(Supervision(request, stdin, output).finish(0, wakeup))
        os.close(stdin)
        os.close(output)
        caller.sendall(len(reply).to_bytes(8) + reply)


if __name__ == "__main__":
    _serve()
