"""Storing what a split stage planned: the format, the cases, and results that it already has."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace

from casemill_core.solving.plan import Plan
from casemill_core.solving.timings import is_slow
from db import stage_results
from db.errors import JobGoneError
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.batch import Batch
from worker.batches import regrouped, split
from worker.stages.context import JobContext
from worker.stages.results import stage_result_of
from worker.submission import in_commits, stored_pieces

#: The numbers of a first and a last case.
_Span = tuple[int, int]


def store_plan(job: JobContext, lease: Lease, plan: Plan, *, with_tasks: bool) -> StageResult:
    """Without tasks, the next stage gives all cases their results."""
    known = sorted(plan.known, key=lambda each: each[0]) if with_tasks else []
    solved = [(first, first + len(results) - 1) for first, results in known]
    left = plan.total - sum(len(results) for _, results in known) if with_tasks else 0
    # Slow cases travel alone. The solver still gets their cost, since later ones may be quick.
    shared = None if plan.cost is None or is_slow(plan.cost) else plan.cost
    grouped = shared is not None or not left
    stored = split(
        regrouped(plan.batches, shared=grouped), job.spec.options.cases_per_task, grouped=grouped
    )
    lines, spans = array("q"), []

    def batches() -> Iterator[Batch]:
        for batch in stored:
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
    return StageResult(
        remarks=[*plan.remarks, *(remark for _, results in known for remark in results.remarks)],
        spec=replace(job.spec, format=plan.format.to_data(), cost=plan.cost).to_data(),
        total=len(lines),
        ranges=ranges,
        added=added,
        case_seconds=plan.cost and plan.cost.per_case,
        start_up_seconds=shared and shared.start_up,
    )


def _without(span: _Span, holes: Sequence[_Span]) -> Iterator[_Span]:
    first, last = span
    for start, stop in holes:
        if start <= last and stop >= first:
            if start > first:
                yield first, start - 1
            first = stop + 1
    if first <= last:
        yield first, last
