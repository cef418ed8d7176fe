"""Which time limits a package's submissions allow."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from casemill_core.grading.report import JudgedTest, Report
from casemill_core.grading.result import Verdict
from casemill_core.problems.promises import Promise, case_name


class Bound(NamedTuple):
    """The run that comes closest to the limit, from one side."""

    seconds: float
    test: str


def slowest_to_pass(promise: Promise, record: Report) -> Bound:
    tests = (test for each in promise.must_be_fast for test in each.tests_of(record))
    ended = (_bound(test) for test in tests if test["verdict"] != Verdict.TIME_LIMIT)
    return max(ended, default=Bound(0, ""))


def was_cut_short(promise: Promise, record: Report) -> bool:
    tests = (test for each in promise.must_be_fast for test in each.tests_of(record))
    return any(test["verdict"] == Verdict.TIME_LIMIT for test in tests)


def fastest_to_fail(promise: Promise, record: Report, margin: float) -> Bound:
    """Of a judging with `margin` for overtime. It is infinite for a run that had to be stopped."""
    return min(_slow_runs(promise, record, margin), default=Bound(math.inf, ""))


def _slow_runs(promise: Promise, record: Report, margin: float) -> Iterator[Bound]:
    limit = record["time_limit"] or math.inf

    def ended_late(test: JudgedTest) -> bool:
        """One that was stopped took all of its overtime, or waited without using its time."""
        return limit < (test["seconds"] or 0) < limit * margin

    slow = [test for test in record["tests"] if test["verdict"] == Verdict.TIME_LIMIT]
    # Once a run was stopped, the other tests of its folder got no overtime.
    stopped = {posixpath.dirname(test["file"]) for test in slow if not ended_late(test)}
    for requirement in promise.must_be_slow:
        tests = requirement.tests_of(record)
        late = (test for test in tests if test["verdict"] == Verdict.TIME_LIMIT)
        is_open = any(test["verdict"] == Verdict.SKIPPED for test in tests)
        if tests and not is_open and stopped.isdisjoint(posixpath.dirname(t["file"]) for t in late):
            yield max(map(_bound, tests))


def _bound(test: JudgedTest) -> Bound:
    return Bound(test["seconds"] or 0, case_name(test["file"]))
