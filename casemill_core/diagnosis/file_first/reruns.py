"""Runs bad cases again, alone and after a few others, to tell and show leftover state."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.file_first.ranges import RangeRunner
from casemill_core.diagnosis.runs.leftovers import as_leftover, least
from casemill_core.diagnosis.runs.trial import allowance
from casemill_core.diagnosis.scoresheet import Scoresheet
from casemill_core.execution.outcome import Outcome
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import trimmed
from solvers.batch import Timing

# Wrong cases run alone so many at a time, for about so long.
_ALONE_AT_ONCE = 20
_ALONE_SECONDS = 3


class Reruns:
    def __init__(self, sheet: Scoresheet, runner: RangeRunner, comparer: CaseComparer) -> None:
        self._sheet = sheet
        self._runner = runner
        self._comparer = comparer

    def tell_leftovers(self, blocks: Sequence[range]) -> None:
        """Run wrong cases alone. One that is right then was upset by the others."""
        sheet, runner, started = self._sheet, self._runner, time.monotonic()
        kinds = (Verdict.WRONG_ANSWER, Verdict.MISSING)
        wrong = sorted(index for index, result in sheet.bad.items() if result.verdict in kinds)
        if len(runner.all) == 1:
            return
        for at in range(0, len(wrong), _ALONE_AT_ONCE):
            if at and time.monotonic() - started > _ALONE_SECONDS:
                sheet.notes.append(f"only the first {at:,} wrong cases were also run alone")
                return
            for index, run in runner.all_alone(wrong[at : at + _ALONE_AT_ONCE]):
                result = sheet.bad[index]
                if sheet.results.timing_of(index) is Timing.AT_MOST and not run.detail.error:
                    sheet.measure(index, run.nanoseconds, run.detail)
                elif not run.detail.error:
                    # Its paced time stays, or the start-up would make it one of the slowest.
                    sheet.results.details[index] = replace(
                        sheet.detail(index),
                        memory_mb=run.detail.memory_mb,
                        stderr=run.detail.stderr,
                    )
                if self._is_right_alone(index, result, run):
                    sheet.mark(index, as_leftover(result))
                    block = next(block for block in blocks if index in block)
                    self.show(block, index, partial(self._ends_wrong, last=index))

    def _is_right_alone(self, index: int, result: Result, run: Outcome) -> bool:
        if run.detail.error or result.expected is None:
            return False
        case = self._runner.cases.case(index)
        return self._comparer.judge_alone(case, result.expected, run.output).accepted

    def _ends_wrong(self, run: Outcome, last: int) -> bool:
        """Whether the output of a range does not end as that of its last case alone does."""
        alone = trimmed(self._comparer.answer_in(self._runner.alone(last).output))
        printed = trimmed(self._comparer.answer_in(run.output))
        before = printed.removesuffix(alone)
        return (
            bool(run.detail.error)
            or before == printed
            or before[-1:].isalnum()
            or before[-1:] == "-"
        )

    def show(self, block: range, last: int, shows: Callable[[Outcome], bool]) -> None:
        """Find a short range that ends with this case and shows its fault, unless one is known."""
        sheet, runner = self._sheet, self._runner
        if sheet.shown_by is not None and sheet.shown_by[1] < last:
            return
        if last == block.start:
            sheet.shown_by = (block.start, block[-1])
            return

        def is_shown_by(length: int) -> bool:
            span = range(last + 1 - length, last + 1)
            apart = sum(sheet.results.nanoseconds[span.start : last]) / 1e9
            if sheet.results.timing is Timing.AT_MOST:
                apart = min(apart, max(sheet.results.nanoseconds) / 1e9)
            return length > 1 and shows(runner.plain(span, allowance(runner.limits, apart)))

        sheet.shown_by = (last + 1 - least(last + 1 - block.start, is_shown_by), last)
