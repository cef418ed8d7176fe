"""Finds cases that are right alone and wrong after others: the forgotten reset."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from casemill_core.diagnosis.bisection import least
from casemill_core.diagnosis.blame import Findings
from casemill_core.diagnosis.comparer import Comparer
from casemill_core.diagnosis.runner import Runner, allowance
from casemill_core.execution.outcome import Outcome
from casemill_core.formats.cutting import cut_at_marks
from casemill_core.grading.result import Verdict

# Wrong cases run alone so many at a time, for about so long.
_AT_ONCE, _SECONDS = 20, 3


class Showing(NamedTuple):
    """A short range whose last case goes wrong. With `is_pair`, its two ends alone do too."""

    span: range
    is_pair: bool


def suspects(found: Findings) -> list[int]:
    """Of missing answers in a row only the first is one, since the program may have ended there."""
    wrong, missing = (
        {index for index, result in found.bad.items() if result.verdict is verdict}
        for verdict in (Verdict.WRONG_ANSWER, Verdict.MISSING)
    )
    return sorted((wrong - found.unended) | {at for at in missing if at - 1 not in missing})


def runs_alone(
    runner: Runner, indexes: Sequence[int], patient: bool
) -> Iterator[tuple[int, Outcome]]:
    """Of all these cases if `patient`, and else of as many as a few seconds allow."""
    deadline = time.monotonic() + _SECONDS
    for at in range(0, len(indexes), _AT_ONCE):
        yield from runner.all_alone(indexes[at : at + _AT_ONCE]).items()
        if not patient and time.monotonic() > deadline:
            return


def ends_wrong(
    runner: Runner, comparer: Comparer, index: int, expected: bytes
) -> Callable[[Outcome, int], bool]:
    """Tells whether a run of so many cases, of which this is the last, is wrong on it."""
    lines = comparer.body(runner.alone(index).output).rstrip().count(b"\n") + 1

    def is_wrong(run: Outcome, count: int) -> bool:
        cut = cut_at_marks(run.output, count, comparer.file.format.style)
        tail = b"\n".join(comparer.body(run.output).rstrip().split(b"\n")[-lines:]) + b"\n"
        piece = cut[count - 1] if cut else tail
        return not comparer.judge(index, expected, piece or b"", count).accepted

    return is_wrong


def shortest_showing(
    runner: Runner, span: range, is_wrong: Callable[[Outcome, int], bool] | None = None
) -> Showing:
    """The last case of `span` fails, or `is_wrong`, after the others. Find few that do the same."""

    def shows(indexes: Sequence[int]) -> bool:
        run = runner.run(indexes, allowance(runner.limits, runner.longest))
        return bool(run.detail.error or (is_wrong and is_wrong(run, len(indexes))))

    span = span[-least(len(span), lambda length: shows(span[-length:])) :]
    # Without its first case the range does not show it, so that case may be all it takes.
    return Showing(span, len(span) == 2 or shows([span[0], span[-1]]))
