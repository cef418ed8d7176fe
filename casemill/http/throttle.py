"""How long the refusal of a wrong token waits.

A right token is never delayed, so nobody can lock others out, not even behind a shared proxy.
"""

import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field

_FREE_MISSES = 5
_FIRST_SECONDS = 0.125
_LONGEST_SECONDS = 2.0
# The same wrong token again is a script with an old one, which learns nothing by trying.
_LONGEST_FOR_A_REPEAT_SECONDS = 0.25
_MEMORY_SECONDS = 600
_MOST_ADDRESSES = 10_000


@dataclass(slots=True)
class _Misses:
    count: int = 0
    last_at: float = 0
    recent: deque[int] = field(default_factory=lambda: deque(maxlen=8))


class Throttle:
    """Counts wrong tokens by the address that they come from, on this server."""

    def __init__(self) -> None:
        self._misses: OrderedDict[str, _Misses] = OrderedDict()

    def delay_for(self, address: str, token: str) -> float:
        """Count a wrong token, and give the seconds to wait before refusing it."""
        now = time.monotonic()
        misses = self._misses.pop(address, None)
        if misses is None or now - misses.last_at > _MEMORY_SECONDS:
            misses = _Misses()
        self._misses[address] = misses
        if len(self._misses) > _MOST_ADDRESSES:
            self._misses.popitem(last=False)
        longest = _LONGEST_FOR_A_REPEAT_SECONDS
        if hash(token) not in misses.recent:
            longest = _LONGEST_SECONDS
            misses.recent.append(hash(token))
        misses.count, misses.last_at = misses.count + 1, now
        if misses.count <= _FREE_MISSES:
            return 0
        return min(_FIRST_SECONDS * 2.0 ** min(misses.count - _FREE_MISSES - 1, 10), longest)
