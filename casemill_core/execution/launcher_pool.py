"""The caller's side of the launcher: one is kept per process, or per thread that runs programs."""

import atexit
import os
import select
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from casemill_core.execution.messages import Launch, Reply, SandboxConfig, Stop, receive, send
from solvers.errors import BuildError, printable

_BOOT = """
import sys
sys.path.append(sys.argv[1])
from casemill_core.execution.launcher import serve
serve()
"""
_STOP_CHECK_MS = 20


class LauncherError(BuildError):
    """No launcher could be started, or it could not enter the sandbox."""


@dataclass(frozen=True, slots=True)
class Launched:
    """A finished run. `scratch` leads to a sandboxed run's scratch folder."""

    reply: Reply
    output: bytes = b""
    scratch: Path | None = None


class _Launcher:
    def __init__(self, config: SandboxConfig | None) -> None:
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(None)
        _open.add(self)
        root = Path(__file__).absolute().parents[2]
        with theirs, memory_file() as complaints:
            # Its own session keeps it alive when the caller's whole group is killed.
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _BOOT, root],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=complaints,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name.startswith("LD_")},
                start_new_session=True,
            )
            theirs.close()
            try:
                send(self.socket, vars(config) if config else {})
                trouble = receive(self.socket)[0].get("trouble")
            except (EOFError, ConnectionError):
                complaints.seek(0)
                said = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
                trouble = f"the process that runs programs did not start: {said or 'it was killed'}"
            except BaseException:
                self.close()
                raise
        if trouble:
            self.close()
            raise LauncherError(printable(trouble))

    def ask(
        self, order: Launch, files: Sequence[int], stop: threading.Event | None
    ) -> tuple[Reply, list[int]]:
        try:
            send(self.socket, vars(order), files)
            if stop is not None:
                poll = select.poll()
                poll.register(self.socket, select.POLLIN)
                while not poll.poll(_STOP_CHECK_MS):
                    if stop.is_set():
                        return Reply(stop=Stop.CALLED_OFF), []
            fields, folders = receive(self.socket)
        except (EOFError, ConnectionError):
            return Reply(stop=Stop.LOST), []
        return Reply(stop=Stop(fields.pop("stop")), **fields), folders

    def close(self) -> None:
        """The launcher ends its program, if any, and then itself."""
        _open.discard(self)
        self.socket.close()
        self.process.wait()


_open: set[_Launcher] = set()


class LauncherPool:
    """Launchers of one kind, started as needed and kept. Threads may share a pool."""

    def __init__(self, config: SandboxConfig | None = None) -> None:
        self._config = config
        self._idle: list[_Launcher] = []

    @contextmanager
    def run(
        self,
        order: Launch,
        stdin: IO[bytes],
        pipes: tuple[int, int] | None,
        stop: threading.Event | None,
        archives: Sequence[IO[bytes]] = (),
    ) -> Iterator[Launched]:
        """Run one program to its end. Its folders last as long as the `with`."""
        launcher = self._take()
        with memory_file() as output:
            streams = pipes or (stdin.fileno(), output.fileno())
            files = [*streams, *(archive.fileno() for archive in archives)]
            try:
                reply, folders = launcher.ask(order, files, stop)
            except BaseException:
                launcher.close()
                raise
            if reply.stop in (Stop.LOST, Stop.CALLED_OFF):
                launcher.close()
            else:
                self._idle.append(launcher)
            try:
                output.seek(0)
                scratch = Path(f"/proc/self/fd/{folders[0]}") if folders else None
                yield Launched(reply, output.read(), scratch)
            finally:
                for fd in folders:
                    os.close(fd)

    def close(self) -> None:
        """End the launchers that are not running anything."""
        with suppress(IndexError):
            while True:
                if (launcher := self._idle.pop()) in _open:
                    launcher.close()

    def _take(self) -> _Launcher:
        while True:
            try:
                launcher = self._idle.pop()
            except IndexError:
                return _Launcher(self._config)
            if launcher not in _open:
                continue  # It belongs to the process that this one was forked from.
            if launcher.process.poll() is None:
                return launcher
            launcher.close()


def memory_file() -> IO[bytes]:
    return os.fdopen(os.memfd_create("casemill", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "w+b")


def _disown() -> None:
    """A fork that kept these sockets open would hide its parent's death from the launchers."""
    for launcher in _open:
        launcher.socket.close()
    _open.clear()


@atexit.register
def _close_all() -> None:
    for launcher in list(_open):
        # A thread may still be waiting on the socket, and closing alone would not end that.
        with suppress(OSError):
            launcher.socket.shutdown(socket.SHUT_RDWR)
        launcher.close()


os.register_at_fork(after_in_child=_disown)
