"""Workers of a command's own: a real Celery worker in a forked process, with no broker.

The fork comes first and Celery is imported after it, so the worker starts while the command reads
its file. The two talk over one socket, whose closing ends the worker even if the command is killed.
"""

from __future__ import annotations

import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn, Self

from db.errors import StoreError
from worker import logs
from worker.options import NodeOptions

_MOST_STARTS = 4


class WorkersFailedError(Exception):
    pass


class EmbeddedWorkers:
    def __init__(self, options: NodeOptions) -> None:
        self._options = options
        self._job_ids: list[str] = []
        self._starts = 0
        self._pid = 0
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()
        if self._pid:
            os.waitpid(self._pid, 0)

    def serve(self, job_ids: Iterable[str]) -> None:
        new = [job_id for job_id in job_ids if job_id not in self._job_ids]
        self._job_ids += new
        self._send(new)

    def pause(self, seconds: float) -> None:
        """Sleep, but wake when a job ends. Raises StoreError if the workers cannot store."""
        if not select.select([self._line], [], [], seconds)[0]:
            return
        try:
            news = self._line.recv(1 << 16).decode(errors="replace")
        except ConnectionError:
            news = ""
        if not news:
            self._restart()
        elif trouble := news.strip().partition("\n")[0]:
            raise StoreError(trouble)

    def dismiss(self) -> None:
        """Tell the workers to hand back what they hold and leave, without waiting for it."""
        self._line.close()

    def _start(self) -> None:
        self._starts += 1
        self._line, far_end = socket.socketpair()
        sys.stdout.flush()
        sys.stderr.flush()
        if (pid := os.fork()) == 0:
            self._line.close()
            _host(self._options, far_end)
        self._pid = pid
        far_end.close()

    def _restart(self) -> None:
        self._line.close()
        _, status = os.waitpid(self._pid, 0)
        self._pid = 0
        if self._starts >= _MOST_STARTS:
            raise WorkersFailedError(
                f"the workers stopped {self._starts} times (status "
                f"{os.waitstatus_to_exitcode(status)}). Set CASEMILL_DEBUG=1 to see why"
            )
        self._start()
        self._send(self._job_ids)

    def _send(self, job_ids: list[str]) -> None:
        # If the workers are gone, `pause` finds out.
        with suppress(ConnectionError):
            self._line.sendall(f"{' '.join(job_ids)}\n".encode())


def _host(options: NodeOptions, line: socket.socket) -> NoReturn:
    try:
        # Ctrl-C is for the command, and its output is not for a solver to print into.
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        os.register_at_fork(after_in_child=line.close)
        logs.configure(quiet=True)
        from worker.node import Node

        def tell(trouble: str = "") -> None:
            """An empty line says that a job has ended."""
            with suppress(OSError):
                line.send(f"{trouble}\n".encode(), socket.MSG_DONTWAIT)

        def listen() -> None:
            unread = b""
            with suppress(ConnectionError):
                while news := line.recv(1 << 16):
                    whole, _, unread = (unread + news).rpartition(b"\n")
                    node.adopt(whole.decode().split())
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

        node = Node(options, embedded=True, on_job_end=tell, on_trouble=tell)
        node.run(also=listen)
    except Exception:
        logs.log.exception("the workers could not start")
    finally:
        os._exit(1)
