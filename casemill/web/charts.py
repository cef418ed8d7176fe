"""The geometry of the charts. Lengths are percentages, so that they fit any width."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from casemill.units import duration
from db.workers import Activity
from solvers.plurals import counted

_LEAST_HEIGHT = 2.0
_MOST_TICKS = 5
_MOST_LANES = 8


class ChartBar(NamedTuple):
    left: float
    width: float
    height: float
    label: str


class Tick(NamedTuple):
    left: float
    label: str


class Histogram(NamedTuple):
    bars: list[ChartBar]
    ticks: list[Tick]
    tallest: int


class Lane(NamedTuple):
    worker: str
    cases: int
    bars: list[ChartBar]


class Timeline(NamedTuple):
    lanes: list[Lane]
    ticks: list[Tick]


def histogram(counts: Sequence[tuple[float, float, int]]) -> Histogram | None:
    """`counts` holds (from seconds, to seconds, cases) in order. The axis is logarithmic."""
    if not counts:
        return None
    low, high = math.log10(counts[0][0]), math.log10(counts[-1][1])
    margin = max(0.2, (1.4 - (high - low)) / 2)
    low, high = low - margin, high + margin

    def place(seconds: float) -> float:
        return 100 * (math.log10(seconds) - low) / (high - low)

    tallest = max(cases for _, _, cases in counts)
    bars = [
        ChartBar(
            place(start),
            place(stop) - place(start),
            _height(cases, tallest),
            f"{counted(cases, 'case')}: {duration(start)} to {duration(stop)}",
        )
        for start, stop, cases in counts
    ]
    powers = range(math.floor(low), math.ceil(high), math.ceil((high - low) / _MOST_TICKS))
    factors = (1, 2, 5) if high - low < 1.7 else (1, 3) if high - low < 2.5 else (1,)
    marks = (factor * 10.0**power for power in powers for factor in factors)
    marked = [at for at in marks if 0 <= place(at) <= 100]
    return Histogram(bars, [Tick(place(at), duration(at)) for at in marked], tallest)


def timeline(seconds: float, periods: int, activity: Sequence[Activity]) -> Timeline | None:
    """A lane for each worker, in the order that they joined, and all to one scale."""
    if not activity:
        return None
    lanes: dict[str, Counter[int]] = defaultdict(Counter)
    for worker, period, cases in sorted(activity, key=lambda each: each.period):
        lanes[worker or "no worker"][min(max(period, 0), periods - 1)] += int(cases)
    if len(lanes) > _MOST_LANES:
        rest = sorted(lanes, key=lambda name: -lanes[name].total())[_MOST_LANES - 1 :]
        lanes[f"{len(rest)} other workers"] = sum(map(lanes.pop, rest), Counter())
    tallest, width = max(max(lane.values()) for lane in lanes.values()), 100 / periods

    def bar(period: int, cases: int) -> ChartBar:
        label = f"{counted(cases, 'case')} by {duration((period + 1) * seconds)}"
        return ChartBar(period * width, width, _height(cases, tallest), label)

    end = seconds * periods
    return Timeline(
        [Lane(name, lane.total(), [bar(*b) for b in lane.items()]) for name, lane in lanes.items()],
        [Tick(0, "start"), Tick(50, duration(end / 2)), Tick(100, duration(end))],
    )


def _height(cases: int, tallest: int) -> float:
    """One slow case among a million must still show."""
    return max(100 * cases / tallest, _LEAST_HEIGHT)
