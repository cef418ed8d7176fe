"""Tries generated files until a program is wrong on one."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from casemill_core.diagnosis.reference import Reference
from casemill_core.diagnosis.stress.supply import Supply
from casemill_core.diagnosis.stress.trial import Trial, TrialCase, TrialResult, solve_case
from casemill_core.grading.result import Verdict
from casemill_core.grading.text import trimmed
from solvers.batch import Batch, Detail
from solvers.errors import SolversError, printable

_CASES_CARRIED_OVER = 4
_FILES_KEPT = 40
_BYTES_KEPT = 1 << 20
_ENOUGH_TO_JUDGE_BY = 5


@dataclass(frozen=True, slots=True)
class Counterexample:
    """A file on which the program was wrong. It is not `steady` if a second run was right."""

    trial: Trial
    cases: Sequence[TrialCase]
    result: TrialResult
    steady: bool = True

    @property
    def file(self) -> bytes:
        return self.trial.input_of([each.case for each in self.cases])


def fault_alone(trial: Trial, cases: Sequence[TrialCase]) -> Counterexample | list[TrialCase]:
    """The smallest case that fails alone, or else all of them with the time that each took."""
    timed = list(cases)
    for index in sorted(range(len(cases)), key=lambda index: len(cases[index].case)):
        result = trial.run([cases[index]])
        if not result.right:
            return Counterexample(trial, [cases[index]], result)
        timed[index] = replace(cases[index], nanoseconds=result.run.nanoseconds)
    return timed


class Search:
    """With `single`, a file holds exactly one case. `samples` are some of the files so far."""

    def __init__(
        self, trial: Trial, reference: Reference, supply: Supply, seed: int, single: bool
    ) -> None:
        self.reference = reference
        self.supply = supply
        self.cases_tried = 0
        self.samples: deque[Batch] = deque(maxlen=_FILES_KEPT)
        self._trial = trial
        self._random = Random(f"{seed} order")
        self._single = single
        self._earlier: list[TrialCase] = []
        self._has_answered = False

    def step(self) -> Counterexample | None:
        """Try one more file, and one of its cases alone."""
        if not (file := self.draw()):
            return None
        if file.preamble != self._trial.preamble:
            self._trial = replace(self._trial, preamble=file.preamble)
            self._earlier = []
        fresh = [self._solved(case) for case in file]
        self.cases_tried += len(fresh)
        if not self._single:
            # A large case before a small one is what shows most forgotten resets.
            cases = fresh + self._earlier
            self._random.shuffle(cases)
            self._earlier = cases[:_CASES_CARRIED_OVER]
            if not (result := self._trial.run(cases)).right and (
                found := self._confirm(cases, result)
            ):
                return found
        alone = fault_alone(self._trial, [self._random.choice(fresh)])
        return alone if isinstance(alone, Counterexample) else None

    def draw(self) -> Batch:
        file = self.supply.next_file()
        if file and (len(file.data) <= _BYTES_KEPT or not self.samples):
            self.samples.append(file)
        return file

    def doubt(self) -> str | None:
        """Why the search so far, which found nothing, proves nothing."""
        if self.cases_tried and not self._has_answered:
            return "the reference solver printed nothing for any case"
        files = [file.data for file in self.samples]
        if len(files) >= _ENOUGH_TO_JUDGE_BY and len(set(files)) == 1:
            return "the generator always printed the same; its first argument must be its seed"
        return None

    def _solved(self, case: bytes) -> TrialCase:
        if isinstance(solved := solve_case(self.reference, case, self._trial.preamble), Detail):
            lines = self._trial.input_of([case])[:500].decode(errors="replace").splitlines()
            head = f"{Verdict.JUDGE_ERROR}: {solved.error}. Its input was:"
            raise SolversError("\n".join([head, *map(printable, lines)]))
        self._has_answered |= bool(trimmed(solved.expected))
        return solved

    def _confirm(self, cases: list[TrialCase], first: TrialResult) -> Counterexample | None:
        found = fault_alone(self._trial, cases)
        if isinstance(found, Counterexample):
            return found
        result = self._trial.run(found)
        if not result.right and result.verdict is not Verdict.UNKNOWN:
            return Counterexample(self._trial, found, result)
        # The first run had one case's time for all, and had to guess where a checked answer ends.
        if first.verdict is Verdict.TIME_LIMIT or self._trial.checker:
            return None
        return Counterexample(self._trial, cases, first, steady=False)
