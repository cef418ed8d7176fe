"""Gives each case its verdict and time from a run of the whole file, and a few runs more."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import replace

from casemill_core.diagnosis.expectation import expectation_of, whole_difference
from casemill_core.diagnosis.file_first.placing import Placement, Placer
from casemill_core.diagnosis.file_first.ranges import RangeRunner
from casemill_core.diagnosis.file_first.reruns import Reruns
from casemill_core.diagnosis.file_first.slowest import slowest_by_halving, slowest_paced
from casemill_core.diagnosis.file_first.survey import Survey, survey
from casemill_core.diagnosis.reference import own_files
from casemill_core.diagnosis.runs.leftovers import failure_in_company
from casemill_core.diagnosis.runs.trial import output_room
from casemill_core.diagnosis.scoresheet import Scoresheet
from casemill_core.diagnosis.setting import CheckSetting
from casemill_core.execution.outcome import Outcome
from casemill_core.formats.style_encoding import joint_answers
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import Printed, to_stored
from solvers.batch import Batch, Detail, Results, Timing

# A file that passes its time limit runs on for a while, to show which cases are slow.
_OVERTIME_SECONDS = 30
_NOT_IN_PARTS = "the program does not work on a part of this file, so the cases may be cut wrongly"


class FileFirst:
    def __init__(self, setting: CheckSetting, cases: Batch) -> None:
        self._setting = setting
        self._comparer = setting.comparer.under(cases.preamble)
        self._expectation = expectation_of(setting, cases, None)
        file = self._expectation.file
        self._runner = RangeRunner(
            setting, cases, output_room(len(file.printed.data) if file else 0)
        )
        zeros = array("q", [0]) * len(cases)
        results = Results([""] * len(cases), zeros, timing=Timing.AT_MOST)
        self._sheet = Scoresheet(setting, cases, results)
        self._reruns = Reruns(self._sheet, self._runner, self._comparer)

    def judge(self) -> Scoresheet:
        sheet, limit = self._sheet, self._setting.file_seconds
        if self._expectation.file is not None:
            found = survey(self._runner, limit and limit + _OVERTIME_SECONDS)
            self._take_times(found)
            self._judge_answers(found)
            self._time_the_slowest(found)
        for index, detail in self._expectation.failures.items():
            sheet.fail(index, detail)
        if sheet.whole is None:
            sheet.set_whole(Verdict.JUDGE_ERROR)
        return sheet

    def _take_times(self, found: Survey) -> None:
        results = self._sheet.results
        if found.whole.nanoseconds is not None:
            results.timing = Timing.PACED
            results.cpu_nanoseconds = array("q", [-1]) * len(results)
        for span, paced in found.blocks.items():
            place = slice(span.start, span.stop)
            if len(span) == 1:
                self._take_alone(span.start, paced.run)
            elif paced.nanoseconds and paced.cpu_nanoseconds and results.cpu_nanoseconds:
                # A program may end without asking for its last cases.
                unread = array("q", [0]) * (len(span) - paced.reached)
                results.nanoseconds[place] = paced.nanoseconds + unread
                results.cpu_nanoseconds[place] = paced.cpu_nanoseconds + unread
            else:
                results.nanoseconds[place] = array("q", [paced.run.nanoseconds]) * len(span)
                if results.timing is not Timing.AT_MOST:
                    results.details |= dict.fromkeys(span, Detail(timing=Timing.AT_MOST))

    def _take_alone(self, index: int, run: Outcome) -> None:
        self._sheet.measure(index, run.nanoseconds, run.detail)

    def _judge_answers(self, found: Survey) -> None:
        sheet, file, run = self._sheet, self._expectation.file, found.whole.run
        assert file is not None
        outputs = {span: Printed(paced.run.output) for span, paced in found.blocks.items()}
        whole = None
        if found.complete is not None:
            outputs = {self._runner.all: Printed(found.complete.output)}
            whole = self._judge_whole(outputs[self._runner.all])
        if outputs and not (whole and whole.accepted):
            reference = self._setting.runner
            placement = Placer(
                self._runner, self._comparer, reference, self._expectation, outputs
            ).place()
        else:
            placement = Placement(list(self._expectation.marked or file.by_lines() or ()))
        for index in self._expectation.failures:
            placement.bad.pop(index, None)
        if whole and whole.verdict is Verdict.WRONG_ANSWER:
            # The checker has judged this file, so where it fails on a part, the part is at fault.
            for index, result in placement.bad.items():
                if result.verdict is Verdict.JUDGE_ERROR:
                    placement.bad[index] = replace(result, verdict=Verdict.UNKNOWN, refusal=None)
        self._store_answers(placement.expected, outputs)
        sheet.mark_all(self._without_doubtful(placement.bad, list(outputs)))
        if not placement.sure and not file.by_lines():
            sheet.doubt_lengths()
        self._reruns.tell_leftovers(list(outputs))
        self._mark_failures(found, placement.expected)

        verdict, remark = replace(placement.rest, bad=placement.bad).verdict, None
        if run.detail.error:
            verdict, remark = Verdict(run.detail.verdict or ""), f"the program {run.detail.error}"
        elif run.written:
            remark = f"the program printed nothing; {own_files(run)}"
        if whole and whole.verdict is Verdict.WRONG_ANSWER and not self._expectation.failures:
            named = any(f.verdict is not Verdict.UNKNOWN for f in placement.bad.values())
            strict = self._setting.file is not None or not self._comparer.style.label
            if strict and not (named or placement.rest.fault or remark):
                remark = whole_difference(whole, outputs[self._runner.all], file, self._comparer)
            verdict = Verdict.WRONG_ANSWER if strict else verdict
        sheet.set_whole(verdict, run.nanoseconds / 1e9, placement.rest, remark)

    def _judge_whole(self, output: Printed) -> Result | None:
        """None where the answers can be cut, and the checker may know only one case."""
        comparer, file = self._comparer, self._expectation.file
        assert file is not None
        can_be_cut = self._expectation.marked is not None or file.by_lines() is not None
        if comparer.checker and not comparer.files_first and can_be_cut:
            return None
        return comparer.judge_whole(
            lambda: self._setting.input_file(self._runner.cases), output, file.printed
        )

    def _store_answers(self, expected: Sequence[str | None], outputs: dict[range, Printed]) -> None:
        """The program's answers, as far as its output can be cut without a run for each."""
        answers = self._sheet.results.answers
        for span, output in outputs.items():
            own = self._setting.as_answer_file(output, len(span)).without_runs(
                expected[span.start : span.stop]
            )
            stored = joint_answers(output.data, len(span)) if own is None else map(to_stored, own)
            answers[span.start : span.stop] = list(stored)[: len(span)]

    def _without_doubtful(
        self, bad: dict[int, Result], blocks: Sequence[range]
    ) -> dict[int, Result]:
        """Cases after a crash run without those before them, on which they may depend."""
        if self._setting.file is None or self._setting.reference is not None:
            return bad
        later = sum(len(block) for block in blocks if block.start)
        start = blocks[0].stop if blocks and not blocks[0].start else 0
        wrong = [index for index in bad if index >= start]
        if later < 4 or 2 * len(wrong) <= later or any(index < start for index in bad) or not start:
            return bad
        remark = "it ran without the earlier cases, and may depend on them"
        return bad | dict.fromkeys(wrong, Result(Verdict.UNKNOWN, reason=remark))

    def _mark_failures(self, found: Survey, expected: Sequence[str | None]) -> None:
        sheet, covered = self._sheet, {index for span in found.blocks for index in span}
        for index, run in found.failures.items():
            self._take_alone(index, run)
            if found.complete is not None and run.detail.verdict != Verdict.TIME_LIMIT:
                # It ended well in the whole file, which is what counts, but its time is not known.
                sheet.mark(
                    index, sheet.bad.get(index) or Result(Verdict.UNKNOWN, reason=_NOT_IN_PARTS)
                )
            else:
                wanted = expected[index] if expected else None
                sheet.fail(
                    index,
                    replace(run.detail, expected=wanted and to_stored(wanted), timing=Timing.ALONE),
                )
        in_company = found.in_company if found.complete is None else {}
        for index, (span, error) in sorted(in_company.items()):
            sheet.mark(index, failure_in_company(error, expected[index] if expected else None))
            self._reruns.show(span, index, lambda run: bool(run.detail.error))
        reason = "so many cases failed" if found.failures else "the file took too long"
        unreached = Result(Verdict.UNKNOWN, reason=f"not judged, since {reason}; see --isolate")
        for index in self._runner.all:
            if index not in covered and index not in sheet.bad:
                sheet.mark(index, unreached)

    def _time_the_slowest(self, found: Survey) -> None:
        sheet, runner, results = self._sheet, self._runner, self._sheet.results
        if results.timing is Timing.PACED:
            paced = [index for index in runner.all if results.timing_of(index) is Timing.PACED]
            chosen = slowest_paced(results.nanoseconds, paced)
        else:
            blocks = sorted(found.blocks.items(), key=lambda block: -block[1].run.nanoseconds)[:3]
            chosen = [
                i
                for span, paced_run in blocks
                for i in slowest_by_halving(runner, span, paced_run.run.nanoseconds)
            ]
            sheet.slow_among = [*chosen, *found.failures]
        for index, run in runner.all_alone(chosen):
            if not run.detail.error:
                self._take_alone(index, run)
