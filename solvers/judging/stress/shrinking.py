"""Makes a failing file small: fewer cases, then smaller ones, while it fails in the same way."""

from __future__ import annotations

import time
from collections.abc import Iterator

from solvers.grid.problem import GridProblem
from solvers.judging.stress.search import Fault, fault_alone, solved
from solvers.judging.trial import Solved, Trial

_MOST_SECONDS = 45


class Shrinker:
    """`best` is a true fault at every moment, so the work can be broken off."""

    def __init__(self, trial: Trial, fault: Fault) -> None:
        self._trial = trial
        self._deadline = time.monotonic() + _MOST_SECONDS
        self.best = fault
        self.finished = False

    def shrink(self) -> None:
        while self._improve():
            pass
        if len(self.best.cases) > 1:
            # Made smaller, one of the cases may now fail without the others.
            found = fault_alone(self._trial, self.best.cases)
            if isinstance(found, Fault):
                self.best = found
                self.shrink()
        self.finished = time.monotonic() < self._deadline

    def _improve(self) -> bool:
        for cases in self._candidates():
            if time.monotonic() >= self._deadline:
                return False
            outcome = self._trial.run(cases)
            if outcome.verdict is self.best.outcome.verdict:
                self.best = Fault(cases, outcome)
                return True
        return False

    def _candidates(self) -> Iterator[list[Solved]]:
        cases, problem = list(self.best.cases), self._trial.rules.problem
        dropped = len(cases) // 2
        while dropped:
            for start in reversed(range(0, len(cases), dropped)):
                yield cases[:start] + cases[start + dropped :]
            dropped //= 2
        if isinstance(problem, GridProblem):
            for index, case in enumerate(cases):
                for smaller in problem.smaller(bytes(case.case)):
                    yield [*cases[:index], solved(problem, smaller), *cases[index + 1 :]]
