"""Problems that stand in for another during `check`, so that its pipeline does the work."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from solvers.batch import Batch, Detail, Results
from solvers.errors import SolversError
from solvers.execution.program import Program
from solvers.judging.rules import Rules
from solvers.judging.verdict import Verdict
from solvers.limits import NO_LIMITS, Limits
from solvers.packs.build import build_once
from solvers.packs.pack import Pack
from solvers.problem import Problem
from solvers.source import Source

_PROGRAM_BATCH_CASES = 32


def output_room(expected_size: int) -> int:
    """How many bytes a program may print before it counts as flooding."""
    return (16 + (4 * expected_size >> 20)) << 20


class Reference(Problem):
    """Answers each case as expected: from `answers` once they are set, else by the solver."""

    def __init__(self, rules: Rules, from_file: bool) -> None:
        self.rules = rules
        self.answers: Sequence[str] | None = () if from_file else None
        self.name = rules.problem.name
        self.version = rules.problem.version
        self.keeps_own_limits = rules.problem.keeps_own_limits

    def read(self, source: Source) -> Iterator[Batch]:
        return self.rules.problem.read(source)

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return self.rules.problem.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.rules.problem.join(answers, first)

    def describe(self) -> dict[str, str]:
        return self.rules.problem.describe()

    def prepare(self) -> None:
        problem = self.rules.problem
        if self.answers is None:
            problem.prepare()
        if self.rules.checker and isinstance(problem, Pack):
            build_once(problem.manifest)
            self.rules.checker.require()

    def solve(self, case: bytes) -> str:
        if self.answers is not None:
            raise SolversError("an answer from a file is found by the number of its case")
        return self.rules.problem.solve(case)

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        if self.answers is None:
            return self.rules.problem.solve_batch(batch, limits, budget)
        results = Results()
        for answer in self.answers[batch.first - 1 : batch.first - 1 + len(batch)]:
            results.add(answer, 0)
        return results


class Judge(Reference):
    """Runs a program on each case alone. Answers, times and limits are the program's.

    `Detail.expected` is left out for an accepted answer that is the same to the letter.
    """

    def __init__(self, rules: Rules, from_file: bool, program: Program) -> None:
        super().__init__(rules, from_file)
        self.program = program
        self.keeps_own_limits = True

    def read(self, source: Source) -> Iterator[Batch]:
        # A process per case costs far more than the built-in solvers' batches allow for.
        for batch in super().read(source):
            for start in range(0, len(batch), _PROGRAM_BATCH_CASES):
                yield batch.part(start, start + _PROGRAM_BATCH_CASES)

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        results = Results()
        deadline = time.monotonic() + budget
        for index, case in enumerate(batch):
            reference = super().solve_batch(batch.part(index, index + 1))
            if (expected := reference.answers[0]) is None:
                error = f"the reference solver failed: {reference.details[0].error}"
                results.add(None, 0, Detail(error, Verdict.JUDGE_ERROR.value))
            else:
                results.add(*self._try(case, expected, limits))
            if time.monotonic() >= deadline:
                break
        return results

    def _try(self, case: bytes, expected: str, limits: Limits) -> tuple[str | None, int, Detail]:
        run = self.program.run(self.write([case], 1), limits, output_room(len(expected)))
        if run.detail.error:
            return None, run.nanoseconds, replace(run.detail, expected=expected)
        finding = self.rules.judge_alone(case, expected, run.output)
        if finding.verdict is Verdict.ACCEPTED:
            differing = None if finding.got == expected else expected
            return finding.got, run.nanoseconds, replace(run.detail, expected=differing)
        detail = replace(run.detail, verdict=finding.verdict.value, expected=finding.expected)
        if finding.verdict is Verdict.JUDGE_ERROR:
            return None, run.nanoseconds, replace(detail, error=finding.remark)
        if finding.remark:
            stderr = [(detail.stderr or "").rstrip("\n"), finding.remark]
            detail = replace(detail, stderr="\n".join(filter(None, stderr)))
        return finding.got or "", run.nanoseconds, detail
