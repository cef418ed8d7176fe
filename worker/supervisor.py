"""Keeps a worker running in a child process, for a command or for the server.

Parent and worker share one socket, the line. Its closing stops the worker, even if the parent was
killed. The parent sends the ids of jobs to serve, and the worker sends news of them.
"""

from __future__ import annotations

import os
import select
import signal
import socket
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NoReturn, Self

from db.errors import StoreError
from worker import logs
from worker.options import NodeOptions

_MOST_STARTS = 4
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15
# The worker's own grace, and the time that it allows for handing tasks back.
_STOP_SECONDS = 12


class WorkersFailedError(Exception):
    pass


class Supervisor(ABC):
    """Starts the worker, notices its end, and stops it with the block."""

    def __init__(self) -> None:
        self._pid = 0
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()
        if self._pid:
            deadline = time.monotonic() + _STOP_SECONDS
            while (left := deadline - time.monotonic()) > 0 and self._news(left) is not None:
                pass
            self._reap()

    def dismiss(self) -> None:
        """Tell the worker to hand back what it holds and leave, without waiting for it."""
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    @abstractmethod
    def _launch(self, far_end: socket.socket) -> int:
        """Start the worker in a session of its own, and return its process id."""

    def _start(self) -> None:
        self._line, far_end = socket.socketpair()
        with far_end:
            self._pid = self._launch(far_end)

    def _news(self, seconds: float) -> str | None:
        """What the worker says within that time, or None if it has ended."""
        if not select.select([self._line], [], [], seconds)[0]:
            return ""
        try:
            return self._line.recv(1 << 16).decode(errors="replace") or None
        except ConnectionError:
            return None

    def _reap(self) -> int:
        """Returns the exit status. A worker that was killed, or hangs, leaves its pool behind."""
        self._line.close()
        pid, self._pid = self._pid, 0
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class EmbeddedWorkers(Supervisor):
    """A command's own Celery worker, which serves only that command's jobs and needs no broker.

    The fork comes first and Celery is imported after it, so the worker starts while the command
    reads its file.
    """

    def __init__(self, options: NodeOptions) -> None:
        self._options = options
        self._job_ids: set[str] = set()
        self._starts = 0
        super().__init__()

    def serve(self, job_ids: Iterable[str]) -> None:
        new = [job_id for job_id in job_ids if job_id not in self._job_ids]
        self._job_ids.update(new)
        self._send(new)

    def pause(self, seconds: float) -> None:
        """Sleep, but wake when a job ends. Raises StoreError if the workers cannot store."""
        if (news := self._news(seconds)) is None:
            self._restart()
        elif trouble := news.strip().partition("\n")[0]:
            raise StoreError(trouble)

    def _launch(self, far_end: socket.socket) -> int:
        self._starts += 1
        sys.stdout.flush()
        sys.stderr.flush()
        if (pid := os.fork()) == 0:
            self._line.close()
            _host(self._options, far_end)
        return pid

    def _restart(self) -> None:
        status = self._reap()
        if self._starts >= _MOST_STARTS:
            raise WorkersFailedError(
                f"the workers stopped {self._starts} times (status {status}). "
                "Set CASEMILL_DEBUG=1 to see why"
            )
        self._start()
        self._send(list(self._job_ids))

    def _send(self, job_ids: list[str]) -> None:
        # If the workers are gone, `pause` finds out.
        with suppress(ConnectionError):
            self._line.sendall(f"{' '.join(job_ids)}\n".encode())


class ServerWorker(Supervisor):
    """`casemill worker OPTIONS` for a server with no broker, replaced whenever it stops.

    It is a new program and no fork, since a server has threads and open connections.
    """

    def __init__(self, options: Sequence[str]) -> None:
        self._options = options
        self._stopping = threading.Event()
        super().__init__()
        self._keeper = threading.Thread(target=self._keep, daemon=True)
        self._keeper.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._keeper.join()
        super().__exit__()

    def _launch(self, far_end: socket.socket) -> int:
        # -P keeps a user's own db.py or worker.py out. Solvers have no use for the token.
        return os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-m", "casemill", "worker", "--supervised", *self._options],
            {name: value for name, value in os.environ.items() if name != "CASEMILL_TOKEN"},
            file_actions=[(os.POSIX_SPAWN_DUP2, far_end.fileno(), 0)],
            setsid=True,
        )

    def _keep(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not self._stopping.is_set():
            started = time.monotonic()
            outcome = self._outcome()
            if self._stopping.is_set():
                return
            if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            logs.log.warning("the server's worker %s; starting another in %g s", outcome, pause)
            self._stopping.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _outcome(self) -> str:
        """Wait until the worker ends or the server stops."""
        if not self._pid:
            try:
                self._start()
            except OSError as error:
                return f"could not start ({error.strerror})"
        while not self._stopping.is_set():
            if self._news(0.2) is None:
                return f"stopped with status {self._reap()}"
        return "is stopping"


def follow_server() -> Callable[[], None]:
    """For the process of a `ServerWorker`: returns what stops it once the server has gone."""
    line = socket.socket(fileno=os.dup(0))
    _guard(line)
    return lambda: _listen(line, lambda job_ids: None)


def _host(options: NodeOptions, line: socket.socket) -> NoReturn:
    try:
        # Ctrl-C is for the command, and its output is not for a solver to print into.
        os.setsid()
        os.dup2(2, 1)
        _guard(line)
        logs.configure(quiet=True)
        from worker.node import Node

        def tell(trouble: str = "") -> None:
            """An empty line says that a job has ended."""
            with suppress(OSError):
                line.send(f"{trouble}\n".encode(), socket.MSG_DONTWAIT)

        node = Node(options, embedded=True, on_job_end=tell, on_trouble=tell)
        node.run(also=lambda: _listen(line, node.adopt))
    except Exception:
        logs.log.exception("the workers could not start")
    finally:
        os._exit(1)


def _guard(line: socket.socket) -> None:
    """Keep the line from the pool, and give a solver that reads standard input an empty one."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.register_at_fork(after_in_child=line.close)


def _listen(line: socket.socket, adopt: Callable[[list[str]], None]) -> None:
    """Pass on the ids that the parent sends, and stop this process when the line closes."""
    unread = b""
    with suppress(ConnectionError):
        while news := line.recv(1 << 16):
            whole, _, unread = (unread + news).rpartition(b"\n")
            adopt(whole.decode().split())
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
