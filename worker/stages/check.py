"""The stages of a job that checks a program or an output against expected answers."""

import json
from collections.abc import Sequence
from itertools import compress, count
from operator import ne

from casemill_core.diagnosis.check import Check
from casemill_core.diagnosis.outline import outline_of
from casemill_core.diagnosis.report import CheckRecord, compile_error_report
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import CompileError
from casemill_core.grading.files import NamedFile
from casemill_core.grading.result import Verdict
from casemill_core.solver import Solver
from casemill_core.solving.solvers import program_solver
from db.attachments import Attachment
from db.schema import Stage
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.batch import Results
from solvers.builtin import builtin_names
from worker.stages.context import JobContext
from worker.stages.results import job_error, stage_result_of
from worker.stages.split import store_plan


def solver(job: JobContext) -> Check:
    spec, parts, named = job.spec, job.parts, job.spec.problem
    has_program = spec.solver or (parts and parts.program and not spec.expected)
    return Check(
        format=job.format,
        rules=spec.rules,
        checker=_checker(job),
        reference=_reference(job),
        reference_program=job.reference_program() if has_program else None,
        program=job.catalog.program(spec.program) if spec.program else None,
        output=_attached(job, Attachment.OUTPUT, spec.output),
        expected=_attached(job, Attachment.EXPECTED, spec.expected),
        file=None if parts else _attached(job, Attachment.INPUT, job.summary.name),
        limits=job.limits,
        file_seconds=spec.options.file_time_limit,
        solver_seconds=spec.options.solver_time_limit,
        whole_first=Stage.CASES not in job.summary.stages,
        slots=job.slots,
        countdown=job.countdown,
        one_line_answers=bool(named and not named.digest and named.name in builtin_names()),
        total=job.summary.total,
    )


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    if lease.stage == Stage.BUILD:
        return _build(job)
    if lease.stage == Stage.SPLIT:
        return _split(job, lease)
    return _conclude(job, lease)


def _build(job: JobContext) -> StageResult:
    """A program that does not compile gets a verdict. The judge's side fails the job instead."""
    if job.spec.solver:
        job.reference_program()
    _checker(job)
    try:
        if job.spec.program:
            job.catalog.program(job.spec.program)
    except CompileError as error:
        verdict = Verdict.COMPILE_ERROR
        report = compile_error_report(error, job.summary.total)
        return StageResult(
            error=job_error(verdict, str(error)),
            verdict=verdict,
            report=_encoded(job, report),
            outline=json.dumps(outline_of(report)).encode(),
        )
    if job.parts:
        solver(job).screen(job.summary.total)
    return StageResult()


def _split(job: JobContext, lease: Lease) -> StageResult:
    from casemill_core.diagnosis.plan import plan_check

    spec = job.spec
    plan = plan_check(
        NamedFile(job.summary.name, job.file(Attachment.INPUT)),
        reference=job.reference_program() if spec.solver else None,
        expected=_attached(job, Attachment.EXPECTED, spec.expected),
        solver_seconds=spec.options.solver_time_limit,
        slots=job.slots,
    )
    return store_plan(job, lease, plan, with_tasks=Stage.CASES in job.summary.stages)


def _conclude(job: JobContext, lease: Lease) -> StageResult:
    check, cases = solver(job), job.cases()
    check.prepare()
    stored = None if check.whole_first else job.results()
    before = stored and Results(stored.answers[:], stored.nanoseconds[:], dict(stored.details))
    conclusion = check.conclude(cases, stored)
    final = stage_result_of(lease, cases, conclusion.results)
    return StageResult(
        remarks=conclusion.remarks,
        added=[final] if check.whole_first and len(cases) else [],
        revised=(final, _differences(before, conclusion.results)) if before else None,
        verdict=conclusion.verdict,
        report=_encoded(job, conclusion.report, conclusion.remarks),
        outline=json.dumps(outline_of(conclusion.report)).encode(),
    )


def _differences(before: Results, after: Results) -> list[int]:
    answers = compress(count(), map(ne, before.answers, after.answers))
    times = compress(count(), map(ne, before.nanoseconds, after.nanoseconds))
    detailed = before.details.keys() | after.details.keys()
    details = (index for index in detailed if before.details.get(index) != after.details.get(index))
    return sorted({*answers, *times, *details})


def _encoded(job: JobContext, report: CheckRecord, remarks: Sequence[str] = ()) -> bytes:
    """With the remarks of earlier stages, so that the record alone tells all."""
    notes = list(dict.fromkeys([*job.remarks(), *remarks]))
    record = {**report, "job": job.summary.id, "file": job.summary.name, "notes": notes}
    return json.dumps(record).encode()


def _reference(job: JobContext) -> Solver | None:
    """One that gives each case an answer of its own."""
    if job.spec.solver and (format := job.spec.text_format()):
        return program_solver(job.reference_program(), format, None)
    return (job.parts.isolated_solver or job.parts.solver) if job.parts else None


def _checker(job: JobContext) -> Executable | None:
    if job.spec.checker:
        return job.catalog.program(job.spec.checker)
    return job.parts.checker() if job.parts and job.parts.checker else None


def _attached(job: JobContext, attachment: Attachment, name: str | None) -> NamedFile | None:
    return None if name is None else NamedFile(name, job.file(attachment))
