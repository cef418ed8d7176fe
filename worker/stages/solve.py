"""The stages of a job that solves a file."""

from db.attachments import Attachment
from db.schema import Stage
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.batch import Batch, Results
from solvers.solver import Solver
from worker import output
from worker.stages.context import JobContext
from worker.stages.results import job_error

_AUDITED_AT_EACH_END = 8


def solver(job: JobContext) -> Solver:
    parts, spec = job.parts, job.spec
    if parts:
        chosen = (parts.isolated_solver if spec.isolate else None) or parts.solver
        assert chosen
        return chosen
    from solvers.solving.solvers import program_solver

    format = spec.text_format()
    assert format
    return program_solver(job.reference_program(), format, spec.cost)


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    if lease.stage == Stage.BUILD:
        solver(job).prepare()
        return StageResult()
    if lease.stage == Stage.SPLIT:
        return _split(job, lease)
    remarks = _audit(job)
    if job.spec.verify and (difference := _verify(job)):
        return StageResult(remarks=remarks, error=job_error("outputs-differ", difference))
    return StageResult(remarks=remarks)


def _split(job: JobContext, lease: Lease) -> StageResult:
    from solvers.solving.plan import plan_file
    from worker.stages.split import store_plan

    plan = plan_file(
        job.reference_program(),
        job.file(Attachment.INPUT),
        job.terms.name,
        job.limits,
        isolate=job.spec.isolate,
        slots=job.slots,
    )
    return store_plan(job, lease, plan, with_tasks=True)


def _audit(job: JobContext) -> list[str]:
    if job.parts is None or job.parts.audit is None:
        return []
    total, some = job.terms.total, _AUDITED_AT_EACH_END
    cases, results = [], Results()
    for first, last in (1, min(some, total)), (max(some, total - some) + 1, total):
        batch, found = job.cases(first, last), job.results(first, last)
        for index, answer in enumerate(found.answers):
            if answer is not None:
                cases.append((batch.lines[index], batch.case(index)))
                results.add(answer, found.nanoseconds[index], found.details.get(index))
    return job.parts.audit(Batch.of(1, cases, job.preamble), results, total) if cases else []


def _verify(job: JobContext) -> str | None:
    """How the plain run's output differs from the job's. A job with failed cases has none."""
    from solvers.solving.plan import verify

    if job.has_failed_cases():
        return None
    joined = output.output(job.database, job.key, job.terms.total, job.format, partial=False)
    return verify(job.reference_program(), job.whole_input(), job.limits, joined, job.terms.total)
