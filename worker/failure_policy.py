"""When a case fails from outside its solver, and when it gets another try.

A case is blamed only for what happened while it ran alone. A group is split instead.
"""

import math

from db import results, tasks
from db.case_rows import TaskResult
from db.database import Database
from db.results import Stored
from solvers.batch import Detail
from solvers.limits import Limits
from worker.events import Claimed
from worker.logs import log, place

# A crash may be someone else's doing: an operator, or a neighbour that ate the memory.
MOST_STRIKES = 3
# High, so that outages fail nothing. It ends a case that takes its whole machine down.
MOST_EXPIRIES = 25
_EXPIRIES_OF_A_GROUP = 3
_PIECES = 64


def after_crash(database: Database, claimed: Claimed, cause: str, seconds: float) -> Stored:
    lease = claimed.lease
    if lease.size == 1 and lease.strikes + 1 < MOST_STRIKES:
        log.warning("its process %s; trying again", cause, extra=place(claimed))
        tasks.hand_back(database, lease, strike=True)
        return Stored()
    error = f"crashed its process {MOST_STRIKES} times: it {cause}"
    return _blame(database, claimed, Detail(error, "runtime-error"), seconds)


def after_overrun(database: Database, claimed: Claimed, seconds: float) -> Stored:
    return _blame(database, claimed, Limits(claimed.job.time_limit).out_of_time(), seconds)


def keeps_losing_workers(lease: tasks.Lease) -> bool:
    return lease.expiries >= (MOST_EXPIRIES if lease.size == 1 else _EXPIRIES_OF_A_GROUP)


def after_lost_workers(database: Database, claimed: Claimed) -> Stored:
    error = f"{MOST_EXPIRIES} workers in a row went silent while they held this case"
    return _blame(database, claimed, Detail(error, "runtime-error"), 0)


def _blame(database: Database, claimed: Claimed, detail: Detail, seconds: float) -> Stored:
    lease = claimed.lease
    if lease.size > 1:
        log.warning("splitting the task to find the case at fault", extra=place(claimed))
        tasks.split(database, lease, math.ceil(lease.size / _PIECES))
        return Stored()
    log.warning("failed: %s", detail.error, extra=place(claimed))
    outcome = TaskResult(lease, [claimed.first_line], [round(seconds * 1e9)], [None], {0: detail})
    return results.store(database, [outcome])
