"""The stages of a job that solves a file. A source file's plain run is its one stage, `whole`."""

from dataclasses import replace

from casemill_core.problems.packs.base import solver_of
from casemill_core.solver import Solver
from db.attachments import Attachment
from db.schema import Stage
from db.stage_results import StageResult
from db.tasks import Lease
from worker import output
from worker.stages.context import JobContext
from worker.stages.results import job_error

_AUDITED_CASES = 32


def solver(job: JobContext) -> Solver:
    if job.problem:
        return solver_of(job.problem, job.spec.options.isolate)
    from casemill_core.diagnosis.program_solver import ProgramSolver

    format = job.spec.text_format()
    assert format
    return ProgramSolver(job.reference_program(), format, share=job.shares_process)


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    if lease.stage == Stage.BUILD:
        solver(job).prepare()
        return StageResult()
    if lease.stage == Stage.SPLIT or Stage.CASES not in job.info.stages:
        return _find_cases(job, lease)
    remarks = _audit(job)
    if job.spec.options.verify and (difference := _verify(job)):
        return StageResult(remarks=remarks, error=job_error("outputs-differ", difference))
    return StageResult(remarks=remarks)


def _find_cases(job: JobContext, lease: Lease) -> StageResult:
    """By the plain run, unless the user has asked for a split and the file allows one."""
    from casemill_core.diagnosis.plain_run import advice, plain_run
    from casemill_core.diagnosis.splitting import try_split
    from casemill_core.formats.finding import Finder
    from worker.stages.split import store_found

    program, finder = job.reference_program(), Finder(job.file(Attachment.INPUT), job.info.name)
    split = try_split(program, finder, job.limits, job.slots) if job.spec.options.splits else None
    if split:
        file, results = split
        results.remarks[:0] = finder.remarks(file)
        return store_found(job, lease, file, results)
    file, results, filed = plain_run(program, finder, job.limits, job.slots)
    notes = advice(results)
    if job.spec.options.splits:
        notes = [f"note: the file was not split, because {finder.doubts[-1]}"] * (len(file) > 1)
    results.remarks = [*finder.remarks(file), *results.remarks, *notes]
    return replace(store_found(job, lease, file, results, filed), stages=lease.stage)


def _audit(job: JobContext) -> list[str]:
    if not (job.pack and job.pack.has_program):
        return []
    last = min(_AUDITED_CASES, job.info.total)
    return job.pack.audit(job.cases(last), job.results(last), job.info.total)


def _verify(job: JobContext) -> str | None:
    """How the plain run's output differs from the job's. A job with failed cases has none."""
    from casemill_core.diagnosis.plain_run import verify

    if job.has_failed_cases():
        return None
    total, seconds = job.info.total, job.limits.seconds
    joined = output.output(job.database, job.key, total, job.format, partial=False)
    return verify(job.reference_program(), job.whole_input(), seconds and seconds * total, joined)
