"""What pool children tell their worker's main process, and the socket that carries it.

Datagrams arrive whole and in order, also when their sender is killed right after.
"""

import pickle
import select
import socket
from typing import NamedTuple

from db.case_rows import TaskResult
from db.results import Stored
from db.tasks import JobInfo, Lease


class Claimed(NamedTuple):
    """Work that `ignores_cancel` never asks whether its job is still to run, so it is killed."""

    pid: int
    celery_id: str
    lease: Lease
    job: JobInfo
    first_line: int
    ignores_cancel: bool = False


class Countdown(NamedTuple):
    """Kill this child in `seconds`. None calls it off."""

    pid: int
    seconds: float | None


class Storing(NamedTuple):
    """The task's work is over. Its job may now end or go, which is no reason to kill the child."""

    pid: int


class Ended(NamedTuple):
    pid: int
    stored: Stored


class Finished(NamedTuple):
    """A task's result, for the main process to store with others in one transaction."""

    pid: int
    result: TaskResult


class Crashed(NamedTuple):
    celery_id: str
    cause: str


class Trouble(NamedTuple):
    """The store refuses in a way that waiting will not mend."""

    message: str


Event = Claimed | Countdown | Storing | Ended | Finished | Crashed | Trouble


_MOST_BYTES = 1 << 16


class Events:
    def __init__(self) -> None:
        self._inbox, self._outbox = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)

    def send(self, event: Event) -> None:
        self._outbox.send(pickle.dumps(event))

    def try_send(self, event: Event) -> bool:
        """False, with nothing sent, if the event does not fit a datagram."""
        data = pickle.dumps(event)
        return len(data) <= _MOST_BYTES and bool(self._outbox.send(data))

    def wait(self, timeout: float | None) -> None:
        select.select([self._inbox], [], [], timeout)

    def receive(self) -> Event | None:
        try:
            event: Event = pickle.loads(self._inbox.recv(_MOST_BYTES, socket.MSG_DONTWAIT))
        except BlockingIOError:
            return None
        return event
