"""Runs some of a file's cases apart and together, several at a time, and keeps the runs."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from casemill_core.execution.executable import Executable, Outcome, PacedOutcome
from casemill_core.solving.outputs import MAX_OUTPUT_BYTES
from casemill_core.solving.split_file import SplitFile
from solvers.limits import Limits

T = TypeVar("T")

_PATIENCE_GAIN = 4


class UnsplittableError(Exception):
    """The file must be run as one case. `plain` is that run, if it has been made."""

    def __init__(self, reason: str, plain: Outcome | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.plain = plain


class Probes:
    """A program may never end on a case that a wrong format has cut.

    So where no limit stops it, and a probe takes over `patience` seconds, the plain run races it.
    """

    def __init__(
        self,
        program: Executable,
        path: Path,
        file: SplitFile,
        limits: Limits,
        slots: int,
        patience: float,
    ) -> None:
        self.file = file
        self.limits = limits
        self.slots = slots
        #: The runs alone that have been waited for, by case.
        self.runs: dict[int, Outcome] = {}
        self._program = program
        self._path = path
        self._patience = patience
        self._pool = ThreadPoolExecutor(slots)
        self._stop = threading.Event()
        self._stop_whole = threading.Event()
        self._alone: dict[int, Future[Outcome]] = {}
        self._together: dict[Sequence[int], Future[PacedOutcome]] = {}
        self._capped: set[int] = set()

    def close(self) -> None:
        self._stop.set()
        self._stop_whole.set()
        self._pool.shutdown(cancel_futures=True)

    def start_alone(self, indexes: Sequence[int], seconds: float | None = None) -> None:
        """With `seconds`, a case that takes longer is given up, and is left to the job."""
        for index in indexes:
            if index not in self._alone:
                limits = self.limits
                if seconds is not None and (limits.seconds is None or seconds < limits.seconds):
                    limits = replace(limits, seconds=seconds)
                    self._capped.add(index)
                self._alone[index] = self._pool.submit(self._run_alone, index, limits)

    def alone(self, index: int) -> Outcome:
        self.start_alone([index])
        run = self.result(self._alone[index])
        if index not in self._capped or run.detail.verdict != "time-limit":
            self.runs[index] = run
        return run

    def all_alone(self, indexes: Sequence[int], seconds: float) -> None:
        self.start_alone(indexes, seconds)
        for index in indexes:
            self.alone(index)

    def start_together(
        self, indexes: tuple[int, ...] | range, seconds: float | None = None
    ) -> Future[PacedOutcome]:
        """The cases get the sum of their limits, since only a run alone can fail one."""
        if indexes not in self._together:
            time_limit, memory_limit = self.limits.seconds, self.limits.memory_mb
            if seconds is None and time_limit is not None:
                seconds = time_limit * len(indexes)
            limits = Limits(None, memory_limit and memory_limit * min(len(indexes), 4))
            self._together[indexes] = self._pool.submit(self._run_paced, indexes, limits, seconds)
        return self._together[indexes]

    def together(
        self, indexes: tuple[int, ...] | range, seconds: float | None = None
    ) -> PacedOutcome:
        return self.result(self.start_together(indexes, seconds))

    def start_whole(self, seconds: float) -> Future[PacedOutcome]:
        """The plain run, paced: the program gets the file's own bytes."""
        file, limits = self.file, replace(self.limits, seconds=None)
        return self._pool.submit(
            lambda: self._program.run_paced(
                *(file.head, file.part(0, len(file)), file.tail),
                *(limits, seconds, MAX_OUTPUT_BYTES),
                stop=self._stop_whole,
            )
        )

    def stop_whole(self) -> None:
        self._stop_whole.set()

    def result(self, probe: Future[T]) -> T:
        """Raises UnsplittableError if the plain run ends well before the probe does."""
        if self.limits.seconds is not None or wait([probe], self._patience).done:
            return probe.result()
        started, stop = time.monotonic(), threading.Event()
        with ThreadPoolExecutor(1) as pool:
            try:
                rival = pool.submit(
                    self._program.run, self._path, self.limits, MAX_OUTPUT_BYTES, stop=stop
                )
                either: list[Future[Any]] = [probe, rival]
                wait(either, return_when=FIRST_COMPLETED)
                if not probe.done() and not (plain := rival.result()).detail.error:
                    raise UnsplittableError("the whole file ends sooner than a part of it", plain)
            finally:
                stop.set()
        result = probe.result()
        # The cases are merely slow, and the race takes a core from them.
        self._patience = _PATIENCE_GAIN * (self._patience + time.monotonic() - started)
        return result

    def _run_alone(self, index: int, limits: Limits) -> Outcome:
        file = self.file
        stdin = file.format.write([file.case(index)], 1, file.preamble)
        return self._program.run(stdin, limits, MAX_OUTPUT_BYTES, stop=self._stop)

    def _run_paced(
        self, indexes: Sequence[int], limits: Limits, seconds: float | None
    ) -> PacedOutcome:
        file = self.file
        head, cases, tail = file.format.frame(file.pick(indexes))
        # The file's own ending is tried too, since the program may treat it in another way.
        if indexes[-1] == len(file) - 1:
            tail = file.tail
        return self._program.run_paced(
            head, cases, tail, limits, seconds, MAX_OUTPUT_BYTES, stop=self._stop
        )
