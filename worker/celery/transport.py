"""kombu's in-memory transport, made to wake the event loop instead of being polled.

Celery then runs the same pool and loop as on Redis, with no second of delay between tasks.
"""

import os
from contextlib import suppress
from queue import Empty
from typing import Any

from kombu.transport import memory

_wake_read, _wake_write = os.pipe()
os.set_blocking(_wake_read, False)
os.set_blocking(_wake_write, False)


def _wake() -> None:
    # A full pipe wakes the loop just as well.
    with suppress(BlockingIOError):
        os.write(_wake_write, b".")


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _wake()

    def basic_ack(self, delivery_tag: Any, multiple: bool = False) -> None:
        super().basic_ack(delivery_tag, multiple)
        _wake()

    def basic_reject(self, delivery_tag: Any, requeue: bool = False) -> None:
        super().basic_reject(delivery_tag, requeue)
        _wake()


class Transport(memory.Transport):
    Channel = Channel
    implements = memory.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.add_reader(_wake_read, self._deliver_all)
        _wake()

    def _deliver_all(self) -> None:
        with suppress(BlockingIOError):
            os.read(_wake_read, 1 << 16)
        with suppress(Empty):
            while self.cycle is not None:
                self.cycle.get(self._deliver)
