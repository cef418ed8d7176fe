"""Runs one program on whole test files, and gives each a verdict."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.grading.grader import Grader, Test
from casemill_core.grading.result import Result, Verdict
from casemill_core.problems.entries import Entry
from casemill_core.problems.testsets.reading import plain_file
from solvers.batch import Batch, Detail, Results
from solvers.errors import InputError
from solvers.limits import NO_LIMITS, Limits


@dataclass(frozen=True, kw_only=True)
class SuiteRunner:
    """A Solver whose cases are entries. A test that is not accepted is a failed case.

    With `failed_before`, which finds a failed test with a lower number, the tests after a failure
    are skipped.
    """

    program: Executable
    folder: Path
    grader: Grader
    failed_before: Callable[[int], bool] | None = None

    keeps_own_limits = True
    start_up_seconds = 0.0

    def prepare(self) -> None:
        """The program is built already."""

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        results, deadline = Results(), time.monotonic() + budget
        stopped = self.failed_before is not None and self.failed_before(batch.first)
        for entry in map(Entry.from_bytes, batch):
            if stopped:
                results.add(None, 0, SKIPPED)
                continue
            if results and time.monotonic() > deadline:
                break
            result = self._grade(entry)
            answer = (result.got or "") if result.accepted else None
            results.add(answer, result.usage.nanoseconds, result.to_detail())
            stopped = self.failed_before is not None and results.answers[-1] is None
        return results

    def _grade(self, entry: Entry) -> Result:
        try:
            with self._file(entry.file) as given, self._file(entry.answer) as answer:
                test = Test(
                    input=given, answer=answer, arguments=entry.arguments, flags=entry.flags
                )
                return self.grader.grade(self.program, test)
        except InputError as error:
            return Result(Verdict.JUDGE_ERROR, reason=str(error))

    def _file(self, name: str | None) -> AbstractContextManager[bytes | Path]:
        return plain_file(self.folder / name, name) if name else nullcontext(b"")


SKIPPED = Detail("was left out, since an earlier test failed", Verdict.SKIPPED)
