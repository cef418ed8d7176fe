"""How many cases a task should carry: many while much is left, and few towards the job's end.

Long tasks spread the cost of a message and a commit. Short ones at the end keep every slot busy
until the last moment. This is guided self-scheduling.
"""

import math

#: A worker starts no case later than this into a task, whatever its size.
BUDGET_SECONDS = 1.0
#: A case this slow is worth a task of its own, and ends one that it turns up in.
SLOW_SECONDS = 0.25
# Below the budget, so that a task which is a little slower than expected still ends whole.
_LONGEST_SECONDS = 0.75
_SHORTEST_SECONDS = 0.08
# In a long job the last tasks may take this share of it. A fleet on tiny ones would choke.
_TAIL_SHARE = 0.03
# A task takes this share of what would be one slot's part of the rest.
_SHARE = 0.6
_TASKS_PER_SLOT_AT_FIRST = 4
# For a process that many cases share: how many of its start-ups a task lasts, at least and at most.
_LEAST_START_UPS = 3
_MOST_START_UPS = 10


def budget_seconds(start_up: float) -> float:
    return max(BUDGET_SECONDS, _MOST_START_UPS * start_up * BUDGET_SECONDS / _LONGEST_SECONDS)


def cases_per_task(
    left: float, slots: float, case_seconds: float | None, start_up: float, total: int = 0
) -> int:
    """`left` of `total` cases are waiting for `slots`. `case_seconds` is None until measured."""
    if case_seconds is None:
        tasks = slots * (1 if start_up else _TASKS_PER_SLOT_AT_FIRST)
        return math.ceil(min(left / tasks, 2**30))
    if case_seconds >= SLOW_SECONDS and not start_up:
        return 1
    case_seconds = max(case_seconds, 1e-9)
    tail = min(_TAIL_SHARE * total * case_seconds / slots, SLOW_SECONDS)
    shortest = max(_SHORTEST_SECONDS, _LEAST_START_UPS * start_up, tail)
    longest = max(_LONGEST_SECONDS, _MOST_START_UPS * start_up)
    seconds = min(max(_SHARE * left * case_seconds / slots, shortest), longest)
    return max(1, round(seconds / case_seconds))
