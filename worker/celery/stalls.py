"""Judges a worker's connection to the broker by progress.

A lost prefetch slot raises no error: the worker just takes nothing, and still answers pings.
"""

import time
from collections.abc import Callable

from worker.logs import log

_LOOK_SECONDS = 0.5


class StallDetector:
    """`could_take` is true while a slot is free and a message is waiting."""

    def __init__(
        self, lease_seconds: float, could_take: Callable[[], bool], reconnect: Callable[[], None]
    ) -> None:
        self._most_misses = max(4, lease_seconds / 2 / _LOOK_SECONDS)
        self._could_take = could_take
        self._reconnect = reconnect
        self._misses = 0
        self._looked_at = 0.0

    def took(self) -> None:
        self._misses = 0

    def look(self) -> None:
        if time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return
        self._looked_at = time.monotonic()
        self._misses = self._misses + 1 if self._could_take() else 0
        if self._misses >= self._most_misses:
            log.warning("messages are waiting but none arrives; connecting to the broker anew")
            self._misses = 0
            self._reconnect()
