"""How a job's speed grows with the fleet. Its cases sleep, so that two cores can stand for many."""

import sys
from collections.abc import Iterator
from itertools import pairwise
from operator import sub

from benchmarks.bench import Bench, Run
from benchmarks.fleet import Fleet, fleet_on
from benchmarks.report import Row
from tests.support.scene import tags

SLOTS_PER_WORKER = 8
_FLEETS = (8, 16, 32, 64, 128)
_QUICK_SECONDS = 0.05
_CASES_PER_SLOT = 200
_BUSY_FLEET = 64


def slots(bench: Bench) -> Iterator[Row | str]:
    with fleet_on(bench, SLOTS_PER_WORKER) as fleet:
        runs = {}
        for count in _FLEETS:
            fleet.resize(count // SLOTS_PER_WORKER)
            # Every process has then connected and loaded the pack.
            _sleeping(fleet, 4 * count, _QUICK_SECONDS)
            cases = (
                count * _CASES_PER_SLOT if count >= _BUSY_FLEET else count * _CASES_PER_SLOT // 2
            )
            runs[count] = cases, _sleeping(fleet, cases, _QUICK_SECONDS)
            if count == _BUSY_FLEET:
                yield _busy_row(cases, _QUICK_SECONDS, runs[count][1])
                before, tasks = fleet.processor_seconds(), 10 * count
                yield _busy_row(tasks, 1, _sleeping(fleet, tasks, 1))
                costs = [
                    1000 * each / tasks for each in map(sub, fleet.processor_seconds(), before)
                ]
    each = {count: Run(run.seconds / cases, run.megabytes) for count, (cases, run) in runs.items()}
    for fewer, more in pairwise(_FLEETS):
        yield Row(f"A case of 50 ms on {more} slots, against {fewer}", each[more], each[fewer], 1)
    rates = (f"{1 / run.seconds:,.0f} on {count}" for count, run in each.items())
    yield f"Cases of 50 ms a second, by slots: {', '.join(rates)}"
    yield "Milliseconds per task of 1 s: PostgreSQL {:.2f}, Redis {:.2f}, workers {:.2f}".format(
        *costs
    )


def _busy_row(cases: int, seconds: float, run: Run) -> Row:
    """The ratio to a fleet that never waits is the share of the slots' time spent in cases."""
    name = f"{cases:,} cases of {seconds:g} s on {_BUSY_FLEET} slots, against no waiting at all"
    return Row(name, run, Run(cases * seconds / _BUSY_FLEET, 0), 0.85)


def _sleeping(fleet: Fleet, cases: int, seconds: float) -> Run:
    """From the job's submission to its end."""
    scene = fleet.scene
    job = scene.ended(scene.submit([f"sleep {seconds}"] * cases))
    if b"".join(scene.service.output(job["id"])).decode() != tags(cases):
        sys.exit("the sleeping cases gave the wrong output")
    return Run(job["seconds"], fleet.peak_megabytes())
