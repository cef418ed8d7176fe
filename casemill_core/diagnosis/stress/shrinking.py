"""Makes a failing file small: fewer cases, then smaller ones, while it fails in the same way."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from casemill_core.diagnosis.reference import Reference
from casemill_core.diagnosis.stress.search import Counterexample, fault_alone
from casemill_core.diagnosis.stress.trial import TrialCase, solve_case
from casemill_core.grading.result import Verdict
from solvers.batch import Detail
from solvers.limits import Limits

Item = TypeVar("Item")

#: Smaller cases than the given one, boldest first. Repeated use ends.
Smaller = Callable[[bytes], Iterator[bytes]]

_MOST_SECONDS = 45
# A smaller case may break a bound that no layout knows, and send the reference into a loop.
_REFERENCE_SECONDS = 2


def fewer(items: Sequence[Item]) -> Iterator[list[Item]]:
    """The items less a half of them, less a quarter, and so on down to less one."""
    dropped = len(items) // 2
    while dropped:
        for start in reversed(range(0, len(items), dropped)):
            yield [*items[:start], *items[start + dropped :]]
        dropped //= 2


class Shrinker:
    """`best` is a true fault at every moment, so the work can be broken off."""

    def __init__(self, found: Counterexample, reference: Reference) -> None:
        self.best = found
        self.finished = False
        seconds = min(reference.limits.seconds or _REFERENCE_SECONDS, _REFERENCE_SECONDS)
        self._reference = replace(reference, limits=Limits(seconds))
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._refused: set[int] = set()

    def shrink(self, smaller: Smaller) -> None:
        # After a success, those before it would mostly fail again, so they wait for the next pass.
        skipped: int | None = 0
        while skipped is not None:
            place = self._improve(smaller, skipped)
            skipped = 0 if place is None and skipped else place
        if len(self.best.cases) > 1:
            # Made smaller, one of the cases may now fail without the others.
            found = fault_alone(self.best.trial, self.best.cases)
            if isinstance(found, Counterexample):
                self.best = found
                self.shrink(smaller)
        self.finished = time.monotonic() < self._deadline

    def _improve(self, smaller: Smaller, skipped: int) -> int | None:
        """The place among the candidates of the first that still fails."""
        best = self.best
        known = {each.case: each for each in best.cases}
        for place, cases in islice(enumerate(self._candidates(smaller)), skipped, None):
            if time.monotonic() >= self._deadline:
                return None
            if (key := hash(tuple(cases))) in self._refused:
                continue
            self._refused.add(key)
            solved = [each for case in cases if (each := known.get(case) or self._solved(case))]
            if len(solved) == len(cases):
                result = best.trial.run(solved)
                if result.verdict is best.result.verdict:
                    self.best = Counterexample(best.trial, solved, result)
                    return place
        return None

    def _candidates(self, smaller: Smaller) -> Iterator[list[bytes]]:
        cases = [each.case for each in self.best.cases]
        yield from fewer(cases)
        for index, case in enumerate(cases):
            for other in smaller(case):
                yield [*cases[:index], other, *cases[index + 1 :]]

    def _solved(self, case: bytes) -> TrialCase | None:
        """None unless the reference accepts the case: it ends well, with an answer that holds."""
        trial = self.best.trial
        solved = solve_case(self._reference, case, trial.preamble)
        if isinstance(solved, Detail):
            return None
        if not solved.expected.strip() and all(each.expected.strip() for each in self.best.cases):
            return None
        holds = trial.judge([solved], trial.output_of([solved])).verdict is Verdict.ACCEPTED
        return solved if holds else None
