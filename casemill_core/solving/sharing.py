"""A program that solves many cases in one process, with a time for each."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from casemill_core.execution.executable import Executable, Outcome, PacedOutcome
from casemill_core.formats.text_format import TextFormat
from casemill_core.solver import Cost
from casemill_core.solving import remarks
from casemill_core.solving.isolation import IsolatedSolver
from casemill_core.solving.outputs import MAX_OUTPUT_BYTES, SharedOutput, answer_alone, lines_alone
from casemill_core.solving.timings import (
    cost_of,
    cost_of_pair,
    is_slow,
    last_case_stands_out,
    shared_results,
)
from solvers.batch import Batch, Detail, Results
from solvers.limits import NO_LIMITS, Limits

#: A process is stopped after this many budgets, so that slow cases reach other workers.
_OVERRUN = 3
#: After slow cases, a group may be this many times as large as the one before.
_GROWTH = 16
#: The share of the runs' time that may go into running some of their cases alone, as witnesses.
_WITNESS_SHARE = 0.05
#: How many later runs of a pack are confirmed too, whatever that costs.
_PACK_WITNESSES = 1


class _Group(NamedTuple):
    """Indexes of cases to run together. `halved` groups came out of one that failed."""

    start: int
    stop: int
    halved: bool = False


class SharedSolver:
    """Only a case that fails alone has failed: a group that crashes or overruns is split.

    A raw format comes with a measured `cost` and a confirmed style. For a pack, `cost` is a guess,
    and the first two cases are run both ways. With `witnessed`, later ones are now and then too.
    """

    keeps_own_limits = True

    def __init__(
        self, program: Executable, format: TextFormat, cost: Cost, *, witnessed: bool = True
    ) -> None:
        self._program = program
        self._format = format
        self._alone = IsolatedSolver(program, format)
        self._cost = cost
        self._is_measured = format.raw
        self._largest = math.inf if format.raw else 2
        self._witnessed = witnessed
        self._witnesses_due = 0 if format.raw else _PACK_WITNESSES
        #: The time that witnesses have earned and not yet spent.
        self._witness_seconds = 0.0
        self._line_counts = {format.style.lines} if format.raw else set()
        self._depends = False

    @property
    def start_up_seconds(self) -> float:
        return 0 if self._depends or is_slow(self._cost) else self._cost.start_up

    def prepare(self) -> None:
        self._program.require()

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        parts: list[Results] = []
        pending = deque([_Group(0, len(batch))] if len(batch) else [])
        deadline = time.monotonic() + budget
        # The last crash that no case has yet been found to cause, and where its group ends.
        crash, crash_stop = "", 0
        while pending and (crash or not parts or time.monotonic() < deadline):
            group = self._next_group(pending, max(deadline - time.monotonic(), budget / 4))
            cases = batch.part(group.start, group.stop)
            outcome = self._solve_group(cases, limits, budget)
            if isinstance(outcome, PacedOutcome):
                pending.extendleft(reversed(list(_smaller(group, outcome))))
                if outcome.run.detail.verdict == "runtime-error":
                    crash, crash_stop = outcome.run.detail.error or "", group.stop
                    if outcome.nanoseconds is not None and outcome.reached:
                        crash_stop = group.start + outcome.reached
                elif outcome.run.detail.error:
                    deadline = time.monotonic() + budget
                continue
            parts.append(outcome)
            if None in outcome.answers:
                crash = ""
            elif crash and group.stop >= crash_stop:
                outcome.remarks.append(remarks.FAILS_IN_COMPANY.format(error=crash))
                crash = ""
        results = Results.merged(parts)
        results.remarks += [remarks.DIFFERS_IN_COMPANY] * self._depends
        return results

    def _next_group(self, pending: deque[_Group], seconds: float) -> _Group:
        """The first pending group, cut down to what should take this long."""
        start_up, per_case = self._cost
        size = min(self._largest, max(seconds, start_up) / max(per_case, 1e-9))
        if self._depends or is_slow(self._cost):
            size = 1
        group = pending.popleft()
        if group.stop - group.start <= size * 1.25:
            return group
        middle = group.start + max(1, int(size))
        if middle < group.stop:
            pending.appendleft(group._replace(start=middle))
        return group._replace(stop=middle)

    def _solve_group(self, cases: Batch, limits: Limits, budget: float) -> Results | PacedOutcome:
        """The cases' results, or else the run that shows why they must be split."""
        if len(cases) == 1:
            run = self._run_alone(cases, 0, limits)
            if self._is_measured and not run.detail.error:
                self._learn(_cost_of_one(run, self._cost), 1)
            return self._alone.record(run, Results())
        allowed = _OVERRUN * (budget + 2 * self._cost.start_up) if self._is_measured else math.inf
        if limits.seconds is not None:
            allowed = min(allowed, limits.seconds * len(cases))
        paced = self._run_together(cases, limits, allowed)
        if paced.out_of_total_time and not paced.reached:
            self._cost = self._cost._replace(start_up=paced.run.nanoseconds / 1e9)
        if paced.run.detail.error:
            return paced
        runs = {at: self._run_alone(cases, at, limits) for at in self._to_run_alone(cases, paced)}
        alone = {index: run.nanoseconds for index, run in runs.items()}
        if self._is_measured:
            self._learn(cost_of(paced, len(cases), self._cost.start_up), len(cases))
        else:
            self._is_measured, self._largest = True, math.inf
            self._learn(cost_of_pair(paced, list(alone.values())), len(cases))
        witnesses = self._answers_of(runs)
        output = SharedOutput(self._format, paced.run.output, len(cases), paced.printed)
        dependent = self._dependent(cases, output, witnesses, limits)
        if dependent is not None and not self._format.raw:
            # A pack's answers are those that its cases give alone.
            self._depends = True
            return paced
        answers = output.cut(self._lines, witnesses if dependent is None else {}) or output.joint()
        results = shared_results(paced, answers, limits, alone) if answers else None
        if results and dependent is not None:
            results.answers[dependent] = None
            results.details[dependent] = Detail(remarks.DEPENDS, "runtime-error")
            results.remarks.append(remarks.SOME_CASE_DEPENDS)
        return results or paced

    def _to_run_alone(self, cases: Batch, paced: PacedOutcome) -> list[int]:
        """Cases to confirm the run by. State that others leave shows most in a small, late one."""
        count = len(cases)
        if not self._is_measured or last_case_stands_out(paced):
            return [0, count - 1]
        late = range(max(count // 2, count - 200), max(count - 1, 2))
        index = min(reversed(late), key=lambda at: cases.offsets[at + 1] - cases.offsets[at])
        seconds = paced.nanoseconds[index] / 1e9 if paced.nanoseconds else self._cost.per_case
        cost = self._cost.start_up + seconds
        self._witness_seconds += _WITNESS_SHARE * paced.run.nanoseconds / 1e9
        if not self._witnessed or not (cost <= self._witness_seconds or self._witnesses_due):
            return []
        self._witness_seconds = max(0, self._witness_seconds - cost)
        self._witnesses_due = max(0, self._witnesses_due - 1)
        return [index]

    def _answers_of(self, runs: Mapping[int, Outcome]) -> dict[int, str]:
        passed = {index: run for index, run in runs.items() if not run.detail.error}
        answers = {index: answer_alone(self._format, run.output) for index, run in passed.items()}
        return {at: text for at, text in answers.items() if text is not None and self._witnessed}

    def _dependent(
        self, cases: Batch, output: SharedOutput, witnesses: dict[int, str], limits: Limits
    ) -> int | None:
        """The index of a witness whose answer depends on the cases before it."""
        if not output.disputes(self._lines, witnesses) or output.lacks(witnesses) is not None:
            return output.lacks(witnesses)
        # Either that or the cut is wrong. A process that starts at the witness tells which.
        index = max(witnesses)
        later = cases.part(index, len(cases))
        run = self._run_together(later, limits, (limits.seconds or math.inf) * len(later)).run
        body = SharedOutput(self._format, run.output, len(later)).body
        return None if body and (output.body or b"").endswith(body) else index

    def _run_alone(self, cases: Batch, index: int, limits: Limits) -> Outcome:
        run = self._alone.run(cases.case(index), cases.preamble, limits)
        if self._witnessed and not run.detail.error:
            self._line_counts.add(lines_alone(self._format, run.output))
        return run

    def _run_together(self, cases: Batch, limits: Limits, seconds: float) -> PacedOutcome:
        head, framed, tail = self._format.frame(cases)
        total = seconds if seconds < math.inf else None
        return self._program.run_paced(head, framed, tail, limits, total, MAX_OUTPUT_BYTES)

    def _learn(self, cost: Cost, count: int) -> None:
        self._largest = 1 if is_slow(cost) else max(self._largest, count * _GROWTH)
        self._cost = cost

    @property
    def _lines(self) -> int:
        """How many lines every answer has had so far, or 0."""
        return max(self._line_counts) if len(self._line_counts) == 1 else 0


def _cost_of_one(run: Outcome, before: Cost) -> Cost:
    seconds = run.nanoseconds / 1e9
    return Cost(min(before.start_up, seconds), max(seconds - before.start_up, 0))


def _smaller(group: _Group, paced: PacedOutcome) -> Iterator[_Group]:
    """The case at which the run ended, and those on either side of it; or else two halves."""
    start, stop, halved = group
    if paced.run.detail.error and paced.nanoseconds is not None and paced.reached and not halved:
        suspect = start + paced.reached - 1
        parts = [
            _Group(start, suspect, True),
            _Group(suspect, suspect + 1),
            _Group(suspect + 1, stop),
        ]
    else:
        middle = (start + stop) // 2
        parts = [_Group(start, middle, halved), _Group(middle, stop, halved)]
    return (part for part in parts if part.stop > part.start)
