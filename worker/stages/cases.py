"""The cases stage: one task's cases, given to the job's solver."""

import time
from array import array

from db.case_rows import TaskResult
from solvers.batch import Batch, Detail, Results
from solvers.errors import BuildError, SolversError, printable
from solvers.solver import Solver
from worker.events import Claimed
from worker.logs import log, place
from worker.stages import of_kind
from worker.stages.context import JobContext
from worker.stages.results import task_result

# No case starts later than this into a task. That bounds how long a cancel takes, and lets
# cases that prove slow travel alone.
SLICE_SECONDS = 0.25
_TASK_SECONDS = 0.04
# A shared process should spend at most about a tenth of its task starting up.
_START_UPS_PER_TASK = 10
_SHARED_TASK_SECONDS = 1.0
# The limit itself is judged on measured time. The kill is for a case that never returns.
_KILL_MARGIN_SECONDS = 0.5
_REBUILD_SECONDS = 10

# When each broken build may be tried again, and its error, by the digests of its code.
_broken: dict[tuple[str, ...], tuple[float, str]] = {}


def shared_task_seconds(start_up: float) -> float:
    return max(_SHARED_TASK_SECONDS, _START_UPS_PER_TASK * start_up)


def run(job: JobContext, claimed: Claimed, batch: Batch) -> TaskResult:
    rest_seconds = _TASK_SECONDS
    try:
        solver = _prepared(job)
        found = _solve(job, solver, batch)
    except SolversError as error:
        found = _all_failed(job, len(batch), error)
    else:
        if solver.start_up_seconds:
            rest_seconds = shared_task_seconds(solver.start_up_seconds) / 2
    result = task_result(claimed.lease, batch, found)
    seconds = sum(found.nanoseconds) / 1e9
    log.info("solved in %.6f s", seconds, extra=place(claimed, len(found)))
    for index, detail in found.details.items():
        if detail.error is not None:
            where = {"job": claimed.job.id, "case": batch.first + index}
            log.warning("failed: %s", detail.error, extra=where)
    # Cases are left only when the slice is used up.
    rest_size = max(1, int(len(found) * rest_seconds / max(seconds, SLICE_SECONDS)))
    return result._replace(rest_size=rest_size)


def _prepared(job: JobContext) -> Solver:
    if job.solver is not None:
        return job.solver
    # A broken build is not tried again for every task of its job.
    code = tuple(ref.digest for ref in job.spec.code)
    if code in _broken and time.monotonic() < _broken[code][0]:
        raise BuildError(_broken[code][1])
    try:
        solver = of_kind(job.spec.kind).solver(job)
        solver.prepare()
    except SolversError as error:
        _broken[code] = time.monotonic() + _REBUILD_SECONDS, str(error)
        raise
    job.solver = solver
    return solver


def _solve(job: JobContext, solver: Solver, batch: Batch) -> Results:
    limits, start_up = job.limits, solver.start_up_seconds
    budget = shared_task_seconds(start_up) if start_up else SLICE_SECONDS
    if limits.seconds is None or solver.keeps_own_limits:
        return solver.solve_batch(batch, limits, budget)
    last_start = budget if len(batch) > 1 else 0
    job.countdown(last_start + limits.seconds + _KILL_MARGIN_SECONDS)
    found = solver.solve_batch(batch, limits, budget)
    job.countdown(None)
    return found


def _all_failed(job: JobContext, cases: int, error: SolversError) -> Results:
    solves = job.spec.kind == "solve"
    text = f"the {'solver' if solves else 'judge'} cannot be used: {error}"[:2000]
    text = "\n".join(map(printable, text.split("\n")))
    detail = Detail(text, "runtime-error" if solves else "judge-error")
    return Results([None] * cases, array("q", [0]) * cases, dict.fromkeys(range(cases), detail))
