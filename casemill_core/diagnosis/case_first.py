"""The check of a program that runs on each case alone, and then once on all that passed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from casemill_core.diagnosis.answers.answer_file import AnswerFile
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.answers.comparison import Comparison
from casemill_core.diagnosis.expectation import reference_cut, whole_difference
from casemill_core.diagnosis.reference import own_files, silence
from casemill_core.diagnosis.runs.leftovers import find_leftovers
from casemill_core.diagnosis.runs.trial import Trial, TrialCase, TrialResult, allowance, output_room
from casemill_core.diagnosis.scoresheet import Scoresheet
from casemill_core.diagnosis.setting import CheckSetting
from casemill_core.execution.executable import Outcome
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import Printed, from_stored, to_stored, trimmed
from solvers.batch import Batch, Detail, Results, Timing

_DEPENDENT = (
    "the program agrees with the reference on the whole file, but both print something else there "
    "than for the cases alone: does the pack lack a `header`, `footer`, `label` or `separator`?"
)


def judge_run(
    comparer: CaseComparer, case: bytes, run: Outcome, expected: str | None, sure: bool = True
) -> tuple[str | None, Detail]:
    """The answer and detail of a case that ran alone, as the cases stage stores them.

    What only the whole job can settle is stored with its answer and no error: as `unknown` if the
    expected answer is not `sure`, and as `judge-error` if the checker's refusal is in doubt.
    """
    wanted = to_stored(expected) if sure and expected is not None else None
    if run.detail.error:
        return None, replace(run.detail, expected=wanted)
    finding = None if expected is None else comparer.judge_alone(case, expected, run.output)
    if finding and finding.accepted:
        differing = None if finding.got == expected else to_stored(expected or "")
        return to_stored(finding.got or ""), replace(run.detail, expected=differing)
    detail = _with_remark(run.detail, own_files(run) if run.written else None)
    if finding is None or not sure:
        return to_stored(comparer.answer_in(run.output)), replace(
            detail, verdict=Verdict.UNKNOWN.value
        )
    detail = replace(
        detail, verdict=finding.verdict.value, expected=to_stored(finding.expected or "")
    )
    if finding.verdict is Verdict.JUDGE_ERROR and finding.refusal is None:
        return None, replace(detail, error=finding.reason)
    remark = finding.reason if finding.refusal is None else finding.refusal
    return to_stored(finding.got or ""), _with_remark(detail, remark)


def take_runs_alone(sheet: Scoresheet, alone: Results) -> None:
    """Add what `judge_run` measured to verdicts that come from the whole file.

    If most cases ran well alone, they were cut rightly, and a limit that one passed there counts.
    """
    failed = {index: detail for index, detail in alone.details.items() if detail.error}
    limits = (Verdict.TIME_LIMIT, Verdict.MEMORY_LIMIT)
    sheet.slow_among = range(len(alone))
    for index, nanoseconds in enumerate(alone.nanoseconds):
        detail = replace(alone.details.get(index) or Detail(), timing=Timing.ALONE)
        if index not in failed:
            sheet.measure(index, nanoseconds, detail)
        elif detail.verdict in limits and 2 * len(failed) <= len(alone) and index not in sheet.bad:
            sheet.measure(index, nanoseconds, detail)
            sheet.fail(index, detail)
    apart = [
        i for i, detail in alone.details.items() if detail.verdict not in (None, Verdict.UNKNOWN)
    ]
    if odd := sorted(set(apart) - set(sheet.bad)):
        sheet.notes.append(
            f"case {odd[0] + 1} is right in the whole file, which counts, but not alone"
        )


class CaseFirst:
    """Concludes from the results of `judge_run` for every case."""

    def __init__(self, setting: CheckSetting, cases: Batch, results: Results) -> None:
        assert setting.program is not None
        self._setting = setting
        self._cases = cases
        self._comparer = setting.comparer.under(cases.preamble)
        self._trial = Trial(setting.program, self._comparer, setting.limits)
        self._file = setting.answer_file(len(cases))
        self._sheet = Scoresheet(setting, cases, results)

    def judge(self) -> Scoresheet:
        sheet, checker = self._sheet, self._comparer.checker
        if checker and len(sheet.bad) < len(self._cases):
            checker.has_accepted = True
        if self._file is None:
            self._excuse_reference_failures()
        elif sheet.bad and self._file.by_marks() is None and self._line_up(self._file):
            return sheet
        self._settle_refusals()
        self._run_together()
        return sheet

    def _excuse_reference_failures(self) -> None:
        """A reference that crashes its worker, or prints nothing, is no fault of the program."""
        sheet, runner = self._sheet, self._setting.runner
        assert runner is not None
        for index, finding in list(sheet.bad.items()):
            detail = sheet.detail(index)
            if detail.expected is None and finding.verdict is not Verdict.JUDGE_ERROR:
                sheet.fail(index, runner.failure(detail))
        judged = (i for i in range(len(self._cases)) if self._expected(i) is not None)
        first = next(judged, None)
        if first is None or any(trimmed(self._expected(i) or "") for i in (first, *judged)):
            return
        run = runner.run_file(self._comparer.input_of([self._cases.case(first)]), 1)
        for index in range(len(self._cases)):
            sheet.mark(index, Result(Verdict.JUDGE_ERROR, reason=silence(run)))

    def _line_up(self, file: AnswerFile) -> bool:
        """Cut the answer file, now that the program's answers are known. True if that is all."""
        sheet = self._sheet
        given = [answer and from_stored(answer) for answer in sheet.results.answers]
        answers, sure = file.like(given)
        if not sure and answers != given:
            answers = reference_cut(self._setting, self._cases, file) or answers
        unplaced = f"it cannot be told which lines of {file.name} belong to this case"
        for index, (expected, got) in enumerate(zip(answers, given, strict=True)):
            if got is None:
                stored = expected and to_stored(expected)
                sheet.fail(index, replace(sheet.detail(index), expected=stored))
            elif expected is None:
                sheet.mark(index, Result(Verdict.UNKNOWN, None, got, unplaced))
            elif index in sheet.bad or expected != self._expected(index):
                sheet.mark(index, self._judge_answer(index, expected, got, sure))
        is_settled = not sheet.bad or None in given or (sure and file.by_lines())
        is_all = not is_settled and self._judge_as_a_whole(file)
        if not sure and not file.by_lines():
            sheet.doubt_lengths()
        return is_all

    def _judge_answer(self, index: int, expected: str, got: str, sure: bool = True) -> Result:
        finding = self._comparer.judge_placed(self._cases.case(index), expected, got, sure)
        if finding.accepted and trimmed(expected) == trimmed(got):
            # The program's own blank lines are the best guess at those that belong to the case.
            return replace(finding, expected=got)
        return finding

    def _judge_as_a_whole(self, file: AnswerFile) -> bool:
        """Cases were blamed by a cut that may be wrong, so the whole output has the last word.

        False if it leaves the cases' verdicts as they are, and all of them are known.
        """
        sheet, cases = self._sheet, self._cases
        limits = allowance(self._setting.limits, sum(sheet.results.nanoseconds) / 1e9)
        given = self._setting.input_file(cases)
        run = self._trial.program.run([given], limits, output_room(len(file.printed.data)))
        if run.detail.error:
            return False
        whole = self._comparer.judge_whole(lambda: given, Printed(run.output), file.printed)
        if not whole.accepted:
            if all(finding.verdict is not Verdict.UNKNOWN for finding in sheet.bad.values()):
                return False
            why = whole_difference(whole, Printed(run.output), file, self._comparer)
            sheet.set_whole(whole.verdict, run.nanoseconds / 1e9, remark=why)
            return True
        for index, finding in list(sheet.bad.items()):
            sheet.mark(index, Result(Verdict.ACCEPTED, got=finding.got))
        sheet.set_whole(Verdict.ACCEPTED, run.nanoseconds / 1e9)
        return True

    def _settle_refusals(self) -> None:
        """Decide the checker's refusals that were in doubt when their cases ran."""
        sheet, comparer, doubt = self._sheet, self._comparer, None
        for index, finding in sorted(sheet.bad.items()):
            if finding.refusal is not None:
                sheet.mark(index, comparer.settled(finding))
            elif finding.verdict is Verdict.JUDGE_ERROR and finding.reason is None:
                if comparer.checker and comparer.checker.has_accepted:
                    sheet.mark(index, replace(finding, verdict=Verdict.WRONG_ANSWER))
                    continue
                # It is asked once more, only for its words.
                doubt = doubt or self._judge_answer(
                    index, finding.expected or "", finding.got or ""
                )
                sheet.mark(
                    index, replace(finding, reason=doubt.reason or "the checker is unsteady")
                )

    def _run_together(self) -> None:
        sheet = self._sheet
        passed = [index for index in range(len(self._cases)) if index not in sheet.bad]
        if not passed:
            return
        cases = [
            TrialCase(
                self._cases.case(index),
                self._expected(index) or "",
                from_stored(sheet.results.answers[index] or ""),
                sheet.results.nanoseconds[index] / 1e9,
            )
            for index in passed
        ]
        style = self._comparer.style
        if len(cases) == 1 and not (style.header or style.footer):
            sheet.set_whole(Verdict.ACCEPTED, cases[0].seconds)
            return
        whole = self._held_against_whole(self._trial.run(cases), cases)
        leftovers = find_leftovers(self._trial, passed, cases, whole)
        sheet.mark_all(leftovers.bad)
        sheet.shown_by, remark = leftovers.shown_by, None
        if whole.error:
            last = max(leftovers.bad)
            later = f"; cases after {last + 1} were judged only alone" if last < passed[-1] else ""
            remark = f"the program {whole.error}{later}"
        sheet.set_whole(whole.verdict, whole.seconds, whole.comparison, remark)

    def _held_against_whole(self, result: TrialResult, cases: Sequence[TrialCase]) -> TrialResult:
        """The expected output for this very file outranks answers that were put together."""
        comparer, file, runner = self._comparer, self._file, self._setting.runner
        if result.error or comparer.checker:
            return result
        output = Printed(result.run.output)
        if lacking := len(cases) == 1 and comparer.between_ends(output.lines)[1]:
            return TrialResult(result.run, Comparison(fault=f"the output lacks its {lacking}"))
        if file is not None and len(cases) == len(self._cases):
            if comparer.same_lines(file.printed.lines, output.lines):
                return TrialResult(result.run)
            if result.right and file.by_marks() is None and not comparer.style.label:
                fault = whole_difference(Result(Verdict.WRONG_ANSWER), output, file, comparer)
                return TrialResult(result.run, Comparison(fault=fault))
        elif file is None and runner is not None and not result.right:
            run = runner.run_file(comparer.input_of([each.case for each in cases]), len(cases))
            if run and comparer.same_lines(Printed(run.output).lines, output.lines):
                self._sheet.notes.append(_DEPENDENT)
                return TrialResult(result.run)
        return result

    def _expected(self, index: int) -> str | None:
        """It is not stored for an accepted answer that is the same to the letter."""
        expected = self._sheet.detail(index).expected
        if expected is None and index not in self._sheet.bad:
            expected = self._sheet.results.answers[index]
        return expected and from_stored(expected)


def _with_remark(detail: Detail, remark: str | None) -> Detail:
    """Below the program's own standard error, which is where a case keeps free text."""
    if not remark:
        return detail
    return replace(
        detail, stderr="\n".join(filter(None, [(detail.stderr or "").rstrip("\n"), remark]))
    )
