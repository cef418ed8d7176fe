"""Tries one format with the program, and finds how the job's cases should be run."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from casemill_core.formats.inference.marks import marked_cases
from casemill_core.formats.text_format import TextFormat
from casemill_core.solver import Cost
from casemill_core.solving.evidence import Evidence
from casemill_core.solving.probes import Probes, UnsplittableError
from casemill_core.solving.quick_run import QuickRun, usual_cost
from casemill_core.solving.timings import seconds_of
from solvers.batch import Results

#: Cases that take longer than this in all are run for real, and their results kept.
_SPARE_SECONDS = 0.25
#: The share of a job's time that goes into testing its cases in other orders.
_TESTING_SHARE = 0.02
_MOST_TESTED = 64
_MOST_FAILURES = 6
_MOST_MARKS = 6


class NoCasePassesError(UnsplittableError):
    """Every case that was tried passed a limit."""


class Findings(NamedTuple):
    """`groups` has results of neighbouring cases, by their first index.

    `crash` is the error of the plain run, if that was tried and crashed.
    """

    format: TextFormat
    cost: Cost
    groups: dict[int, Results]
    crash: str | None = None


class SplitTrial:
    """Every step raises UnsplittableError if the program's runs speak against the split."""

    def __init__(self, probes: Probes, doubt: str | None, *, share: bool) -> None:
        """`doubt` says why the format is unsure, if it is.

        With `share`, results may come from processes that ran many cases.
        """
        self._probes = probes
        self._file = probes.file
        self._total = len(probes.file)
        self._doubt = doubt
        self._share = share
        self._quick = QuickRun(probes)
        if share:
            self._quick.start_early()
        pair = self._passing_pair()
        together = probes.together(pair)
        if error := together.run.detail.error:
            raise UnsplittableError(f"the solver {error} on two cases that each pass alone")
        self._evidence = Evidence(self._file.format, probes.runs, pair, together.run)
        self._cost = usual_cost(probes, pair, together)
        self._pair = pair
        if self._file.format.framing.kind != "count":
            self._require_reading_past_marks()

    def findings(self) -> Findings:
        whole = None
        if self._share:
            whole, self._cost = self._quick.finish(self._cost)
        if whole and not whole.run.detail.error:
            try:
                results = self._evidence.results(range(self._total), whole, self._probes.limits)
                self._require_confirmed()
            except UnsplittableError as error:
                raise UnsplittableError(error.reason, whole.run) from None
            if results:
                return Findings(self._evidence.format, self._cost, {0: results})
        self._test_other_orders()
        self._require_own_failures()
        groups = self._settle_label()
        self._require_confirmed()
        crashed = whole and whole.run.detail.verdict == "runtime-error"
        crash = whole.run.detail.error if whole and crashed else None
        return Findings(self._evidence.format, self._cost, groups if self._share else {}, crash)

    def _passing_pair(self) -> tuple[int, int]:
        """The first case and the last, or others in place of one that fails or prints nothing."""
        probes, last = self._probes, self._total - 1
        probes.start_together((0, last))
        order = [0, last, *self._file.sample(_MOST_FAILURES)]
        passing: list[int] = []
        for place, index in enumerate(order):
            probes.start_alone(order[place : place + 2 - len(passing)])
            run = probes.alone(index)
            if run.written and not (run.output or run.detail.error):
                raise UnsplittableError("the solver does not answer on standard output")
            passing += [index] * bool(run.output and not run.detail.error)
            if len(passing) == 2:
                break
        if passing:
            return min(passing), max(passing)
        failures = [run.detail for run in probes.runs.values() if run.detail.error]
        if not failures:
            raise UnsplittableError("the solver prints nothing for single cases")
        passed_limit = any(detail.verdict != "runtime-error" for detail in failures)
        kind = NoCasePassesError if passed_limit else UnsplittableError
        raise kind(f"on a single case the solver {failures[0].error}")

    def _require_reading_past_marks(self) -> None:
        """A case that starts like a sentinel must let the program answer the one after it."""
        probes, file = self._probes, self._file
        marked = [index for index in marked_cases(file.batches()) if index < self._total - 1]
        for place, index in enumerate(marked):
            order = (index, self._pair[0] if index != self._pair[0] else self._pair[1])
            with suppress(UnsplittableError):
                if place < _MOST_MARKS and not (paced := probes.together(order)).run.detail.error:
                    probes.alone(index)
                    if all(self._evidence.confirm(order, paced)):
                        continue
            line = file.line_of(index)
            raise UnsplittableError(f"line {line:,} looks like a sentinel, and text follows it")

    def _test_other_orders(self) -> None:
        """Run more cases, large before small, and again alone or small before large."""
        probes, file, (start_up, per_case) = self._probes, self._file, self._cost
        seconds = max(_TESTING_SHARE * seconds_of(self._cost, self._total), 0.1)
        least = 3 if self._doubt else 2
        count = max(least, min(_MOST_TESTED, int(seconds / 2 / max(per_case, 1e-6))))
        sample = file.sample(count)
        apart = sample[: max(least, min(16, int(seconds / (start_up + per_case))))]
        allowed = 2 + 4 * (start_up + per_case * count)
        falling = self._large_first(sample if len(sample) > 1 else [*self._pair, *sample])
        orders = [falling] if len(apart) == len(sample) else [falling, falling[::-1]]
        for order in orders:
            probes.start_together(order, allowed)
        probes.all_alone(apart, allowed)
        runs = {order: probes.together(order) for order in orders}
        if any(paced.run.detail.error for paced in runs.values()):
            passed = [index for index, run in probes.runs.items() if not run.detail.error]
            order = self._large_first(passed)
            runs = {order: probes.together(order)}
            if runs[order].run.detail.verdict == "runtime-error":
                error = runs[order].run.detail.error
                raise UnsplittableError(f"the solver {error} on cases that each pass alone")
        if not any(paced.run.detail.error for paced in runs.values()):
            self._evidence.confirm_orders(runs)

    def _require_own_failures(self) -> None:
        """A case that crashes alone must crash beside its neighbour too, or else it needs it."""
        probes = self._probes
        crashed = [at for at, run in probes.runs.items() if run.detail.verdict == "runtime-error"]
        for index in crashed[:2]:
            neighbours = range(max(index - 1, 0), max(index + 1, 2))
            if not (paced := probes.together(neighbours)).run.detail.error:
                self._evidence.confirm(neighbours, paced)

    def _settle_label(self) -> dict[int, Results]:
        """Run enough cases in one process to see how the label's number is padded.

        Slow cases are run for real, and on all slots, so that no time is lost.
        """
        probes = self._probes
        groups: dict[int, Results] = {}
        while count := self._evidence.open_label_number(self._total):
            is_slow = count * self._cost.per_case > _SPARE_SECONDS
            room = self._total - count
            starts = range(min(2, room), room + 1, count)[: probes.slots if is_slow else 1]
            blocks = [range(start, start + count) for start in starts]
            allowed = 2 + 4 * (self._cost.start_up + self._cost.per_case * count)
            for block in blocks:
                probes.start_together(block, allowed)
            groups = {}
            for block in blocks:
                if not (paced := probes.together(block)).run.detail.error and (
                    results := self._evidence.results(block, paced, probes.limits)
                ):
                    groups[block.start] = results
            if self._evidence.open_label_number(self._total) == count:
                self._repeat_quickest(count)
        return groups

    def _repeat_quickest(self, count: int) -> None:
        probes = self._probes
        repeated = (min(self._pair, key=lambda index: probes.runs[index].nanoseconds),) * count
        if not (paced := probes.together(repeated)).run.detail.error:
            self._evidence.confirm(repeated, paced)
        if self._evidence.open_label_number(self._total) == count:
            raise UnsplittableError(f"the label of case {count:,} is unknown")

    def _require_confirmed(self) -> None:
        """An unsure format is right only if the program answers each piece that it cuts."""
        if self._doubt and self._evidence.has_silent_case():
            raise UnsplittableError(self._doubt)

    def _large_first(self, indexes: list[int]) -> tuple[int, ...]:
        return tuple(
            sorted(set(indexes), key=lambda at: (self._file.size_of(at), at), reverse=True)
        )
