"""Finds cases that are right alone and wrong after others: the forgotten reset."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from solvers.judging.rules import Finding
from solvers.judging.trial import Outcome, Solved, Trial
from solvers.judging.verdict import Verdict

_MOST_TRIED_FOR_A_RANGE = 5


@dataclass(frozen=True, slots=True)
class Leftovers:
    """`bad` is keyed by case number. `shown_by` is a range of cases that shows the fault."""

    whole: Outcome
    bad: dict[int, Finding]
    shown_by: tuple[int, int] | None = None


def find_leftovers(trial: Trial, numbers: Sequence[int], cases: Sequence[Solved]) -> Leftovers:
    """Run `cases`, which all passed alone and have these numbers, as one file."""
    whole = trial.run(cases)
    bad = whole.comparison.bad
    if whole.detail.error:
        # What a dying program printed is mostly lost in its buffers, so shorter files must tell.
        length = _least(len(cases), lambda n: n > 1 and bool(trial.run(cases[:n]).detail.error))
        earlier = trial.run(cases[: length - 1]).comparison.bad if length > 2 else {}
        remark = f"after the cases before it, the program {whole.detail.error}"
        last = Finding(Verdict.LEFTOVER_STATE, cases[length - 1].expected, None, remark)
        bad = {**earlier, length - 1: last}
    findings = {
        numbers[index]: finding
        if finding.verdict is Verdict.JUDGE_ERROR
        else replace(finding, verdict=Verdict.LEFTOVER_STATE)
        for index, finding in bad.items()
    }
    return Leftovers(whole, findings, _showing_range(trial, numbers, cases, sorted(bad)))


def _showing_range(
    trial: Trial, numbers: Sequence[int], cases: Sequence[Solved], bad: Sequence[int]
) -> tuple[int, int] | None:
    """A short run that ends in a bad case; if possible, one with no case that fails alone."""

    def length_ending_at(end: int) -> int:
        def shows(length: int) -> bool:
            if length == 1:
                return False
            outcome = trial.run(cases[end + 1 - length : end + 1])
            return bool(outcome.detail.error) or length - 1 in outcome.comparison.bad

        return _least(end + 1, shows)

    ranges = []
    for end in bad[:_MOST_TRIED_FOR_A_RANGE]:
        # The first case can only be upset by what follows it.
        start, stop = (end + 1 - length_ending_at(end), end) if end else (0, len(cases) - 1)
        ranges.append((numbers[start], numbers[stop]))
        if numbers[stop] - numbers[start] == stop - start:
            return ranges[-1]
    return ranges[0] if ranges else None


def _least(most: int, holds: Callable[[int], bool]) -> int:
    """A small number for which `holds`, given that it does for `most`. Small ones go first."""
    low, high = 0, 1
    while high < most and not holds(high):
        low, high = high, 2 * high
    high = min(high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
