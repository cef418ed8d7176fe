"""The caller's side of the launcher: one is kept per process, or per thread that runs programs."""

import atexit
import marshal
import os
import select
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, TYPE_CHECKING

from solvers.execution.messages import Order, Reply, Stop

if TYPE_CHECKING:
    from solvers.execution.launcher import Reply as Ending
    from solvers.execution.launcher import Request


class _Launcher:
    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(None)
        _open.add(self)
        with theirs:
            # Its own session keeps it alive when the caller's whole group is killed.
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    def ask(
        self, request: "Request", stdin: IO[bytes], output: IO[bytes], stop: threading.Event | None
    ) -> "Ending":
        body = marshal.dumps(request)
        socket.send_fds(self.socket, [len(body).to_bytes(8)], [stdin.fileno(), output.fileno()])
        self.socket.sendall(body)
        while stop and not select.select([self.socket], [], [], 0.02)[0]:
            if stop.is_set():
                raise EOFError
        with self.socket.makefile("rb") as replies:
            reply: Ending = marshal.loads(replies.read(int.from_bytes(replies.read(8))))
        return reply

    def close(self) -> None:
        """The launcher ends its program, if any, and then itself."""
        _open.discard(self)
        self.socket.close()
        self.process.wait()


_open: set[_Launcher] = set()
_idle: list[_Launcher] = []


def memory_file() -> IO[bytes]:
    return os.fdopen(os.memfd_create("casemill"), "w+b")


class LauncherPool:
    def run(
        self, order: Order, stdin: IO[bytes], stop: threading.Event | None
    ) -> tuple[Reply, bytes]:
        env = {name: value for name, _, value in (e.partition(b"=") for e in order.environment)}
        join = [b"/bin/sh", b"-c", b'exec "$@" 2>&1', b"sh"] if order.join_streams else []
        limits = (order.seconds, order.memory_bytes, order.output_bytes)
        with memory_file() as output:
            ending = launch((join + order.words, order.folder, env, *limits), stdin, output, stop)
            if ending is None:
                return Reply(stop=Stop.LOST), b""
            why, code, nanoseconds, peak, tail = ending
            if why != Stop.START and peak > order.memory_bytes:
                why = Stop.MEMORY
            elif nanoseconds / 1e9 > order.seconds:
                why = Stop.TIME
            output.seek(0)
            reply = Reply(
                stop=why, code=code, nanoseconds=nanoseconds, peak_bytes=peak, stderr=tail
            )
            return reply, output.read()


def launch(
    request: "Request", stdin: IO[bytes], output: IO[bytes], stop: threading.Event | None
) -> "Ending | None":
    """Run one program to its end. None if the launcher was killed meanwhile."""
    launcher = _take()
    try:
        reply = launcher.ask(request, stdin, output, stop)
    except (EOFError, ConnectionError):
        launcher.close()
        return None
    except BaseException:
        launcher.close()
        raise
    _idle.append(launcher)
    return reply


def _take() -> _Launcher:
    while True:
        try:
            launcher = _idle.pop()
        except IndexError:
            return _Launcher()
        if launcher.process.poll() is None:
            return launcher
        launcher.close()


def _disown() -> None:
    """A fork that kept these sockets open would hide its parent's death from the launchers."""
    for launcher in _open:
        os.close(launcher.socket.detach())
    _open.clear()
    _idle.clear()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


os.register_at_fork(after_in_child=_disown)
