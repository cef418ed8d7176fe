"""A check of one input: the steps that the stages of its job call."""

from __future__ import annotations

import math
import time
from array import array
from dataclasses import dataclass
from functools import cached_property

from casemill_core.diagnosis.case_first import CaseFirst, judge_run, take_runs_alone
from casemill_core.diagnosis.file_first.judgement import FileFirst
from casemill_core.diagnosis.output_check import check_output
from casemill_core.diagnosis.runs.trial import output_room
from casemill_core.diagnosis.scoresheet import Conclusion
from casemill_core.diagnosis.setting import CheckSetting
from casemill_core.grading.text import to_stored
from solvers.batch import Batch, Detail, Results
from solvers.errors import InputError
from solvers.limits import NO_LIMITS, Limits

__all__ = ["Check", "Conclusion"]


@dataclass(frozen=True, kw_only=True)
class Check(CheckSetting):
    """It is a `Solver` too: unless `whole_first`, workers call `solve_batch` before `conclude`.

    Keep one for a job, since it holds the answer file once that is read.
    """

    @property
    def keeps_own_limits(self) -> bool:
        return True

    @property
    def start_up_seconds(self) -> float:
        solves = self.program is None and self.expected is None
        return self.reference.start_up_seconds if solves and self.reference else 0

    def prepare(self) -> None:
        if self.reference and self.expected is None:
            self.reference.prepare()

    def screen(self, total: int) -> None:
        """Raise InputError for an output or answers that cannot be read, or cannot be right."""
        if self.output:
            self.output.read()
        if (file := self.answer_file(total)) is not None and self.file is None:
            file.by_marks()

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        """The program's results, or for an output the expected answers. `self.limits` hold."""
        if self.program is not None:
            return self._run_alone(batch, budget)
        if self.expected is None:
            assert self.runner is not None
            return self.runner.solve_batch(batch, budget)
        answers = self._answers[0][batch.first - 1 : batch.first - 1 + len(batch)]
        stored: list[str | None] = [*map(to_stored, answers)] or [""] * len(batch)
        return Results(stored, array("q", [0]) * len(batch))

    def conclude(self, cases: Batch, results: Results | None) -> Conclusion:
        """Judge what only the whole file shows. Raises InputError if an output cannot be judged.

        `results` are those of `solve_batch` for all the cases, or None if `whole_first`.
        """
        if self.program is None:
            return check_output(self, cases, results).conclusion()
        if results is None:
            return FileFirst(self, cases).judge().conclusion()
        if self.file is None or not any(detail.verdict for detail in results.details.values()):
            return CaseFirst(self, cases, results).judge().conclusion()
        # Alone, a case that was cut wrongly fails through no fault of the program.
        sheet = FileFirst(self, cases).judge()
        take_runs_alone(sheet, results)
        return sheet.conclusion()

    def _run_alone(self, batch: Batch, budget: float) -> Results:
        assert self.program is not None
        results, deadline = Results(), time.monotonic() + budget
        comparer = self.comparer.under(batch.preamble)
        for index, case in enumerate(batch):
            expected, sure = self._expected_of(batch, index)
            if isinstance(expected, Detail):
                results.add(None, 0, expected)
            else:
                size = len(expected or "") if sure else len(self._expected.data)
                run = self.program.run(comparer.input_of([case]), self.limits, output_room(size))
                answer, detail = judge_run(comparer, case, run, expected, sure)
                results.add(answer, run.nanoseconds, detail)
            if time.monotonic() >= deadline:
                break
        return results

    def _expected_of(self, batch: Batch, index: int) -> tuple[str | Detail | None, bool]:
        """A case's expected answer or the reference's failure, and whether that is sure."""
        if self.expected is None:
            assert self.runner is not None
            return self.runner.answer(batch, index), True
        answers, sure = self._answers
        return (answers[batch.first - 1 + index] if answers else None), sure

    @cached_property
    def _answers(self) -> tuple[list[str], bool]:
        """The answer file's, if it can be cut before any case has run, and whether that is sure."""
        assert self.total is not None
        file = self.answer_file(self.total)
        assert file is not None
        try:
            marked = file.by_marks()
        except InputError:
            marked = None  # `screen` let it pass, since the format is inferred.
        return (marked, True) if marked is not None else (file.by_lines() or [], False)
