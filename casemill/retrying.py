"""Trying again when the server or the database is away. Every request is safe to repeat."""

import math
import random
import time
from collections.abc import Callable
from itertools import count
from typing import TypeVar

from casemill.errors import UnavailableError

Value = TypeVar("Value")

_FIRST_PAUSE_SECONDS = 0.25


def with_retries(
    attempt: Callable[[], Value],
    *,
    retries: float = math.inf,
    seconds: float = math.inf,
    on_outage: Callable[[UnavailableError], None] | None = None,
) -> Value:
    """Raises the last UnavailableError once `retries` further tries or `seconds` are spent.

    Whoever sets a time is waiting for the answer, so the pauses then stay short.
    """
    deadline = time.monotonic() + seconds
    for tried in count():
        try:
            return attempt()
        except UnavailableError as error:
            if tried >= retries or (left := deadline - time.monotonic()) <= 0:
                raise
            if on_outage and not tried:
                on_outage(error)
            time.sleep(min(pause_after(tried if retries < math.inf else 0, error), left))
    raise AssertionError


def pause_after(tried: int, error: UnavailableError) -> float:
    """Doubling, and spread out, so that clients which failed together do not return together."""
    seconds = max(error.retry_after, _FIRST_PAUSE_SECONDS * 2.0 ** min(tried, 10))
    return min(seconds, 30) * random.uniform(1, 1.25)
