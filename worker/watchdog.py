"""Knows what each pool child holds, and kills one that overruns.

It never waits for the database or the broker, so limits hold during an outage too.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from db.tasks import Lease
from worker.events import Claimed, Countdown, Crashed, Ended, Event, Events, Finished, Storing

_LOOK_SECONDS = 0.05
# Waking for every event would take the interpreter from Celery twice a task.
_GATHER_SECONDS = 0.004
# Time for a child to end by itself, or for Celery to say why it died.
_GRACE_SECONDS = 0.5

Reason = Literal["crashed", "overran", "released"]


class Interruption(NamedTuple):
    """A task that its child will never end."""

    claimed: Claimed
    reason: Reason
    seconds: float
    cause: str = ""


@dataclass(slots=True)
class Slot:
    claimed: Claimed
    since: float
    overrun_at: float | None = None
    release_at: float | None = None
    halted_at: float | None = None
    is_storing: bool = False


class Watchdog:
    def __init__(
        self, events: Events, lease_seconds: float, on_event: Callable[[Event | Interruption], None]
    ) -> None:
        self._events = events
        self._lease_seconds = lease_seconds
        self._on_event = on_event
        self._slots: dict[int, Slot] = {}
        self._lock = threading.RLock()

    def slots(self) -> list[Slot]:
        with self._lock:
            return list(self._slots.values())

    def release(self, lease: Lease, grace: float = _GRACE_SECONDS) -> None:
        """Stop the work under a lease that is lost or cancelled."""
        for slot in self.slots():
            if slot.claimed.lease == lease and slot.release_at is None:
                slot.release_at = time.monotonic() + grace

    def release_all(self) -> None:
        """Once every child is dead: give up whatever they still held."""
        with self._lock:
            while (event := self._events.receive()) is not None:
                self._note(event)
            for slot in self.slots():
                self._interrupt(slot, "released")

    def run(self) -> None:
        looked_at = 0.0
        while True:
            self._events.wait(_LOOK_SECONDS if self._slots else None)
            with self._lock:
                # Every event first: a child must not be killed for a task that it has ended.
                while (event := self._events.receive()) is not None:
                    self._note(event)
                if (now := time.monotonic()) - looked_at >= _LOOK_SECONDS:
                    looked_at = now
                    for slot in self.slots():
                        self._look_at(slot, now)
            time.sleep(_GATHER_SECONDS)

    def _note(self, event: Event) -> None:
        match event:
            case Claimed():
                self._slots[event.pid] = Slot(event, time.monotonic())
            case Countdown(pid, seconds) if pid in self._slots:
                slot = self._slots[pid]
                if seconds is None:
                    slot.overrun_at = None
                else:
                    slot.since = time.monotonic()
                    slot.overrun_at = slot.since + seconds
            case Storing(pid) if pid in self._slots:
                self._slots[pid].is_storing = True
            case Ended() | Finished():
                self._slots.pop(event.pid, None)
            case Crashed(celery_id, cause):
                for slot in self.slots():
                    if slot.claimed.celery_id == celery_id:
                        self._interrupt(slot, "crashed", cause)
        self._on_event(event)

    def _look_at(self, slot: Slot, now: float) -> None:
        if slot.release_at is not None and now >= slot.release_at and not slot.is_storing:
            self._kill(slot, "released")
            return
        if now - slot.since < _GRACE_SECONDS:
            return
        state = _state_of(slot.claimed.pid)
        if state == "running":
            slot.halted_at = None
            if slot.overrun_at is not None and now >= slot.overrun_at:
                self._kill(slot, "overran")
            return
        slot.halted_at = slot.halted_at or now
        if state == "dead" and now - slot.halted_at >= _GRACE_SECONDS:
            self._interrupt(slot, "crashed", "died")
        elif now - slot.halted_at >= self._lease_seconds:
            self._kill(slot, "released")

    def _kill(self, slot: Slot, reason: Reason) -> None:
        with suppress(ProcessLookupError):
            os.kill(slot.claimed.pid, signal.SIGKILL)
        self._interrupt(slot, reason)

    def _interrupt(self, slot: Slot, reason: Reason, cause: str = "") -> None:
        del self._slots[slot.claimed.pid]
        self._on_event(Interruption(slot.claimed, reason, time.monotonic() - slot.since, cause))


def _state_of(pid: int) -> Literal["running", "frozen", "dead"]:
    try:
        os.kill(pid, 0)
        letter = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except ProcessLookupError:
        return "dead"
    except (OSError, IndexError):
        return "running"
    return "frozen" if letter == b"T" else "dead" if letter == b"Z" else "running"
