"""One task, in a pool child: claim, solve, store. It never talks to the broker."""

import os
import time
from array import array
from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import partial
from typing import TypeVar, cast

from db import results, tasks
from db.case_rows import TaskResult
from db.database import Database
from db.errors import StoreError, UnreachableError
from solvers.batch import Batch, Detail, Results
from solvers.builtin import builtin, builtin_names
from solvers.errors import BuildError, SolversError, printable
from solvers.limits import Limits
from solvers.problem import Problem
from worker import failure_policy
from worker.batches import unpacked
from worker.events import Claimed, Countdown, Ended, Events, Finished, Trouble
from worker.logs import log, place

Value = TypeVar("Value")

# No case starts later than this into a task. That bounds how long a cancel takes, and lets
# cases that prove slow travel alone.
SLICE_SECONDS = 0.25
_TASK_SECONDS = 0.04
# The limit itself is judged on measured time. The kill is for a case that never returns.
_KILL_MARGIN_SECONDS = 0.5
_REBUILD_SECONDS = 10
# Below this, a commit of its own would be much of what the task costs.
_QUICK_SECONDS = 0.02
_SLIGHT_CHARACTERS = 300


class TaskRunner:
    def __init__(
        self, database: Database, events: Events, worker: str, problems: Iterable[Problem]
    ) -> None:
        self._database = database
        self._events = events
        self._worker = worker
        self._problems = {(problem.name, problem.version): problem for problem in problems}
        self._prepared: set[Problem] = set()
        self._broken: dict[Problem, tuple[float, str]] = {}

    def run(self, task: int, celery_id: str) -> None:
        began = time.monotonic()
        work = self._patiently(partial(tasks.claim, self._database, task, self._worker, celery_id))
        if work is None:
            return
        lease = work.lease
        if (problem := self._find(work.job)) is None:
            # The job has moved to another version of its solver since this message was sent.
            self._patiently(partial(tasks.hand_back, self._database, lease))
            time.sleep(SLICE_SECONDS)
            return
        assert work.input
        batch = unpacked(work.input, lease.first_case, lease.last_case)
        claimed = Claimed(os.getpid(), celery_id, lease, work.job, batch.lines[0])
        self._events.send(claimed)
        if failure_policy.keeps_losing_workers(lease):
            stored = self._patiently(
                partial(failure_policy.after_lost_workers, self._database, claimed)
            )
            self._events.send(Ended(claimed.pid, stored))
            return
        outcome = self._outcome(problem, claimed, batch)
        seconds = time.monotonic() - began
        if seconds < _QUICK_SECONDS and _is_slight(outcome):
            self._events.send(Finished(claimed.pid, outcome._replace(seconds=seconds)))
            return
        stored = self._patiently(partial(results.store, self._database, [outcome]))
        self._events.send(Ended(claimed.pid, stored))
        if stored.lost:
            log.warning("the lease was lost, so this result is dropped", extra=place(claimed))

    def _outcome(self, problem: Problem, claimed: Claimed, batch: Batch) -> TaskResult:
        try:
            self._prepare(problem)
        except SolversError as error:
            found = _all_failed(len(batch), f"the solver cannot be used: {error}")
        else:
            found = self._solve(problem, claimed, batch)
        remarks = _remarks(found)
        seconds = sum(found.nanoseconds) / 1e9
        log.info("solved in %.6f s", seconds, extra=place(claimed, len(found)))
        for index, remark in remarks.items():
            if remark.error is not None:
                where = {"job": claimed.job.id, "case": batch.first + index}
                log.warning("failed: %s", remark.error, extra=where)
        # Cases are left only when the slice is used up.
        rest_size = max(1, int(len(found) * _TASK_SECONDS / max(seconds, SLICE_SECONDS)))
        times = found.nanoseconds
        return TaskResult(claimed.lease, batch.lines, times, found.answers, remarks, rest_size)

    def _solve(self, problem: Problem, claimed: Claimed, batch: Batch) -> Results:
        limits = Limits(claimed.job.time_limit, claimed.job.memory_limit)
        if limits.seconds is None or problem.keeps_own_limits:
            return problem.solve_batch(batch, limits, SLICE_SECONDS)
        last_start = SLICE_SECONDS if len(batch) > 1 else 0
        patience = last_start + limits.seconds + _KILL_MARGIN_SECONDS
        self._events.send(Countdown(claimed.pid, patience))
        found = problem.solve_batch(batch, limits, SLICE_SECONDS)
        self._events.send(Countdown(claimed.pid, None))
        return found

    def _find(self, job: tasks.Terms) -> Problem | None:
        key = job.problem, job.version
        if key not in self._problems and not job.version and job.problem in builtin_names():
            self._problems[key] = builtin(job.problem)
        return self._problems.get(key)

    def _prepare(self, problem: Problem) -> None:
        if problem in self._prepared:
            return
        # A broken build is not tried again for every task of its job.
        if problem in self._broken and time.monotonic() < self._broken[problem][0]:
            raise BuildError(self._broken[problem][1])
        try:
            problem.prepare()
        except SolversError as error:
            self._broken[problem] = time.monotonic() + _REBUILD_SECONDS, str(error)
            raise
        self._prepared.add(problem)

    def _patiently(self, step: Callable[[], Value]) -> Value:
        """Ride out an outage. There is nothing else that this process could do meanwhile."""
        tries = 0
        while True:
            try:
                return step()
            except StoreError as error:
                if tries == 0 and not isinstance(error, UnreachableError):
                    self._events.send(Trouble(str(error)))
                tries += 1
                time.sleep(min(0.05 * tries, 0.5))


def _all_failed(cases: int, error: str) -> Results:
    detail = Detail("\n".join(map(printable, error[:2000].split("\n"))), "runtime-error")
    return Results([None] * cases, array("q", [0]) * cases, dict.fromkeys(range(cases), detail))


def _is_slight(outcome: TaskResult) -> bool:
    """One case that fits a datagram, and that cannot spoil the commit which it will share."""
    if not outcome.lease.size == len(outcome.answers) == len(outcome.nanoseconds) == 1:
        return False
    fields = (*outcome.answers, *astuple(cast("Detail", outcome.details.get(0, Detail()))))
    texts: list[str | None] = [field for field in fields if isinstance(field, str)]
    return sum(len(text or "") for text in texts) <= _SLIGHT_CHARACTERS and _storable(texts)


def _remarks(found: Results) -> dict[int, Detail]:
    """Also fails every case whose answer cannot be stored."""
    if found.details or not _storable(found.answers):
        for index, answer in enumerate(found.answers):
            detail = found.details.get(index)
            if (detail is None or detail.error is None) and not _storable([answer]):
                error = f"the answer is not text, or holds NUL: {printable(repr(answer), 80)}"
                found.answers[index], found.details[index] = None, Detail(error, "runtime-error")
    return found.details


def _storable(answers: list[str | None]) -> bool:
    """A plug-in may return anything, and PostgreSQL takes only UTF-8 without NUL."""
    try:
        return b"\0" not in "".join(answers).encode()  # type: ignore[arg-type]
    except (TypeError, UnicodeError):
        return False
