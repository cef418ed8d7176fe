"""A file's plan, made in a process of its own while a command and its workers are starting.

Importing SQLAlchemy and Celery takes one core as long as the whole plan of a small file. The split
stage takes this plan in place of making one, but only if it is of the very same work.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import signal
import socket
import threading
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, NoReturn

from casemill_core.execution.executable import Executable
from casemill_core.execution.launcher_pool import memory_file
from casemill_core.solving.own_bytes import own_bytes
from casemill_core.solving.plan import Plan, plan_file
from solvers.limits import Limits
from solvers.source import Source

#: The plan holds the file's cases in memory. A larger file gains too little for that.
MOST_BYTES = 8 << 20


class Brief(NamedTuple):
    """All that a plan depends on, but for the file's bytes. `code` is the program's digest."""

    code: str
    name: str
    limits: Limits
    isolate: bool
    slots: int

    def plan(self, program: Executable, file: Path) -> Plan:
        return plan_file(
            program, file, self.name, self.limits, isolate=self.isolate, slots=self.slots
        )


class HeadStart:
    """Forks, so make it before any thread. Processes that are forked later can ask for the plan."""

    def __init__(self, program: Executable, file: Path, brief: Brief) -> None:
        self._brief = brief
        self._result = memory_file()
        # Nothing is sent: each side learns of the other's end when the line closes.
        self._line, far_end = socket.socketpair()
        with far_end:
            self._pid = os.fork()
            if self._pid == 0:
                self._line.close()
                self._work(program, file, far_end)

    def plan_for(self, brief: Brief, file: Path) -> Plan | None:
        """Waits for it. None if it is of other work, or failed: planning again then tells why."""
        if brief != self._brief:
            return None
        self._line.recv(1)
        fd = self._result.fileno()
        try:
            digest, plan = pickle.loads(os.pread(fd, os.fstat(fd).st_size, 0))
        except (EOFError, pickle.UnpicklingError):
            return None
        return plan if digest == _digest(file) else None

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._line.close()
        self._result.close()

    def _work(self, program: Executable, file: Path, line: socket.socket) -> NoReturn:
        try:
            threading.Thread(target=_end_with, args=(line,), daemon=True).start()
            with (
                file.open("rb") as stream,
                own_bytes(Source(stream, "", max_bytes=MOST_BYTES, raw=True)) as copy,
            ):
                plan = self._brief.plan(program, copy)
                whole = replace(plan, batches=list(plan.batches))
                pickle.dump((_digest(copy), whole), self._result)
            self._result.flush()
        finally:
            os._exit(0)


def _end_with(line: socket.socket) -> NoReturn:
    line.recv(1)
    os._exit(0)


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
