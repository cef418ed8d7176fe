"""The caller's side of the launcher: one is kept per process, or per thread that runs programs."""

import atexit
import io
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from casemill_core.execution.launcher.messages import (
    OUTSIDE_ENDS,
    Launch,
    Reply,
    SandboxConfig,
    Stop,
    let_go,
    receive,
    send,
)
from casemill_core.execution.sandbox import Response, Run
from solvers.errors import BuildError, printable

_BOOT = """
import sys
sys.path.append(sys.argv[1])
from casemill_core.execution.launcher.main import serve
serve()
"""
_STOP_CHECK_MS = 20
#: Runs that may be lost in a row.
TRIES = 4


class LauncherError(BuildError):
    """No launcher could be started, or it could not enter the sandbox."""


class RunLostError(Exception):
    """A run ended by no doing of its program's, and could not be repeated. It is no verdict."""


class _Launcher:
    def __init__(self, config: SandboxConfig | None) -> None:
        self.scratch = os.fsdecode(config.scratch) if config else ""
        self._made_scratch = bool(config and not config.bubblewrap)
        fields = dict(vars(config)) if config else {}
        if self._made_scratch:
            self.scratch = tempfile.mkdtemp(prefix="casemill-", dir=self.scratch)
            fields["scratch"] = os.fsencode(self.scratch)
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(None)
        _open.add(self)
        root = Path(__file__).absolute().parents[3]
        self._complaints = memory_file()
        with theirs:
            # Its own session keeps it alive when the caller's whole group is killed.
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _BOOT, root],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._complaints,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name.startswith("LD_")},
                start_new_session=True,
            )
            theirs.close()
            try:
                send(self.socket, fields)
                trouble = receive(self.socket)[0].get("trouble")
            except (EOFError, ConnectionError):
                if self.process.wait() in (0, *OUTSIDE_ENDS):
                    return  # It was stopped from outside, and its first run will be lost.
                trouble = f"the process that runs programs did not start: {self.last_words()}"
            except BaseException:
                self.close()
                raise
        if trouble:
            self.close()
            raise LauncherError(printable(trouble))

    def ask(
        self, launch: Launch, files: Sequence[int], stop: threading.Event | None
    ) -> tuple[Reply, list[int]]:
        try:
            send(self.socket, vars(launch), files)
            if launch.piped:
                let_go(files[1])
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

    def last_words(self) -> str:
        said = os.pread(self._complaints.fileno(), 1 << 16, 0).decode(errors="replace")
        return said.strip().rpartition("\n")[2] or "it was killed or frozen"

    def close(self) -> None:
        """The launcher ends its program, if any, and then itself."""
        _open.discard(self)
        self.socket.close()
        if self.process.wait() < 0:
            _kill_session(self.process.pid)
        self._complaints.close()
        if self._made_scratch:  # It removes this itself, unless it was killed.
            shutil.rmtree(self.scratch, ignore_errors=True)


_open: set[_Launcher] = set()


class LauncherPool:
    """Launchers of one kind, started as needed and kept. Threads may share a pool."""

    def __init__(self, config: SandboxConfig | None = None) -> None:
        self._config = config
        self._idle: list[_Launcher] = []

    @contextmanager
    def run(
        self,
        request: Run,
        launch: Callable[[str], Launch],
        stdin: IO[bytes],
        archives: Sequence[IO[bytes]] = (),
    ) -> Iterator[tuple[Response, Path | None]]:
        """Run one program to its end. `launch` is told the launcher's scratch folder.

        With the response comes a path that leads to that folder for as long as the block lasts.
        A run that was lost is repeated. So is, once, one that ended as if by a signal from outside:
        a program that ends so twice does it itself. Raises RunLostError.
        """
        pipes, doubts, why = request.pipes, True, "it was stopped"
        for tries_left in reversed(range(TRIES if stdin.seekable() and not pipes else 1)):
            launcher, reply = self._take(), Reply(stop=Stop.LOST)
            folders: list[int] = []
            try:
                with memory_file(buffering=0) as output:
                    streams = pipes or (stdin.fileno(), output.fileno())
                    files = [*streams, *(archive.fileno() for archive in archives)]
                    reply, folders = launcher.ask(launch(launcher.scratch), files, request.stop)
                    if doubts and tries_left and not reply.stop and reply.code in OUTSIDE_ENDS:
                        doubts = False
                    elif reply.stop != Stop.LOST:
                        output.seek(0)
                        scratch = Path(f"/proc/self/fd/{folders[0]}") if folders else None
                        yield Response(request, reply, output.read()), scratch
                        return
            finally:
                for fd in folders:
                    os.close(fd)
                if reply.stop in (Stop.LOST, Stop.CALLED_OFF):
                    why = os.strerror(reply.code) if reply.code else launcher.last_words()
                    launcher.close()
                else:
                    self._idle.append(launcher)
            if tries_left:
                os.lseek(stdin.fileno(), 0, os.SEEK_SET)
        raise RunLostError(f"the process that watched a program failed: {why}")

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


def memory_file(buffering: int = io.DEFAULT_BUFFER_SIZE) -> IO[bytes]:
    fd = os.memfd_create("casemill", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    return os.fdopen(fd, "w+b", buffering)


def _kill_session(leader: int) -> None:
    """A program dies with its launcher, but the processes that it started do not."""
    for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        with suppress(OSError):
            if os.getsid(pid) == leader:
                os.killpg(os.getpgid(pid), signal.SIGKILL)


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
