"""The check of an output file."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from casemill_core.diagnosis.answers.answer_file import AnswerFile
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.answers.comparison import UNPLACED, Comparison, compare
from casemill_core.diagnosis.expectation import (
    Expectation,
    expectation_of,
    reference_cut,
    whole_difference,
)
from casemill_core.diagnosis.scoresheet import Scoresheet
from casemill_core.diagnosis.setting import CheckSetting
from casemill_core.formats.style_encoding import MARK, joint_answers
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import Printed, from_stored, to_stored
from solvers.batch import Batch, Results
from solvers.errors import InputError


def check_output(setting: CheckSetting, cases: Batch, results: Results | None) -> Scoresheet:
    """`results` are the reference's, or what `solve_batch` took from the answer file."""
    assert setting.output is not None
    output, comparer = Printed(setting.output.read()), setting.comparer.under(cases.preamble)
    expectation = expectation_of(setting, cases, results)
    if results is None or expectation.file is not None:
        zeros = array("q", [0]) * len(cases)
        results = Results([""] * len(cases), zeros)
    sheet = Scoresheet(setting, cases, results)
    for index, detail in expectation.failures.items():
        sheet.fail(index, detail)
    if cases and len(expectation.failures) == len(cases):
        sheet.set_whole(Verdict.JUDGE_ERROR)
    elif expectation.file is None:
        answers = results.answers
        if MARK in "".join(filter(None, answers)):
            answers = [answer and from_stored(answer) for answer in answers]
        _judge(sheet, setting, cases, comparer, output, answers)
    else:
        _judge_against_file(sheet, setting, cases, comparer, output, expectation)
    return sheet


def _judge_against_file(
    sheet: Scoresheet,
    setting: CheckSetting,
    cases: Batch,
    comparer: CaseComparer,
    output: Printed,
    expectation: Expectation,
) -> None:
    file = expectation.file
    assert file is not None
    answers: Sequence[str | None] | None = expectation.marked
    whole = None
    if answers is None and (
        not comparer.checker or comparer.files_first or file.by_lines() is None
    ):
        whole = comparer.judge_whole(lambda: setting.input_file(cases), output, file.printed)
        if whole.accepted:
            lines = file.by_lines() if output.lines == file.printed.lines else None
            stored = (
                list(map(to_stored, lines)) if lines else joint_answers(output.data, len(cases))
            )
            sheet.results.answers[:] = stored[: len(cases)]
            sheet.set_whole(Verdict.ACCEPTED)
            return
    if answers is None:
        answers = reference_cut(setting, cases, file) or file.by_lines()
    if answers is None or (not any(answer is not None for answer in answers) and cases):
        _judge_uncut(sheet, comparer, output, file, whole)
        return
    sheet.results.answers[:] = [to_stored(answer or "") for answer in answers]
    unplaced = f"it cannot be told which lines of {file.name} belong to this case"
    for index, answer in enumerate(answers):
        if answer is None:
            sheet.mark(index, Result(Verdict.UNKNOWN, reason=unplaced))
    if not comparer.checker and comparer.same_lines(file.printed.lines, output.lines):
        sheet.set_whole(Verdict.ACCEPTED)
        return
    _judge(sheet, setting, cases, comparer, output, answers)
    if whole and whole.verdict is Verdict.WRONG_ANSWER and sheet.whole_is(Verdict.ACCEPTED):
        sheet.set_whole(
            Verdict.WRONG_ANSWER, remark=whole_difference(whole, output, file, comparer)
        )


def _judge(
    sheet: Scoresheet,
    setting: CheckSetting,
    cases: Batch,
    comparer: CaseComparer,
    output: Printed,
    answers: Sequence[str | None],
) -> None:
    """Cases that have no expected answer keep the verdict that says why."""
    unjudged = set(sheet.bad)
    expected = ["?" if answer is None else answer for answer in answers]
    comparison = compare(output, expected, comparer, cases.case)
    if not comparison.decided:
        assert setting.output is not None
        raise InputError(
            "cannot tell which lines belong to which case, since its answers differ in length "
            "from the reference's, and the checker does not judge whole files",
            file=setting.output.name,
            hint="Set `label` or `separator` in problem.toml, or use --program.",
        )
    findings = {index: f for index, f in comparison.bad.items() if index not in unjudged}
    sheet.mark_all(findings)
    verdict = Comparison(findings, fault=comparison.fault).verdict
    if verdict is Verdict.ACCEPTED and unjudged:
        verdict = sheet.bad[min(unjudged)].verdict
    sheet.set_whole(verdict, None, comparison)


def _judge_uncut(
    sheet: Scoresheet,
    comparer: CaseComparer,
    output: Printed,
    file: AnswerFile,
    whole: Result | None,
) -> None:
    """The output is not right as a whole, and nothing shows where each answer starts."""
    misfit = file.misfit()
    if whole is None or whole.verdict is Verdict.UNKNOWN:
        raise misfit
    why = whole_difference(whole, output, file, comparer)
    if not comparer.files_first:
        misfit.hint = f"{misfit.hint or ''} The output differs from it: {why}.".lstrip()
        raise misfit
    for index in range(len(sheet.results)):
        sheet.mark(index, Result(Verdict.UNKNOWN, reason=UNPLACED))
    sheet.set_whole(whole.verdict, remark=why)
    sheet.notes.append("to learn which case that is, give --program in place of --output")
