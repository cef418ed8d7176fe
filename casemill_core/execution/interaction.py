"""A run of two: a program and an interactor, each reading what the other prints.

Their words pass through this process. So neither sees the other's end before we do, neither is
killed by a closed pipe, and the exchange can be kept.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from casemill_core.execution.outcome import Outcome
from casemill_core.execution.text import as_text

#: Runs one side on these descriptors for standard input and output, until the event calls it off.
Side = Callable[[tuple[int, int], threading.Event], Outcome]

_KEPT_LINES = 10
_KEPT_BYTES = 200
_KEPT_END_BYTES = _KEPT_LINES * _KEPT_BYTES
_PIECE_BYTES = 64 << 10
# Once one side has failed, the other gets this long to see the end of its input and exit.
_GRACE_SECONDS = 1
# An interactor whose output has closed is most likely ending, which we must be the first to learn.
_ENDING_SECONDS = 0.3
# A shorter pause may be ours, in passing words on. Over many turns those add up to seconds.
_PAUSE_SECONDS = 0.05


class Interaction(NamedTuple):
    program: Outcome
    interactor: Outcome
    program_ended_first: bool
    #: Its first and last lines. `>` marks the program's, and `<` the interactor's.
    exchange: str
    #: The time that the program did not spend by choice: the interactor's, and that of the pipes.
    excused_seconds: float


def interact(
    program: Side, interactor: Side, has_accepted: Callable[[Outcome], bool]
) -> Interaction:
    """Run both to their ends. `has_accepted` says whether the program's end still matters."""
    log = _Log()
    with ThreadPoolExecutor(4) as pool:
        ours, theirs = _Pipes.open(), _Pipes.open()
        pool.submit(_relay, ours, theirs.to_side, ">", log)
        pool.submit(_relay, theirs, ours.to_side, "<", log)
        runs = [pool.submit(ours.run, program), pool.submit(theirs.run, interactor)]
        try:
            first = min(wait(runs, return_when=FIRST_COMPLETED).done, key=_end_of)
            ended = first.result()
            is_sound = ended.detail.error is None if first is runs[0] else has_accepted(ended)
            if wait(runs, None if is_sound else _GRACE_SECONDS).not_done:
                log.add("<", b"")
        finally:
            ours.stop.set()
            theirs.stop.set()
    return Interaction(
        runs[0].result(), runs[1].result(), first is runs[0], log.text(), log.excused_seconds
    )


def _end_of(run: Future[Outcome]) -> int:
    return run.result().ended_ns


@dataclass(frozen=True, slots=True)
class _Pipes:
    """One side's standard input and output, and our ends of them."""

    stdin: int
    to_side: int
    from_side: int
    stdout: int
    stop: threading.Event
    ended: threading.Event

    @classmethod
    def open(cls) -> "_Pipes":
        return cls(*os.pipe(), *os.pipe(), threading.Event(), threading.Event())

    def run(self, side: Side) -> Outcome:
        try:
            return side((self.stdin, self.stdout), self.stop)
        finally:
            os.close(self.stdin)
            os.close(self.stdout)
            self.ended.set()


class _Log:
    """The first and the last things said. Both relays write to it."""

    def __init__(self) -> None:
        self.excused_seconds = 0.0
        self._first: list[tuple[str, bytes]] = []
        self._last: deque[tuple[str, bytes]] = deque(maxlen=4 * _KEPT_LINES)
        self._spoke_at = time.monotonic()

    def add(self, mark: str, words: bytes) -> None:
        before, self._spoke_at = self._spoke_at, time.monotonic()
        if mark == "<" or self._spoke_at - before < _PAUSE_SECONDS:
            self.excused_seconds += self._spoke_at - before
        if len(words) > 2 * _KEPT_END_BYTES:
            words = words[:_KEPT_END_BYTES] + b"..." + words[-_KEPT_END_BYTES:]
        (self._first if len(self._first) < 4 * _KEPT_LINES else self._last).append((mark, words))

    def delivered(self, mark: str) -> None:
        """While the program leaves its input unread, the interactor's silence is not its own."""
        if mark == "<" and (now := time.monotonic()) - self._spoke_at > _ENDING_SECONDS:
            self._spoke_at = now

    def text(self) -> str:
        if len(self._last) == self._last.maxlen:
            start, end = _lines(self._first), _lines(list(self._last))
        else:
            start = end = _lines([*self._first, *self._last])
            if len(start) <= 2 * _KEPT_LINES:
                return "\n".join(start)
        return "\n".join([*start[:_KEPT_LINES], "...", *end[-_KEPT_LINES:]])


def _lines(said: list[tuple[str, bytes]]) -> list[str]:
    return [
        f"{mark} {as_text(line[:_KEPT_BYTES])}{'...' if len(line) > _KEPT_BYTES else ''}"
        for mark, turn in groupby(said, key=itemgetter(0))
        for line in b"".join(words for _, words in turn).splitlines()
    ]


def _relay(source: _Pipes, target: int, mark: str, log: _Log) -> None:
    try:
        while words := os.read(source.from_side, _PIECE_BYTES):
            log.add(mark, words)
            with suppress(BrokenPipeError):  # The other side has ended.
                while words:
                    words = words[os.write(target, words) :]
            log.delivered(mark)
        # As in Kattis's own tools: a program that closes its output may still crash or hang.
        source.ended.wait(None if mark == ">" else _ENDING_SECONDS)
    finally:
        os.close(source.from_side)
        os.close(target)
