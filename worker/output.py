"""Putting a job's answers, or its inputs, back together in case order, as a stream."""

from collections.abc import Iterator
from typing import cast

from db import cases, inputs
from db.database import Database
from db.errors import JobGoneError
from solvers.batch import Batch
from solvers.builtin import builtin_names
from solvers.problem import Problem
from worker.batches import unpacked

MISSING = "?"
_PAGE_BYTES = 2 << 20
# A built-in problem's answers are short. Any other's may turn long without warning.
_MOST_BUILT_IN = 50_000
_MOST_OTHER = 1000


def output(
    database: Database, job: int, total: int, problem: Problem, *, partial: bool
) -> Iterator[bytes]:
    """The judge output. Pages start small and grow, since one answer may be megabytes."""
    first, size = 1, 8
    most = _MOST_BUILT_IN if problem.name in builtin_names() else _MOST_OTHER
    while first <= total:
        answers = cases.answers(database, job, first, min(first + size - 1, total))
        if None in answers:
            if not partial:
                raise JobGoneError
            answers = [MISSING if answer is None else answer for answer in answers]
        page = problem.join(cast("list[str]", answers), first).encode()
        yield page
        first += len(answers)
        fitting = len(answers) * _PAGE_BYTES // max(len(page), 1)
        size = max(1, min(size * 8, fitting, most))


def batches(database: Database, job: int, first: int, last: int) -> Iterator[Batch]:
    while first <= last:
        stored = inputs.holding(database, job, first)
        if stored is None:
            raise JobGoneError
        yield unpacked(stored, first, last)
        first = stored.last_case + 1
