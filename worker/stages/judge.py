"""The stages of a job that runs one program on a suite of tests."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.execution.program import CompileError
from casemill_core.grading.checkers import Checker, Checkers, make_checker
from casemill_core.grading.grader import Grader
from casemill_core.grading.report import Report
from casemill_core.grading.result import Verdict
from casemill_core.grading.scores import ROOT, ScoreError, Scoring
from casemill_core.problems.entries import Entry
from casemill_core.problems.graders import make_grader, package_checkers
from casemill_core.problems.kattis.custom_grader import grade_with
from casemill_core.problems.package import Procedure
from casemill_core.problems.report import add_scores, not_run, report_on, settled
from casemill_core.problems.runner import SuiteRunner
from db import cases
from db.schema import Stage
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.errors import ProblemError
from solvers.limits import Limits
from worker.stages.context import JobContext
from worker.stages.reports import with_compile_error, with_report
from worker.stages.results import stage_result_of

_WITHOUT_A_CASE = (Verdict.MISSING, Verdict.JUDGE_ERROR, Verdict.SKIPPED)


def solver(job: JobContext) -> SuiteRunner:
    def failed_before(number: int) -> bool:
        first = cases.in_order(job.database, job.key, "failed", 0, 1)
        return bool(first) and first[0].number < number

    return SuiteRunner(
        program=_program(job),
        folder=_tests(job),
        grader=_grader(job),
        limits=job.limits,
        time_margin=job.spec.options.time_margin or 1,
        scoring=_scoring(job),
        failed_before=failed_before if job.spec.options.stop_early else None,
    )


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    return _build(job) if lease.stage == Stage.BUILD else _conclude(job, lease)


def _build(job: JobContext) -> StageResult:
    """A program that does not compile gets a verdict. A checker that does not fails the job."""
    _grader(job)
    try:
        _program(job)
    except CompileError as error:
        entries = list(map(Entry.from_bytes, job.cases()))
        results = not_run(len(entries))
        record = report_on(entries, results)
        if scoring := _scoring(job):
            record["score"] = None if scoring.lower_is_better else 0
            record["max_score"] = scoring.groups[ROOT].max_score
        return with_compile_error(job, error, record)
    return StageResult()


def _conclude(job: JobContext, lease: Lease) -> StageResult:
    batch, stored = job.cases(), job.results()
    entries = list(map(Entry.from_bytes, batch))
    final = settled(stored, stop_early=job.spec.options.stop_early)
    changed = [i for i, detail in final.details.items() if detail is not stored.details.get(i)]
    record = report_on(entries, final)
    _look_at_failure(job, record, entries)
    own = job.spec.group_grader
    custom = partial(grade_with, job.catalog.program(own)) if own else None
    try:
        add_scores(record, entries, _scoring(job), custom)
    except ScoreError as error:
        record["verdict"] = Verdict.JUDGE_ERROR
        record["notes"].append(f"{job.info.name} has no score: {error}")
    revised = (stage_result_of(lease, batch, final), changed) if changed else None
    return with_report(job, StageResult(remarks=record["notes"], revised=revised), record)


def _look_at_failure(job: JobContext, record: Report, entries: Sequence[Entry]) -> None:
    """Note in the record whether the first failed test holds many cases."""
    failure = record["first_failure"]
    if failure is None or record["verdict"] in _WITHOUT_A_CASE or not _runs_plainly(job):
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


def _procedure(job: JobContext) -> Procedure:
    return Procedure.from_data(job.spec.procedure or {})


def _runs_plainly(job: JobContext) -> bool:
    """Whether the program just reads a test and prints, as it would under `check`."""
    how = _procedure(job)
    return not (job.helper("interactor") or how.passes > 1 or how.input_file or how.output_file)


def _scoring(job: JobContext) -> Scoring | None:
    is_cms = job.spec.rules.checker_style == "cms" and job.helper("checker")
    return _procedure(job).scoring or (Scoring.of_equal_tests(job.info.total) if is_cms else None)


def _grader(job: JobContext) -> Callable[[Limits], Grader]:
    """Builds the problem's programs."""
    interactor, output_mb = job.helper("interactor"), job.spec.options.output_limit
    procedure, checkers = _procedure(job), _checkers(job, is_interactive=interactor is not None)
    if interactor and procedure.style == "kattis" and checkers(()):
        raise ProblemError("an interactor in Kattis's style gives the verdict, so drop the checker")
    grader = cache(partial(make_grader, procedure, checkers, interactor, output_mb))
    grader(job.limits)  # A style that no interactor has is refused before any test.
    return grader


def _checkers(job: JobContext, *, is_interactive: bool) -> Checkers:
    """--checker wins over the problem's own. An interactor needs none."""
    spec, rules = job.spec, job.spec.rules
    found: list[Checker] = []
    if spec.checker:
        found = [make_checker(rules, job.catalog.program(spec.checker))]
    elif spec.validators or (spec.package and not is_interactive):
        programs = list(map(job.catalog.program, spec.validators or ()))
        return package_checkers(_procedure(job).style, programs, rules)
    elif own := job.helper("checker"):
        from casemill_core.problems.pack_checker import PackChecker

        is_whole = is_interactive or rules.checker_style == "cms"
        found = [make_checker(rules, own) if is_whole else PackChecker(job.format, rules, own)]
    elif not is_interactive:
        found = [make_checker(rules)]
    return lambda flags: found
