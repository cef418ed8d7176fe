"""Runs a program on some of a file's cases, and finds those on which it fails."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

from casemill_core.diagnosis.bisection import bisect, least, parts_of
from casemill_core.execution.executable import Executable
from casemill_core.execution.outcome import Outcome, PacedOutcome
from casemill_core.formats.case_file import CaseFile
from casemill_core.grading.result import Verdict
from solvers.limits import Limits

Item = TypeVar("Item")
Value = TypeVar("Value")

#: The most that a solver's process may print. Both databases cap a value at about 1 GB.
MAX_OUTPUT_BYTES = 512 << 20

# How much slower than apart cases may be in one file, on a busy machine.
_SLACK = 3
# A search ends early for a program that fails nearly everywhere.
_HOPELESS_FAILURES = 50
_MANY_FAILURES, _PATIENCE_SECONDS = 10, 120


def each(work: Callable[[Item], Value], items: Iterable[Item], slots: int) -> dict[Item, Value]:
    """Each item's value, in order, with up to `slots` under way at once."""
    items = list(items)
    if slots == 1 or len(items) < 2:
        return {item: work(item) for item in items}
    pool = ThreadPoolExecutor(slots)
    try:
        return dict(zip(items, pool.map(work, items), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def allowance(limits: Limits, nanoseconds: int) -> Limits:
    """The limits for cases that have taken this long before. The time limit is for one case.

    There is always one, since a program may never end on cases that a wrong format has cut.
    """
    return replace(limits, seconds=round((limits.seconds or 1) + _SLACK * nanoseconds / 1e9, 3))


@dataclass
class Runner:
    """`limits` are for each case. `room` is how many bytes a run may print."""

    program: Executable
    file: CaseFile
    limits: Limits
    slots: int = 1
    room: int = MAX_OUTPUT_BYTES
    #: Whether the files that the program writes are to stay as its first run left them.
    spares_files: bool = False
    #: The nanoseconds of its longest paced run so far.
    longest: int = 0
    _alone: dict[int, Outcome] = field(default_factory=dict)

    def run(self, indexes: Sequence[int], limits: Limits | None = None) -> Outcome:
        """On these cases as one file, as a judge would."""
        own = self.file.own if indexes == self.file.all else None
        stdin = self.file.written(indexes) if own is None else own.path
        return self.program.run(stdin, limits or self.limits, self.room)

    def alone(self, index: int) -> Outcome:
        if index not in self._alone:
            self._alone[index] = self.run(range(index, index + 1))
        return self._alone[index]

    def all_alone(self, indexes: Iterable[int]) -> dict[int, Outcome]:
        return each(self.alone, indexes, self.slots)

    def paced(self, span: range, total_seconds: float | None = None) -> PacedOutcome:
        """With a time for each case, if the program allows that."""
        if len(span) == 1:
            return PacedOutcome.unpaced(self.alone(span.start), 1)
        paced = self.run_paced(span, total_seconds)
        self.longest = max(self.longest, paced.run.nanoseconds)
        doubted = paced.doubted if self.may_repeat(paced) else None
        return doubted if doubted and self._ends_slowly(span, doubted) else paced

    def may_repeat(self, paced: PacedOutcome) -> bool:
        """Whether cases may run again just to learn more of their answers or times."""
        return not (self.spares_files and paced.run.writes_files)

    def run_paced(self, span: range, total_seconds: float | None) -> PacedOutcome:
        file, bounds = self.file.on_disk(span)
        if bounds is None:
            return PacedOutcome.unpaced(self.run(span), len(span))
        return self.program.run_paced(file.path, bounds, self.limits, total_seconds, self.room)

    def is_sound(self, paced: PacedOutcome) -> bool:
        """Whether it ended well, and each of its cases is known to have kept to the time limit."""
        times, limit = paced.nanoseconds or [paced.run.nanoseconds], self.limits.seconds
        return not paced.run.detail.error and (limit is None or max(times) <= limit * 1e9)

    def _ends_slowly(self, span: range, paced: PacedOutcome) -> bool:
        """Whether the last case is slow itself, or has been charged for what follows all reading.

        That may be the other cases, a sieve or the exit. The last two slow down any case alone.
        """
        assert paced.nanoseconds
        limits = allowance(self.limits, paced.run.nanoseconds)
        runs = each(
            lambda index: self.run([index], limits), [span[0], span[-1]], self.slots
        ).values()
        first, last = (run.nanoseconds - paced.start_up_nanoseconds for run in runs)
        charged = paced.nanoseconds[-1]
        return 3 * last > 2 * charged and 2 * (first - paced.nanoseconds[0]) < charged


@dataclass(slots=True)
class Survey:
    """Each case is in one of `blocks`, or in `failures`, or else was not reached.

    `blocks` are ranges that ran to their end within the limits, in order. `failures` are cases that
    failed alone. `upset` are cases that failed only as the last of the given range.
    """

    total: int
    whole: PacedOutcome
    blocks: dict[range, PacedOutcome] = field(default_factory=dict)
    failures: dict[int, Outcome] = field(default_factory=dict)
    upset: dict[int, tuple[range, Outcome]] = field(default_factory=dict)

    def without_outputs(self) -> Survey:
        def emptied(paced: PacedOutcome) -> PacedOutcome:
            return replace(paced, run=replace(paced.run, output=b""), doubted=None)

        blocks = {span: emptied(paced) for span, paced in self.blocks.items()}
        return replace(self, whole=emptied(self.whole), blocks=blocks)

    @property
    def sound_runs(self) -> dict[range, PacedOutcome]:
        """The runs whose output counts: that of the whole file, if it has ended well."""
        if self.whole.run.detail.error:
            return self.blocks
        return {range(self.total): self.whole}

    def unreached(self) -> list[int]:
        if sum(map(len, self.blocks)) + len(self.failures) == self.total:
            return []
        return sorted(set(range(self.total)).difference(self.failures, *self.blocks))


def survey(runner: Runner, whole: PacedOutcome, *, to_the_end: bool = False) -> Survey:
    """Where the run of the `whole` file has failed, split it until cases fail alone."""
    found, started = Survey(len(runner.file), whole), time.monotonic()
    runs = {runner.file.all: (whole, True)}

    def has_failed(span: range) -> bool:
        if runner.is_sound(runs[span][0]):
            found.blocks[span] = runs.pop(span)[0]
            return False
        return len(span) == 1 or to_the_end or not _is_hopeless(found, time.monotonic() - started)

    def split(span: range) -> list[range]:
        runs.update(parts := _split(found, runner, span, *runs.pop(span)))
        return list(parts)

    for index in bisect([runner.file.all], has_failed, split):
        found.failures[index] = runs.pop(range(index, index + 1))[0].run
    return found


def survey_file(
    runner: Runner, total_seconds: float | None = None, *, to_the_end: bool = False
) -> Survey:
    """The same from the start. A file that was stopped only for the sum of its times runs again."""
    whole = runner.paced(runner.file.all, total_seconds)
    if whole.nanoseconds is not None and whole.out_of_total_time:
        return Survey(len(runner.file), whole)
    found = survey(runner, whole, to_the_end=to_the_end)
    is_slow = any(run.detail.verdict == Verdict.TIME_LIMIT for run in found.failures.values())
    if whole.run.detail.verdict == Verdict.TIME_LIMIT and not (is_slow or found.upset):
        apart = sum(paced.run.nanoseconds for paced in found.blocks.values())
        again = runner.run(runner.file.all, allowance(runner.limits, apart))
        found.whole = PacedOutcome.unpaced(again, len(runner.file))
    return found


def _split(
    found: Survey, runner: Runner, span: range, paced: PacedOutcome, trusted: bool
) -> dict[range, tuple[PacedOutcome, bool]]:
    """Run the parts of a range that failed: around the case in hand if that is known, else halves.

    `trusted` is False once the case in hand has proved innocent, as when the crash comes from the
    number of cases. Going on by single cases would then take a run for each.
    """
    at = _case_in_hand(paced) if trusted else None
    parts = parts_of(span) if at is None else [span[:at], span[at : at + 1], span[at + 1 :]]
    runs = each(runner.paced, filter(None, parts), runner.slots)
    innocent = [not part or runner.is_sound(runs[part]) for part in parts]
    failed, too_slow = paced.run.detail.error, paced.run.detail.verdict == Verdict.TIME_LIMIT
    if failed and at and innocent[0] and innocent[1]:
        # A case that takes about the limit passes it on some runs only.
        if not too_slow or runs[parts[1]].run.nanoseconds < (runner.limits.seconds or 0) * 1e9 / 2:
            found.upset[span[at]] = (span[: at + 1], paced.run)
    elif failed and all(innocent) and not too_slow:
        roomy = allowance(runner.limits, sum(part.run.nanoseconds for part in runs.values()))
        length = least(len(span), lambda n: bool(runner.run(span[:n], roomy).detail.error))
        found.upset[span[length - 1]] = (span[:length], paced.run)
    trusted = at is None or bool(at) or not innocent[1]
    return {part: (run, trusted) for part, run in runs.items()}


def _case_in_hand(paced: PacedOutcome) -> int | None:
    """Where a paced run failed. A case that is only just too slow may have ended unstopped."""
    if paced.nanoseconds is None:
        return None
    if paced.run.detail.error:
        return max(paced.reached - 1, 0)
    return paced.nanoseconds.index(max(paced.nanoseconds))


def _is_hopeless(found: Survey, seconds: float) -> bool:
    failures = len(found.failures) + len(found.upset)
    if failures >= _HOPELESS_FAILURES and not found.blocks:
        return True
    return failures >= _MANY_FAILURES and seconds > _PATIENCE_SECONDS
