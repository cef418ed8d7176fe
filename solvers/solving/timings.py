"""The times of cases that shared a process, and what they say of the program's cost."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import replace

from solvers.batch import Detail, Results, Timing
from solvers.execution.program import PacedRun
from solvers.limits import Limits
from solvers.solver import Cost

#: No process starts in less, once the launcher's own work is counted.
LEAST_START_UP = 0.002
#: A case is not told from noise below this many nanoseconds.
_NOISE = 10_000_000


def last_case_stands_out(paced: PacedRun) -> bool:
    """True if the last case took most of the time.

    It is slow, or else the program reads every case before it solves one. Its time alone tells.
    """
    times = paced.nanoseconds
    return times is not None and times[-1] > _NOISE and times[-1] * 3 > sum(times) * 2


def times_are_each_cases(paced: PacedRun, last_alone: int | None) -> bool:
    """`last_alone` is the last case's nanoseconds in a process of its own, if they are known."""
    if paced.nanoseconds is None:
        return False
    if not last_case_stands_out(paced):
        return True
    own = None if last_alone is None else last_alone - paced.start_up_nanoseconds
    return own is not None and own * 3 > paced.nanoseconds[-1] * 2


def shared_results(
    paced: PacedRun, answers: Sequence[str], limits: Limits, last_alone: int | None
) -> Results | None:
    """None if some case is not yet known to be within the time limit."""
    run = paced.run
    if paced.nanoseconds is not None and times_are_each_cases(paced, last_alone):
        results = Results(list(answers), paced.nanoseconds, timing=Timing.PACED)
        results.cpu_nanoseconds = paced.cpu_nanoseconds or array("q")
    else:
        bound = array("q", [run.nanoseconds]) * len(answers)
        results = Results(list(answers), bound, timing=Timing.AT_MOST)
    if limits.seconds is not None and max(results.nanoseconds) > limits.seconds * 1e9:
        return None
    if run.detail.stderr:
        results.details[len(answers) - 1] = Detail(stderr=run.detail.stderr)
    return results


def cost_of(paced: PacedRun, count: int, start_up: float) -> Cost:
    """The cost that a run of `count` cases shows. `start_up` serves where it was not paced.

    The first case is left out, since it pays for whatever the program sets up on first use.
    """
    seconds = paced.run.nanoseconds / 1e9
    if paced.nanoseconds is None or count < 2:
        start_up = min(start_up, seconds)
        return Cost(max(start_up, LEAST_START_UP), (seconds - start_up) / count)
    each = sum(paced.nanoseconds[1:]) / 1e9 / (count - 1)
    return Cost(max(seconds - each * count, paced.start_up_nanoseconds / 1e9, LEAST_START_UP), each)


def merged(parts: Sequence[Results]) -> Results:
    """The results of neighbouring groups of cases as one."""
    if len(parts) == 1:
        return parts[0]
    whole = Results(timing=max(parts, key=len).timing)
    for part in parts:
        start = len(whole)
        whole.answers += part.answers
        whole.nanoseconds += part.nanoseconds
        whole.cpu_nanoseconds += part.cpu_nanoseconds or array("q", [-1]) * len(part)
        whole.remarks += part.remarks
        whole.details.update((start + index, detail) for index, detail in part.details.items())
        if part.timing is not whole.timing:
            for index in range(start, len(whole)):
                detail = whole.details.get(index, Detail())
                whole.details[index] = replace(detail, timing=part.timing)
    return whole
