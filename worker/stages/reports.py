"""Ending a check or a judging with its report."""

import json
from dataclasses import replace

from casemill_core.execution.program import CompileError
from casemill_core.grading.report import Report
from casemill_core.grading.result import Verdict
from db.stage_results import StageResult
from worker.stages.context import JobContext
from worker.stages.results import job_error


def with_report(job: JobContext, result: StageResult, report: Report) -> StageResult:
    """Adds what the job knows to the report, and an outline that is small enough for a page."""
    spec, name = job.spec, job.info.name
    report["job"] = job.info.id
    report["time_limit"], report["memory_limit"] = job.limits.seconds, job.limits.memory_mb
    outline: object
    if spec.kind == "check":
        from casemill_core.diagnosis.outline import outline_of

        report["file"] = name
        report["program"] = spec.program.name if spec.program else spec.output or ""
        outline = outline_of(report)
    else:
        report["program"] = name
        outline = {**report, "tests": []}
    whole, short = (json.dumps(each).encode() for each in (report, outline))
    return replace(result, verdict=report["verdict"], report=whole, outline=short)


def with_compile_error(job: JobContext, error: CompileError, report: Report) -> StageResult:
    report["error"] = error.messages
    return with_report(job, StageResult(error=job_error(Verdict.COMPILE_ERROR, str(error))), report)
