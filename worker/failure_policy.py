"""When a case or a stage fails from outside its own code, and when it gets another try.

A case is blamed only for what happened while it ran alone. A group is split instead.
"""

import math

from db import cases, results, stage_results, tasks
from db.case_rows import TaskResult
from db.database import Database
from db.results import Stored
from db.schema import Stage
from db.stage_results import StageResult
from solvers.batch import Detail
from solvers.limits import Limits
from worker.events import Claimed
from worker.logs import log, place
from worker.stages.results import job_error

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
    if claimed.job.kind == "solve":
        detail = Limits(claimed.job.time_limit).out_of_time()
    else:
        error = f"the reference solver was stopped after {seconds:.1f} s; see --solver-time-limit"
        detail = Detail(error)
    return _blame(database, claimed, detail, seconds)


def keeps_losing_workers(lease: tasks.Lease) -> bool:
    return lease.expiries >= (MOST_EXPIRIES if lease.size == 1 else _EXPIRIES_OF_A_GROUP)


def after_lost_workers(database: Database, claimed: Claimed) -> Stored:
    what = "case" if claimed.lease.stage == Stage.CASES else "stage"
    error = f"{MOST_EXPIRIES} workers in a row went silent while they held this {what}"
    return _blame(database, claimed, Detail(error, "runtime-error"), 0)


def _blame(database: Database, claimed: Claimed, detail: Detail, seconds: float) -> Stored:
    lease = claimed.lease
    if lease.size > 1:
        log.warning("splitting the task to find the case at fault", extra=place(claimed))
        tasks.split(database, lease, math.ceil(lease.size / _PIECES))
        return Stored()
    log.warning("failed: %s", detail.error, extra=place(claimed))
    if lease.stage != Stage.CASES:
        error = job_error("internal-error", f"the {lease.stage} stage failed: {detail.error}")
        return stage_results.store(database, lease, StageResult(error=error))
    if claimed.job.kind != "solve":
        # A program under test has a process of its own, so what befalls this one is not its fault.
        detail = Detail(detail.error, "judge-error")
    if lease.sparse and cases.ended_numbers(database, lease.job, lease.first_case, lease.last_case):
        # It carried no case at all, so there is none to blame.
        return results.store(database, [TaskResult(lease, [], [], [], {}, reached=lease.last_case)])
    result = TaskResult(lease, [claimed.first_line], [round(seconds * 1e9)], [None], {0: detail})
    return results.store(database, [result])
