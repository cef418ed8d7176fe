"""The stages of a job that runs one program on a suite of tests."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.execution.program import CompileError
from casemill_core.grading.checkers import Checker, make_checker
from casemill_core.grading.result import Verdict
from casemill_core.grading.standard import StandardGrader
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.default_validator import DefaultValidator
from casemill_core.problems.report import JudgeRecord, not_compiled, record_of, settled
from casemill_core.problems.runner import SuiteRunner
from db import cases
from db.schema import Stage
from db.stage_results import StageResult
from db.tasks import Lease
from worker.stages.context import JobContext
from worker.stages.results import job_error, stage_result_of

_WITHOUT_A_CASE = (Verdict.MISSING, Verdict.JUDGE_ERROR, Verdict.SKIPPED)


def solver(job: JobContext) -> SuiteRunner:
    def failed_before(number: int) -> bool:
        first = cases.in_order(job.database, job.key, "failed", 0, 1)
        return bool(first) and first[0].number < number

    grader = StandardGrader(
        checkers=_checkers(job), limits=job.limits, output_mb=job.spec.options.output_limit
    )
    return SuiteRunner(
        program=_program(job),
        folder=_tests(job),
        grader=grader,
        failed_before=failed_before if job.spec.options.stop_early else None,
    )


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    return _build(job) if lease.stage == Stage.BUILD else _conclude(job, lease)


def _build(job: JobContext) -> StageResult:
    """A program that does not compile gets a verdict. A checker that does not fails the job."""
    _checkers(job)
    try:
        _program(job)
    except CompileError as error:
        entries = list(map(Entry.from_bytes, job.cases()))
        results = not_compiled(len(entries))
        record = record_of(job.summary.id, job.summary.name, job.limits, entries, results)
        record["error"] = error.messages
        return StageResult(
            error=job_error(Verdict.COMPILE_ERROR, str(error)),
            verdict=Verdict.COMPILE_ERROR,
            report=json.dumps(record).encode(),
            outline=_outline(record),
        )
    return StageResult()


def _conclude(job: JobContext, lease: Lease) -> StageResult:
    batch, stored = job.cases(), job.results()
    entries = list(map(Entry.from_bytes, batch))
    final = settled(stored, stop_early=job.spec.options.stop_early)
    changed = [i for i, detail in final.details.items() if detail is not stored.details.get(i)]
    record = record_of(job.summary.id, job.summary.name, job.limits, entries, final)
    _look_at_failure(job, record, entries)
    return StageResult(
        revised=(stage_result_of(lease, batch, final), changed) if changed else None,
        verdict=record["verdict"],
        report=json.dumps(record).encode(),
        outline=_outline(record),
    )


def _outline(record: JudgeRecord) -> bytes:
    """A page reads the tests from the job's cases, some at a time."""
    return json.dumps({**record, "tests": []}).encode()


def _look_at_failure(job: JobContext, record: JudgeRecord, entries: Sequence[Entry]) -> None:
    """Note in the record whether the first failed test holds many cases."""
    failure = record["first_failure"]
    if failure is None or record["verdict"] in _WITHOUT_A_CASE:
        return
    from casemill_core.problems.testsets.inspection import holds_many_cases

    entry, folder = entries[failure["test"] - 1], _tests(job)
    file, answer = folder / entry.file, folder / entry.answer if entry.answer else None
    failure["holds_many_cases"] = holds_many_cases(file, answer, job.spec.text_format())


def _program(job: JobContext) -> Executable:
    assert job.spec.program
    return job.catalog.program(job.spec.program)


def _tests(job: JobContext) -> Path:
    assert job.spec.tests
    return job.bundle(job.spec.tests)


def _checkers(job: JobContext) -> Callable[[tuple[str, ...]], Sequence[Checker]]:
    """Builds them, and gives those for a test's flags. --checker wins over the problem's own."""
    spec, rules = job.spec, job.spec.rules
    if spec.checker:
        given = [make_checker(rules, job.catalog.program(spec.checker))]
        return lambda flags: given
    if spec.validators:
        programs = list(map(job.catalog.program, spec.validators))
        kattis = rules.overridden(checker_style="kattis")
        return cache(lambda flags: [make_checker(kattis, each, flags) for each in programs])
    if spec.package:
        return cache(lambda flags: [DefaultValidator.from_flags(flags).overridden(rules)])
    if job.parts and job.parts.checker:
        from casemill_core.problems.pack_checker import PackChecker

        own = [PackChecker(job.format, rules, job.parts.checker())]
        return lambda flags: own
    return lambda flags: [make_checker(rules)]
