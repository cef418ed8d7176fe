"""Estimates a file's time, and runs it whole if that is short: the plain run cannot be wrong."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future

from casemill_core.execution.executable import PacedOutcome
from casemill_core.solver import Cost
from casemill_core.solving.probes import Probes
from casemill_core.solving.timings import cost_of, cost_of_pair, seconds_of

#: A file that should take this long, or this many start-ups, is run whole.
_QUICK_SECONDS = 1.5
_QUICK_START_UPS = 3
_QUICK_BYTES = 128 << 20
#: That run is given up after this many times as long.
_OVERRUN = 2
#: Two cases that are quicker than this say little of the rest, since the program is still cold.
_COLD_SECONDS = 0.005
#: The opening cases, which give a better estimate, should take this long.
_OPENING_SECONDS = 0.25
_MOST_OPENING_CASES = 300
_OPENING_BYTES = 4 << 20
#: Cases that are run alone beside the whole run may take this long.
_WITNESS_SECONDS = 0.06
_MOST_WITNESSES = 10


def usual_cost(probes: Probes, pair: Sequence[int], together: PacedOutcome) -> Cost:
    """By two cases. Where either is slow, two more tell whether that is usual."""
    quicker, slower = sorted(probes.runs[index].nanoseconds for index in pair)
    cost, total = cost_of_pair(together, [quicker, slower]), len(probes.file)
    # A slow first case looks like a long start-up in the pair's run.
    if slower / 1e9 < 1.5 * min(cost.start_up, quicker / 1e9) + 4 * _COLD_SECONDS or total < 6:
        return cost
    probes.all_alone([total // 3, total * 2 // 3], 2 + 2 * slower / 1e9)
    times = sorted(run.nanoseconds / 1e9 for run in probes.runs.values())
    start_up = min(cost.start_up, times[0])
    return Cost(start_up, max(times[(len(times) - 1) // 2] - start_up, 0))


class QuickRun:
    def __init__(self, probes: Probes) -> None:
        self._probes = probes
        self._total = len(probes.file)
        self._whole: Future[PacedOutcome] | None = None

    def start_early(self) -> None:
        """Start on the first two probes' word, beside the third. That saves a start-up's time."""
        probes, ends = self._probes, (0, self._total - 1)
        probes.start_together(ends)
        probes.start_alone(ends)
        first, together = probes.alone(0), probes.together(ends)
        if (
            probes.slots > 1
            and first.output
            and not (first.detail.error or together.run.detail.error)
        ):
            self._start_if_promising(cost_of_pair(together, [first.nanoseconds] * 2))

    def finish(self, cost: Cost) -> tuple[PacedOutcome | None, Cost]:
        """The whole run, unless the file is too slow for it; and what is now known of the cost."""
        probes, quick = self._probes, _quick_seconds(cost)
        opening = self._opening(cost)
        if opening:
            probes.start_together(opening, quick)
        is_promising = self._start_if_promising(cost)
        if opening and not (paced := probes.together(opening)).run.detail.error:
            cost = cost_of(paced, len(opening), cost.start_up)
            is_promising = seconds_of(cost, self._total) <= quick * _OVERRUN
        if self._whole is None or not (is_promising or self._whole.done()):
            probes.stop_whole()
            return None, cost
        witnesses = min(_MOST_WITNESSES, int(_WITNESS_SECONDS / seconds_of(cost, 1)))
        probes.all_alone(probes.file.sample(witnesses), quick)
        whole = self._whole.result()
        if whole.out_of_total_time:
            seconds = whole.run.nanoseconds / 1e9 - cost.start_up
            cost = cost._replace(per_case=max(cost.per_case, seconds / max(whole.reached, 1)))
        return whole, cost

    def _start_if_promising(self, cost: Cost) -> bool:
        quick = _quick_seconds(cost)
        is_promising = seconds_of(cost, self._total) <= quick or bool(self._opening(cost))
        if is_promising and self._whole is None and self._probes.file.size <= _QUICK_BYTES:
            self._whole = self._probes.start_whole(quick * _OVERRUN)
        return is_promising

    def _opening(self, cost: Cost) -> range:
        """The cases to run for a better estimate. There are none if this one will do."""
        is_cold = cost.per_case <= max(_COLD_SECONDS, cost.start_up / 5)
        if not is_cold or seconds_of(cost, self._total) <= _quick_seconds(cost):
            return range(0)
        wanted = max(16, int(_OPENING_SECONDS / max(cost.per_case, 1e-9)))
        cases = min(self._total // 2, wanted, _MOST_OPENING_CASES)
        stop = self._probes.file.stop_within(0, cases, _OPENING_BYTES)
        return range(stop if stop > 2 else 0)


def _quick_seconds(cost: Cost) -> float:
    return max(_QUICK_SECONDS, _QUICK_START_UPS * cost.start_up)
