"""Storing what a split stage planned: the format, the cases, and results that it already has."""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace

from db import stage_results
from db.errors import JobGoneError
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.batch import Batch
from solvers.solver import Cost
from solvers.solving.plan import Plan
from solvers.solving.timings import is_slow
from worker.batches import split
from worker.stages.cases import shared_task_seconds
from worker.stages.context import JobContext
from worker.stages.results import stage_result_of
from worker.submission import in_commits, stored_pieces

# Cases that get no tasks are stored in few, large batches.
_CASES_PER_BATCH = 10_000
# A task is planned to fill this much of its time, since the cost is only an estimate.
_TASK_FILL = 0.85
_LEAST_TASK_SECONDS = 0.1
_LEAST_START_UPS = 4

#: The numbers of a first and a last case.
_Span = tuple[int, int]


def store_plan(job: JobContext, lease: Lease, plan: Plan, *, with_tasks: bool) -> StageResult:
    """Without tasks, the next stage gives all cases their results."""
    known = sorted(plan.known, key=lambda each: each[0]) if with_tasks else []
    solved = [(first, first + len(results) - 1) for first, results in known]
    left = plan.total - sum(len(results) for _, results in known) if with_tasks else 0
    size = _cases_per_task(job, plan, left) if left else _CASES_PER_BATCH
    lines, spans = array("q"), []

    def batches() -> Iterator[Batch]:
        for batch in split(plan.batches, size):
            lines.extend(batch.lines)
            spans.append((batch.first, batch.first + len(batch) - 1))
            yield batch

    for number, (pieces, _) in enumerate(in_commits(stored_pieces(batches()))):
        if not stage_results.add_inputs(job.database, lease, pieces, first=number == 0):
            raise JobGoneError
    added = [
        stage_result_of(lease, Batch(first, b"", array("q"), lines[first - 1 : last]), results)
        for (first, last), (_, results) in zip(solved, known, strict=True)
    ]
    ranges = [part for span in spans for part in _without(span, solved)] if left else []
    if plan.cost and not job.spec.cases_per_task:
        ranges = list(_tapered(ranges, plan.cost, job.slots))
    return StageResult(
        remarks=[*plan.remarks, *(remark for _, results in known for remark in results.remarks)],
        spec=replace(job.spec, format=plan.format.to_data(), cost=plan.cost).to_data(),
        total=len(lines),
        ranges=ranges,
        added=added,
    )


def _cases_per_task(job: JobContext, plan: Plan, left: int) -> int | None:
    if job.spec.cases_per_task or plan.cost is None:
        return job.spec.cases_per_task
    if is_slow(plan.cost):
        return 1
    by_cost = _cases_within(_TASK_FILL * shared_task_seconds(plan.cost.start_up), plan.cost)
    return min(by_cost, math.ceil(left / job.slots))


def _tapered(ranges: Sequence[_Span], cost: Cost, slots: int) -> Iterator[_Span]:
    """The last tasks get smaller, so that all slots end at about the same time."""
    least = _cases_within(max(_LEAST_TASK_SECONDS, _LEAST_START_UPS * cost.start_up), cost)
    left = sum(last + 1 - first for first, last in ranges)
    for first, last in ranges:
        while first <= last:
            size = min(max(least, left // (2 * slots)), last + 1 - first)
            if last + 1 - first - size < least:
                size = last + 1 - first
            yield first, first + size - 1
            first, left = first + size, left - size


def _cases_within(seconds: float, cost: Cost) -> int:
    return max(1, int(seconds / max(cost.per_case, 1e-9)))


def _without(span: _Span, holes: Sequence[_Span]) -> Iterator[_Span]:
    first, last = span
    for start, stop in holes:
        if start <= last and stop >= first:
            if start > first:
                yield first, start - 1
            first = stop + 1
    if first <= last:
        yield first, last
