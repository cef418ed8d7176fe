"""The cases stage: one task's cases, given to the job's solver."""

import time
from array import array
from collections.abc import Iterator

from casemill_core.errors import CoreError
from casemill_core.solver import Solver
from db import cases, jobs
from db.case_rows import TaskResult
from solvers.batch import Batch, Detail, Results
from solvers.errors import BuildError, SolversError, printable
from solvers.limits import Allowance
from worker.events import Claimed
from worker.logs import log, place
from worker.stages import of_kind
from worker.stages.context import JobContext
from worker.stages.results import task_result
from worker.task_sizes import SLOW_SECONDS, budget_seconds

# After this long a task asks whether its job is still to run. That bounds how long a cancel takes.
SLICE_SECONDS = 0.24
# Where the user chose the tasks' size, cases that prove slow go on in tasks of this length.
_REST_SECONDS = 0.04
# The limit itself is judged on measured time. The kill is for a case that never returns.
_KILL_MARGIN_SECONDS = 0.5
_REBUILD_SECONDS = 10


def run(job: JobContext, claimed: Claimed, batch: Batch) -> TaskResult:
    """Solve the first cases of the task, for as long as a task may last."""
    lease = claimed.lease
    runs = list(_open_runs(job, batch)) if lease.sparse else [batch]
    solved: list[tuple[Batch, Results]] = []
    start_up, started = 0.0, time.monotonic()
    try:
        solver = _prepared(job)
        started = time.monotonic()
        solved = list(_solve(job, solver, runs, is_watched=claimed.ignores_cancel))
        start_up = solver.start_up_seconds
    except (SolversError, CoreError) as error:
        solved = [(each, _all_failed(job, len(each), error)) for each in runs]
    seconds = time.monotonic() - started

    found = Results.merged([results for _, results in solved])
    result = task_result(lease, batch, found)
    if lease.sparse:
        numbers = [each.first + index for each, some in solved for index in range(len(some))]
        is_whole = len(numbers) == sum(map(len, runs))
        result = result._replace(
            lines=[batch.lines[number - batch.first] for number in numbers],
            sparse_numbers=numbers,
            reached=lease.last_case if is_whole else numbers[-1],
        )
    _log(claimed, result)
    per_case = max(seconds - start_up, 0) / max(len(found), 1)
    rest_size = lease.size
    if job.info.fixed_tasks and not start_up:
        rest_size = max(1, int(_REST_SECONDS / max(per_case, 1e-9)))
    return result._replace(rest_size=rest_size, case_seconds=per_case, start_up_seconds=start_up)


def _open_runs(job: JobContext, batch: Batch) -> Iterator[Batch]:
    """The stretches of the batch that have no result."""
    ended = cases.ended_numbers(job.database, job.key, batch.first, batch.first + len(batch) - 1)
    start = 0
    for stop in [*(number - batch.first for number in ended), len(batch)]:
        if start < stop:
            yield batch.part(start, stop)
        start = stop + 1


def _prepared(job: JobContext) -> Solver:
    if job.solver is not None:
        return job.solver
    # A broken build is not tried again for every task of its job.
    if job.broken and time.monotonic() < job.broken[0]:
        raise BuildError(job.broken[1])
    try:
        solver = of_kind(job.spec.kind).solver(job)
        solver.prepare()
    except (SolversError, CoreError) as error:
        job.broken = time.monotonic() + _REBUILD_SECONDS, str(error)
        raise
    job.solver = solver
    return solver


def _solve(
    job: JobContext, solver: Solver, runs: list[Batch], *, is_watched: bool
) -> Iterator[tuple[Batch, Results]]:
    """Results for the first cases of the runs, a slice at a time.

    A task that `is_watched` is killed if its job is cancelled, and need not ask.
    """
    start_up = solver.start_up_seconds
    budget = SLICE_SECONDS if job.info.fixed_tasks and not start_up else budget_seconds(start_up)
    now, allowance = time.monotonic(), Allowance(budget)
    deadline, confirmed_until = now + budget, now + SLICE_SECONDS
    for batch in runs:
        while batch:
            # A shared process is not broken off for a question. The worker kills it instead.
            until = deadline if start_up else min(deadline, confirmed_until)
            found = _solve_slice(job, solver, batch, until - now)
            yield batch, found
            batch, now = batch.part(len(found), len(batch)), time.monotonic()
            if not batch and len(runs) == 1:
                return
            is_slow = not start_up and sum(found.nanoseconds[-1:]) >= SLOW_SECONDS * 1e9
            if (start_up and batch) or is_slow or allowance.is_spent_after(*found.answers):
                return
            if now >= confirmed_until:
                if not (is_watched or jobs.unfinished(job.database, [job.info.id])):
                    return
                confirmed_until = now + SLICE_SECONDS


def _solve_slice(job: JobContext, solver: Solver, batch: Batch, budget: float) -> Results:
    limits = job.limits
    if limits.seconds is None or solver.keeps_own_limits:
        return solver.solve_batch(batch, limits, budget)
    last_start = budget if len(batch) > 1 else 0
    job.countdown(last_start + limits.seconds + _KILL_MARGIN_SECONDS)
    found = solver.solve_batch(batch, limits, budget)
    job.countdown(None)
    return found


def _all_failed(job: JobContext, count: int, error: Exception) -> Results:
    solves = job.spec.kind == "solve"
    text = f"the {'solver' if solves else 'judge'} cannot be used: {error}"[:2000]
    text = "\n".join(map(printable, text.split("\n")))
    detail = Detail(text, "runtime-error" if solves else "judge-error")
    return Results([None] * count, array("q", [0]) * count, dict.fromkeys(range(count), detail))


def _log(claimed: Claimed, result: TaskResult) -> None:
    span = result.last_case - claimed.lease.first_case + 1
    log.info("solved in %.6f s", sum(result.nanoseconds) / 1e9, extra=place(claimed, span))
    for index, detail in result.details.items():
        if detail.error is not None:
            where = {"job": claimed.job.id, "case": result.numbers[index]}
            log.warning("failed: %s", detail.error, extra=where)
