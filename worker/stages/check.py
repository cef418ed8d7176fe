"""The stages of a job that checks a program or an output: `build`, and `whole` for all the rest."""

from dataclasses import replace

from casemill_core.diagnosis.check import Check
from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.diagnosis.reference import DEFAULT_SECONDS, Reference
from casemill_core.execution.program import CompileError
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.text_format import ONE_CASE
from casemill_core.grading.report import WholeFile, new_report
from casemill_core.grading.result import Verdict
from casemill_core.problems.packs.base import solver_of
from casemill_core.solver import Solver
from db.attachments import Attachment
from db.schema import Stage
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.builtin import builtin_names
from solvers.limits import Limits
from worker.stages.context import JobContext
from worker.stages.reports import with_compile_error, with_report
from worker.stages.results import stage_result_of
from worker.stages.split import store_found


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    if lease.stage == Stage.BUILD:
        return _build(job)
    check = _check(job)
    if job.problem:
        sheet = check.judge(CaseFile(job.format, job.cases()))
        added = stage_result_of(lease, sheet.file.cases, sheet.results) if len(sheet.file) else None
        result = StageResult(remarks=sheet.results.remarks, added=added)
    else:
        sheet = check.judge_inferred(job.file(Attachment.INPUT), job.info.name)
        result = store_found(job, lease, sheet.file, sheet.results)
    report = sheet.report()
    del sheet  # It may hold a million bad cases, as the report does and its JSON will.
    return with_report(job, result, report)


def _build(job: JobContext) -> StageResult:
    """A program that does not compile gets a verdict. The judge's side fails the job instead."""
    if job.spec.solver:
        job.reference_program()
    job.helper("checker")
    try:
        if job.spec.program:
            job.catalog.program(job.spec.program)
    except CompileError as error:
        verdict = Verdict.COMPILE_ERROR
        whole = WholeFile(verdict=verdict, seconds=None, surplus_lines=0, remark=str(error))
        report = new_report(verdict, job.info.total, 0, whole_file=whole)
        return with_compile_error(job, error, report)
    return StageResult()


def _check(job: JobContext) -> Check:
    spec, named = job.spec, job.spec.problem
    return Check(
        rules=spec.rules,
        checker=job.helper("checker"),
        reference=_reference(job),
        program=job.catalog.program(spec.program) if spec.program else None,
        output=job.file(Attachment.OUTPUT) if spec.output else None,
        expected=job.file(Attachment.EXPECTED) if spec.expected else None,
        output_name=spec.output or "",
        expected_name=spec.expected or "",
        one_line_answers=bool(named and not named.digest and named.name in builtin_names()),
        limits=job.limits,
        file_seconds=spec.options.file_time_limit,
        isolate=spec.options.isolate,
        slots=job.slots,
    )


def _reference(job: JobContext) -> Reference | None:
    """With an output to check, the job's own limits are the reference's."""
    spec, problem, pack = job.spec, job.problem, job.pack
    limits, option = Limits() if spec.program else job.limits, "--time-limit"
    if spec.options.solver_time_limit or not limits.seconds:
        limits = replace(limits, seconds=spec.options.solver_time_limit or DEFAULT_SECONDS)
        option = "--solver-time-limit"
    has_program = spec.solver or (pack and pack.has_program and not spec.expected)
    program = job.reference_program() if has_program else None
    if spec.solver and program:
        solver: Solver = ProgramSolver(program, spec.text_format() or ONE_CASE)
    elif problem and problem.can_solve:
        solver = solver_of(problem)
        if not spec.expected:
            solver.prepare()
    else:
        return None
    return Reference(
        solver=solver, program=program, limits=limits, option=option, countdown=job.countdown
    )
