"""The stages of a job that solves a file."""

from dataclasses import replace

from casemill_core.formats.style import Style
from casemill_core.solver import Solver
from db import cases
from db.attachments import Attachment
from db.schema import Stage
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.batch import Batch, Results
from worker import output
from worker.stages.context import JobContext
from worker.stages.results import job_error, stage_result_of

_AUDITED_AT_EACH_END = 8
_FAILURES_EXAMINED = 1000


def solver(job: JobContext) -> Solver:
    parts, spec = job.parts, job.spec
    if parts:
        chosen = (parts.isolated_solver if spec.options.isolate else None) or parts.solver
        assert chosen
        return chosen
    from casemill_core.solving.solvers import program_solver

    format = spec.text_format()
    assert format
    return program_solver(job.reference_program(), format, spec.cost)


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    if lease.stage == Stage.BUILD:
        solver(job).prepare()
        return StageResult()
    if lease.stage == Stage.SPLIT:
        return _split(job, lease)
    if job.parts is None and (whole := _run_whole_after_all(job, lease)):
        return whole
    remarks = _audit(job)
    if job.spec.options.verify and (difference := _verify(job)):
        return StageResult(remarks=remarks, error=job_error("outputs-differ", difference))
    return StageResult(remarks=remarks)


def _split(job: JobContext, lease: Lease) -> StageResult:
    from casemill_core.solving.head_start import Brief
    from worker.stages.split import store_plan

    assert job.spec.solver
    brief = Brief(
        job.spec.solver.digest, job.summary.name, job.limits, job.spec.options.isolate, job.slots
    )
    file, early = job.file(Attachment.INPUT), job.catalog.head_start
    plan = (early and early.plan_for(brief, file)) or brief.plan(job.reference_program(), file)
    result = store_plan(job, lease, plan, with_tasks=True)
    if plan.has_solved_all and not job.spec.options.verify:
        # No case failed and none is left to, so the whole-file stage would find nothing to do.
        return replace(result, stages=f"{Stage.SPLIT} {Stage.CASES}")
    return result


def _run_whole_after_all(job: JobContext, lease: Lease) -> StageResult | None:
    """Replace every result by the plain run's, if a failed case speaks against the split."""
    if job.summary.total < 2 or (doubt := _doubt(job)) is None:
        return None
    from casemill_core.solving import remarks
    from casemill_core.solving.fallback import plain_results
    from casemill_core.solving.verification import plain_run

    total, format = job.summary.total, job.spec.text_format()
    assert format
    run = plain_run(job.reference_program(), job.whole_input(), job.limits, total)
    if run.detail.error:
        message = f"{doubt}; on the whole file the solver {run.failure()}"
        return StageResult(error=job_error("outputs-differ", message))
    return StageResult(
        remarks=[remarks.run_whole_after_all(job.summary.name, doubt)],
        spec=replace(job.spec, format=replace(format, style=Style()).to_data()).to_data(),
        revised=(stage_result_of(lease, job.cases(), plain_results(run, total)), range(total)),
    )


def _doubt(job: JobContext) -> str | None:
    """What speaks against the split: mostly a case that failed only because of it."""
    from casemill_core.solving.remarks import CANNOT_SPLIT, DEPENDS, SOME_CASE_DEPENDS

    failed = cases.in_order(job.database, job.key, "failed", 0, _FAILURES_EXAMINED)
    for case in failed:
        if case.error and case.error.endswith(CANNOT_SPLIT):
            return f"case {case.number:,} {case.error.removesuffix(CANNOT_SPLIT)}"
    if SOME_CASE_DEPENDS in job.remarks():
        return f"a case {DEPENDS.removesuffix(CANNOT_SPLIT)}"
    if not failed:
        return None
    from casemill_core.solving.fallback import needs_earlier_case

    first, format = failed[0], job.spec.text_format()
    shared = not job.spec.options.isolate
    if first.verdict == "runtime-error" and first.number > 1 and format and shared:
        pair = job.cases(first.number - 1, first.number)
        if needs_earlier_case(job.reference_program(), format, pair, job.limits):
            return f"case {first.number:,} fails alone, but not among others"
    return None


def _audit(job: JobContext) -> list[str]:
    if job.parts is None or job.parts.audit is None:
        return []
    total, some = job.summary.total, _AUDITED_AT_EACH_END
    sample, results = [], Results()
    head = min(some, total)
    for first, last in (1, head), (max(head, total - some) + 1, total):
        batch, found = job.cases(first, last), job.results(first, last)
        for index, answer in enumerate(found.answers):
            if answer is not None:
                sample.append((batch.lines[index], batch.case(index)))
                results.add(answer, found.nanoseconds[index], found.details.get(index))
    return job.parts.audit(Batch.of(1, sample, job.preamble), results, total) if sample else []


def _verify(job: JobContext) -> str | None:
    """How the plain run's output differs from the job's. A job with failed cases has none."""
    from casemill_core.solving.verification import verify

    if job.has_failed_cases():
        return None
    joined = output.output(job.database, job.key, job.summary.total, job.format, partial=False)
    return verify(job.reference_program(), job.whole_input(), job.limits, joined, job.summary.total)
