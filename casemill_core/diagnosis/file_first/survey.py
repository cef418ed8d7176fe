"""Runs the whole file, and where that crashes or passes a limit, finds the cases that do it."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from casemill_core.diagnosis.file_first.ranges import RangeRunner, pieces
from casemill_core.diagnosis.runs.leftovers import least
from casemill_core.diagnosis.runs.threads import each
from casemill_core.diagnosis.runs.trial import allowance
from casemill_core.execution.outcome import Outcome, PacedOutcome
from casemill_core.grading.result import Verdict

# The search ends early for a program that fails nearly everywhere.
_HOPELESS_FAILURES = 50
_MANY_FAILURES = 10
_PATIENCE_SECONDS = 120


@dataclass(slots=True)
class Survey:
    """Each case is in one of `blocks`, or in `failures`, or else was not reached.

    `blocks` are ranges that ran to their end within the limits. `failures` are cases that failed
    alone. `in_company` are cases that ran alone, but not as the last of the given range.
    """

    whole: PacedOutcome
    blocks: dict[range, PacedOutcome] = field(default_factory=dict)
    failures: dict[int, Outcome] = field(default_factory=dict)
    in_company: dict[int, tuple[range, str]] = field(default_factory=dict)
    #: A run of the whole file that has an output to judge, even if it left some times open.
    complete: Outcome | None = None


def survey(runner: RangeRunner, total_seconds: float | None) -> Survey:
    """`total_seconds` ends the run on the whole file, whatever each case takes."""
    whole = runner.paced(runner.all, total_seconds)
    found = Survey(whole, complete=None if whole.run.detail.error else whole.run)
    if whole.nanoseconds is not None and whole.out_of_total_time:
        return found
    started, todo = time.monotonic(), [(runner.all, whole, True)]
    while todo and not _is_hopeless(found, time.monotonic() - started):
        span, run, trusted = todo.pop()
        if _is_sound(run, runner):
            found.blocks[span] = run
        elif len(span) <= 1:
            found.failures.update(dict.fromkeys(span, run.run))
        else:
            todo += reversed(_split(found, runner, span, run, trusted))
    found.blocks |= {span: run for span, run, _ in todo if _is_sound(run, runner)}
    found.blocks = dict(sorted(found.blocks.items(), key=lambda block: block[0].start))
    if found.complete is None and _only_the_sum_was_slow(found):
        apart = sum(run.run.nanoseconds for run in found.blocks.values()) / 1e9
        again = runner.plain(runner.all, allowance(runner.limits, apart))
        found.whole = PacedOutcome.unpaced(again, len(runner.all))
        found.complete = None if again.detail.error else again
    return found


def _split(
    found: Survey, runner: RangeRunner, span: range, run: PacedOutcome, trusted: bool
) -> list[tuple[range, PacedOutcome, bool]]:
    """Run the parts of a range that failed: around the case in hand if that is known, else halves.

    `trusted` is False once the case in hand has proved innocent, as when the crash comes from the
    number of cases. Going on by single cases would then take a run for each.
    """
    at = _case_in_hand(run) if trusted else None
    parts = pieces(span, 2) if at is None else [span[:at], span[at : at + 1], span[at + 1 :]]
    runs = dict(each(runner.paced, filter(None, parts), runner.slots))
    innocent = [not part or _is_sound(runs[part], runner) for part in parts]
    error, too_slow = run.run.detail.error, run.run.detail.verdict == Verdict.TIME_LIMIT
    if error and at and innocent[0] and innocent[1]:
        # A case that takes about the limit passes it on some runs only.
        limit = runner.limits.seconds or 0
        if not too_slow or runs[parts[1]].run.nanoseconds < limit * 1e9 / 2:
            found.in_company[span[at]] = (span[: at + 1], error)
    elif error and all(innocent) and not too_slow:
        roomy = allowance(runner.limits, sum(each.run.nanoseconds for each in runs.values()) / 1e9)
        length = least(
            len(span), lambda n: n > 1 and bool(runner.plain(span[:n], roomy).detail.error)
        )
        found.in_company[span[length - 1]] = (span[:length], error)
    trusted = at is None or bool(at) or not innocent[1]
    return [(part, part_run, trusted) for part, part_run in runs.items()]


def _case_in_hand(run: PacedOutcome) -> int | None:
    """Where a paced run failed. A case that is only just too slow may have ended unstopped."""
    if run.nanoseconds is None:
        return None
    if run.run.detail.error:
        return max(run.reached - 1, 0)
    return run.nanoseconds.index(max(run.nanoseconds))


def _is_sound(run: PacedOutcome, runner: RangeRunner) -> bool:
    """Whether it ended well, and each of its cases is known to have kept to the time limit."""
    limit = runner.limits.seconds
    longest = run.run.nanoseconds if run.nanoseconds is None else max(run.nanoseconds, default=0)
    return not run.run.detail.error and (limit is None or longest <= limit * 1e9)


def _only_the_sum_was_slow(found: Survey) -> bool:
    """The whole file was stopped for its time, and no case of it was too slow."""
    slow = any(run.detail.verdict == Verdict.TIME_LIMIT for run in found.failures.values())
    stopped = found.whole.run.detail.verdict == Verdict.TIME_LIMIT
    return stopped and not slow and not found.in_company and found.whole.reached > 0


def _is_hopeless(found: Survey, seconds: float) -> bool:
    if len(found.failures) >= _HOPELESS_FAILURES and not found.blocks:
        return True
    return (
        len(found.failures) + len(found.in_company) >= _MANY_FAILURES
        and seconds > _PATIENCE_SECONDS
    )
