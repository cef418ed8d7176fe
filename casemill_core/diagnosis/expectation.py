"""What a whole file's output should be: from the answer file, or from the reference."""

from __future__ import annotations

from dataclasses import dataclass, field

from casemill_core.diagnosis.answers.answer_file import AnswerFile
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.reference import silence
from casemill_core.diagnosis.runs.threads import each, spread
from casemill_core.diagnosis.setting import CheckSetting
from casemill_core.formats.style import shown
from casemill_core.formats.style_encoding import MARK
from casemill_core.grading.differences import difference
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import Printed
from solvers.batch import Batch, Detail, Results
from solvers.errors import InputError

_SAMPLES = 8
_MOST_SOLVED_ALONE = 2000


@dataclass(frozen=True, slots=True)
class Expectation:
    """Without a `file`, the answers are those in the reference's results.

    `marked` are the file's answers, if it shows where each starts. `failures` says, by index, why
    cases have no expected answer.
    """

    file: AnswerFile | None = None
    marked: list[str] | None = None
    failures: dict[int, Detail] = field(default_factory=dict)


def expectation_of(setting: CheckSetting, cases: Batch, results: Results | None) -> Expectation:
    """`results` are the reference's for each case, if it has already run."""
    if (file := setting.answer_file(len(cases))) is not None:
        return Expectation(file, _marked(file, strict=setting.file is None))
    runner = setting.runner
    assert runner is not None
    if results is None or setting.file is not None:
        run = runner.run_file([setting.input_file(cases)], len(cases))
        if run is not None and not run.detail.error:
            if cases and not run.output.strip():
                return _all_failed(cases, Detail(silence(run), Verdict.JUDGE_ERROR.value))
            return _from_output(setting, cases, run.output, {})
        if run is not None and len(cases) <= 1:
            return _all_failed(cases, runner.failure(run.detail))
    had_results, results = results is not None, results or runner.solve_all(cases)
    failures = {
        index: detail if detail.verdict == Verdict.JUDGE_ERROR else runner.failure(detail)
        for index, detail in results.details.items()
        if detail.error
    }
    if cases and not failures and not any(map(str.strip, filter(None, results.answers))):
        run = runner.run_file(setting.format.write([cases.case(0)], 1, cases.preamble), 1)
        return _all_failed(cases, Detail(silence(run), Verdict.JUDGE_ERROR.value))
    if had_results and not _has_joint_answers(results):
        return Expectation(failures=failures)
    answers = ["?" if answer is None else answer for answer in results.answers]
    return _from_output(setting, cases, setting.format.output(answers, 1, len(cases)), failures)


def reference_cut(setting: CheckSetting, cases: Batch, file: AnswerFile) -> list[str | None] | None:
    """Cut a file as the reference's answers alone are. A few of them may show the rule."""
    if (runner := setting.runner) is None:
        return None
    slots = setting.slots if runner.solver.keeps_own_limits else 1
    known: list[str | None] = [None] * len(cases)
    answers = None
    for most in (_SAMPLES, _MOST_SOLVED_ALONE):
        wanted = [index for index in spread(len(cases), most) if known[index] is None]
        for index, answer in each(lambda index: runner.answer(cases, index), wanted, slots):
            known[index] = answer if isinstance(answer, str) else None
        if not any(answer is not None for answer in known):
            return None
        answers, sure = file.like(known)
        if sure:
            break
    return answers


def whole_difference(
    whole: Result, output: Printed, file: AnswerFile, comparer: CaseComparer
) -> str:
    expected, got = "\n".join(file.printed.lines), "\n".join(output.lines)
    return whole.reason or difference(expected, got, comparer.rules, of="output")


def _marked(file: AnswerFile, strict: bool) -> list[str] | None:
    """Labels that do not fit the cases are an error only if the format was given."""
    try:
        return file.by_marks()
    except InputError:
        if strict:
            raise
        return None


def _from_output(
    setting: CheckSetting, cases: Batch, output: bytes, failures: dict[int, Detail]
) -> Expectation:
    file = setting.as_answer_file(Printed(output), len(cases), "the reference's output")
    return Expectation(file, _marked(file, strict=False), failures)


def _all_failed(cases: Batch, detail: Detail) -> Expectation:
    return Expectation(failures=dict.fromkeys(range(len(cases)), detail))


def _has_joint_answers(results: Results) -> bool:
    answers = list(filter(None, results.answers))
    return MARK in "".join(answers) and None in map(shown, answers)
