"""The times of cases that shared a process, and what they say of the program's cost."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace

from casemill_core.execution.executable import PacedOutcome
from casemill_core.solver import Cost
from solvers.batch import Detail, Results, Timing
from solvers.limits import Limits

#: No process starts in less, once the launcher's own work is counted.
LEAST_START_UP = 0.002
_SLOW_START_UPS = 30
#: A case is not told from noise below this many nanoseconds.
_NOISE = 10_000_000


def seconds_of(cost: Cost, cases: int) -> float:
    """How long one process should take for so many cases."""
    return cost.start_up + cost.per_case * cases


def is_slow(cost: Cost) -> bool:
    """True if start-ups are no real part of the job, so that each case can have a process."""
    return cost.per_case > _SLOW_START_UPS * cost.start_up


def last_case_stands_out(paced: PacedOutcome) -> bool:
    """True if the last case took most of the time, or its time is doubted.

    It is slow, or else the program reads every case before it solves one. Its time alone tells.
    """
    times = (paced.doubted or paced).nanoseconds
    if not times or times[-1] <= _NOISE:
        return False
    return paced.doubted is not None or times[-1] * 3 > sum(times) * 2


def times_are_each_cases(paced: PacedOutcome, alone: Mapping[int, int]) -> bool:
    """`alone` has the nanoseconds of some cases in a process of their own, by index."""
    timed = paced.doubted or paced
    if (times := timed.nanoseconds) is None or not last_case_stands_out(paced):
        return paced.nanoseconds is not None
    own = {index: taken - timed.start_up_nanoseconds for index, taken in alone.items()}
    last_is_slow = own.pop(len(times) - 1, 0) * 3 > times[-1] * 2
    # Work that follows the last read, such as a sieve, makes every case slow when it is alone.
    return last_is_slow and all((own[index] - times[index]) * 2 < times[-1] for index in own)


def shared_results(
    paced: PacedOutcome, answers: Sequence[str], limits: Limits, alone: Mapping[int, int]
) -> Results | None:
    """None if some case is not yet known to be within the time limit."""
    run, timed = paced.run, paced.doubted or paced
    if timed.nanoseconds is not None and times_are_each_cases(paced, alone):
        results = Results(list(answers), timed.nanoseconds, timing=Timing.PACED)
        results.cpu_nanoseconds = timed.cpu_nanoseconds or array("q")
    else:
        bound = array("q", [run.nanoseconds]) * len(answers)
        results = Results(list(answers), bound, timing=Timing.AT_MOST)
    if limits.seconds is not None and max(results.nanoseconds) > limits.seconds * 1e9:
        return None
    if run.detail.stderr:
        results.details[len(answers) - 1] = Detail(stderr=run.detail.stderr)
    return results


def cost_of(paced: PacedOutcome, count: int, start_up: float) -> Cost:
    """The cost that a run of `count` cases shows. `start_up` serves where it was not paced.

    The first case is left out, since it pays for whatever the program sets up on first use.
    """
    seconds = paced.run.nanoseconds / 1e9
    if paced.nanoseconds is None or count < 2 or (count > 2 and last_case_stands_out(paced)):
        start_up = min(start_up, seconds)
        return Cost(max(start_up, LEAST_START_UP), (seconds - start_up) / count)
    each = sum(paced.nanoseconds[1:]) / 1e9 / (count - 1)
    return Cost(max(seconds - each * count, paced.start_up_nanoseconds / 1e9, LEAST_START_UP), each)


def cost_of_pair(together: PacedOutcome, alone: Sequence[int]) -> Cost:
    """From two cases that ran together, and their nanoseconds alone."""
    saved = min(max(sum(alone) - together.run.nanoseconds, 0), *alone) / 1e9
    cost = cost_of(together, 2, saved)
    if saved > 2 * cost.start_up + _NOISE / 1e9 and saved * 2 > min(alone) / 1e9:
        # The program starts its work only once it has read both, which pacing cannot see.
        return cost_of(replace(together, nanoseconds=None), 2, saved)
    return cost
