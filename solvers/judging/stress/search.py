"""Generates files, small ones first, until a program is wrong on one."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from solvers.batch import Batch
from solvers.errors import ProblemError, SolversError
from solvers.grid.problem import GridProblem
from solvers.judging.trial import Outcome, Solved, Trial
from solvers.judging.verdict import Verdict
from solvers.limits import Limits
from solvers.packs.pack import Pack
from solvers.problem import Problem
from solvers.source import Source

_REFERENCE_LIMITS = Limits(seconds=60)
_LARGEST_OTHER_SIZE = 100
_CASES_CARRIED_OVER = 4


@dataclass(frozen=True, slots=True)
class Fault:
    """A file on which the program was wrong. It is not `steady` if a second run was right."""

    cases: Sequence[Solved]
    outcome: Outcome
    steady: bool = True


def solved(problem: Problem, case: bytes) -> Solved:
    results = problem.solve_batch(Batch.of(1, [(1, case)]), _REFERENCE_LIMITS)
    if (answer := results.answers[0]) is None:
        shown = b"".join(problem.write([case], 1))[:500].decode(errors="replace").rstrip()
        error = results.details[0].error
        raise SolversError(f"the solver of {problem.name} failed on this input: {error}\n{shown}")
    return Solved(case, answer)


def fault_alone(trial: Trial, cases: Sequence[Solved]) -> Fault | list[Solved]:
    """The smallest case that fails alone, or else all of them with the time that each took."""
    timed = list(cases)
    for index in sorted(range(len(cases)), key=lambda index: len(cases[index].case)):
        outcome = trial.run([cases[index]])
        if not outcome.right:
            return Fault([cases[index]], outcome)
        timed[index] = replace(cases[index], alone=outcome.alone, seconds=outcome.seconds)
    return timed


class Search:
    """The files depend only on the seed and the largest size."""

    def __init__(self, trial: Trial, seed: int, largest: int | None) -> None:
        self._trial = trial
        self._problem = problem = trial.rules.problem
        self._random = Random(str(seed))
        self._single = isinstance(problem, Pack) and problem.manifest.format.framing.kind == "one"
        self._earlier: list[Solved] = []
        if isinstance(problem, GridProblem):
            self._smallest = 2
            self._largest = largest or problem.layout.statement_sides[-1]
            problem.generate(0, self._largest, seed)  # Refuses a bad size now, not minutes later.
        else:
            self._smallest, self._largest = 1, largest or _LARGEST_OTHER_SIZE
        self._sizes = self._rising_sizes()
        self.cases_tried = 0
        self.largest_tried = 0

    def step(self) -> Fault | None:
        """Try one more file, and one of its cases alone."""
        size = next(self._sizes)
        try:
            fresh = self._generate(size)
        except ProblemError:
            if size == 1 < self._largest:  # Many generators have no case of size 1.
                return None
            raise
        self.cases_tried += len(fresh)
        self.largest_tried = max(self.largest_tried, size)
        # A large case before a small one is what shows most forgotten resets.
        cases = fresh + self._earlier
        self._random.shuffle(cases)
        if not self._single:
            self._earlier = cases[:_CASES_CARRIED_OVER]
            if not (outcome := self._trial.run(cases)).right and (
                fault := self._confirm(cases, outcome)
            ):
                return fault
        found = fault_alone(self._trial, [self._random.choice(fresh)])
        return found if isinstance(found, Fault) else None

    def _confirm(self, cases: list[Solved], first: Outcome) -> Fault | None:
        found = fault_alone(self._trial, cases)
        if isinstance(found, Fault):
            return found
        if not (outcome := self._trial.run(found)).right:
            return Fault(found, outcome)
        # The first run had one case's time for all, and had to guess where a checked answer ends.
        if first.verdict is Verdict.TIME_LIMIT or self._trial.rules.checker:
            return None
        return Fault(cases, first, steady=False)

    def _generate(self, size: int) -> list[Solved]:
        if isinstance(self._problem, GridProblem):
            count = max(2, min(60, 50_000 // size**2))
        else:
            count = 1 if self._single else 6
        text = b"".join(self._problem.generate(count, size, self._random.randrange(2**31)))
        batches = self._problem.read(Source(io.BytesIO(text), "<generator>"))
        return [solved(self._problem, case) for batch in batches for case in batch]

    def _rising_sizes(self) -> Iterator[int]:
        """Up to the largest and round again, lingering on small sizes, where most faults show."""
        while True:
            size = self._smallest
            while size < self._largest:
                yield from [size] * (3 if 1 < size <= 8 else 1)
                size += self._random.randint(1, max(1, size // 4))
            yield self._largest
