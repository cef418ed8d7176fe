"""Finds cases that are right alone and wrong after others: the forgotten reset."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from casemill_core.diagnosis.runs.trial import Trial, TrialCase, TrialResult
from casemill_core.grading.result import Result, Verdict

_MOST_TRIED_FOR_A_RANGE = 5


@dataclass(frozen=True, slots=True)
class Leftovers:
    """Both hold indexes into the job's cases. `shown_by` is the first and last of a range."""

    bad: dict[int, Result]
    shown_by: tuple[int, int] | None = None


def find_leftovers(
    trial: Trial, indexes: Sequence[int], cases: Sequence[TrialCase], whole: TrialResult
) -> Leftovers:
    """`cases` all passed alone, have these indexes, and gave `whole` as one file."""
    bad = whole.comparison.bad
    if whole.error:
        # What a dying program printed is mostly lost in its buffers, so shorter files must tell.
        length = least(len(cases), lambda n: n > 1 and bool(trial.run(cases[:n]).error))
        earlier = trial.run(cases[: length - 1]).comparison.bad if length > 2 else {}
        last = failure_in_company(whole.error, cases[length - 1].expected)
        bad = {**earlier, length - 1: last}
    findings = {index: as_leftover(finding) for index, finding in bad.items()}
    ends = sorted(i for i, finding in findings.items() if finding.verdict is Verdict.LEFTOVER_STATE)
    shown_by = _showing_range(trial, indexes, cases, ends)
    return Leftovers({indexes[index]: finding for index, finding in findings.items()}, shown_by)


def failure_in_company(error: str, expected: str | None) -> Result:
    remark = f"after the cases before it, the program {error}"
    return Result(Verdict.LEFTOVER_STATE, expected, None, remark)


def as_leftover(finding: Result) -> Result:
    """What a finding in company means for a case that is right alone."""
    if finding.verdict in (Verdict.JUDGE_ERROR, Verdict.UNKNOWN):
        return finding
    return replace(finding, verdict=Verdict.LEFTOVER_STATE)


def least(most: int, holds: Callable[[int], bool]) -> int:
    """A small number for which `holds`, given that it does for `most`. Small ones go first."""
    low, high = 0, 1
    while high < most and not holds(high):
        low, high = high, 2 * high
    high = min(high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def _showing_range(
    trial: Trial, indexes: Sequence[int], cases: Sequence[TrialCase], ends: Sequence[int]
) -> tuple[int, int] | None:
    """A short run that ends in a bad case; if possible, one with no case that fails alone."""

    def length_ending_at(end: int) -> int:
        def shows(length: int) -> bool:
            if length == 1:
                return False
            result = trial.run(cases[end + 1 - length : end + 1])
            return bool(result.error) or length - 1 in result.comparison.bad

        return least(end + 1, shows)

    ranges = []
    for end in ends[:_MOST_TRIED_FOR_A_RANGE]:
        # The first case can only be upset by what follows it.
        start, stop = (end + 1 - length_ending_at(end), end) if end else (0, len(cases) - 1)
        ranges.append((indexes[start], indexes[stop]))
        if indexes[stop] - indexes[start] == stop - start:
            return ranges[-1]
    return ranges[0] if ranges else None
