"""Runs one program on whole test files, and gives each a verdict."""

from __future__ import annotations

import math
import posixpath
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.grading.grader import Grader, Test
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.scores import Scoring, gives_points
from casemill_core.problems.entries import Entry
from casemill_core.problems.testsets.reading import plain_file
from solvers.batch import Batch, Detail, Results
from solvers.errors import InputError
from solvers.limits import NO_LIMITS, Limits


@dataclass(frozen=True, kw_only=True)
class SuiteRunner:
    """A Solver whose cases are entries. A test that is not accepted is a failed case.

    With `failed_before`, which finds a failed test with a lower number, the tests after a failure
    are skipped. With a `time_margin` above 1, a run may go on for so many times its limit, which
    shows by how much it is too slow.
    """

    program: Executable
    folder: Path
    grader: Callable[[Limits], Grader]
    limits: Limits
    time_margin: float = 1
    scoring: Scoring | None = None
    failed_before: Callable[[int], bool] | None = None
    # The folders in which a run has used up its margin. One is proof enough.
    _too_slow: set[str] = field(default_factory=set)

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
            result = self._scored(entry, self._timed(entry))
            answer = (result.got or "") if result.accepted else None
            results.add(answer, result.usage.nanoseconds, result.to_detail())
            stopped = self.failed_before is not None and results.answers[-1] is None
        return results

    def _scored(self, entry: Entry, result: Result) -> Result:
        scoring = self.scoring or (Scoring.of_equal_tests(None) if gives_points(result) else None)
        return scoring.score_test(result, entry.group, entry.points) if scoring else result

    def _timed(self, entry: Entry) -> Result:
        seconds, folder = self.limits.seconds, posixpath.dirname(entry.file)
        if not seconds or self.time_margin == 1 or folder in self._too_slow:
            return self._grade(entry, self.limits)
        result = self._grade(entry, replace(self.limits, seconds=seconds * self.time_margin))
        if result.verdict is Verdict.TIME_LIMIT:
            self._too_slow.add(folder)
        elif (taken := result.usage.nanoseconds / 1e9) > seconds:
            reason = f"took {taken:.2f} s, more than the limit of {seconds:g} s"
            return Result(Verdict.TIME_LIMIT, reason=reason, usage=result.usage)
        return result

    def _grade(self, entry: Entry, limits: Limits) -> Result:
        own = self.folder / entry.files if entry.files else None
        files = {str(p.relative_to(own)): p for p in own.rglob("*") if p.is_file()} if own else {}
        try:
            with self._file(entry.file) as given, self._file(entry.answer) as answer:
                test = Test(
                    input=given,
                    answer=answer,
                    arguments=entry.arguments,
                    flags=entry.flags,
                    files=files,
                )
                return self.grader(limits).grade(self.program, test)
        except InputError as error:
            return Result(Verdict.JUDGE_ERROR, reason=str(error))

    def _file(self, name: str | None) -> AbstractContextManager[bytes | Path]:
        return plain_file(self.folder / name, name) if name else nullcontext(b"")


SKIPPED = Detail("was left out, since an earlier test failed", Verdict.SKIPPED)
