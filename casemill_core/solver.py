"""A solver answers batches: a kernel, a function, a process per case, or a process for many."""

from __future__ import annotations

import math
from typing import Protocol

from solvers.batch import Batch, Results
from solvers.limits import NO_LIMITS, Limits


class Solver(Protocol):
    @property
    def keeps_own_limits(self) -> bool:
        """True if `solve_batch` itself stops a case that passes a limit."""

    @property
    def start_up_seconds(self) -> float:
        """What each call of `solve_batch` costs before its first case. Tasks are sized by it.

        Above 0 only for a process that many cases share, which cannot be broken off between them.
        """

    def prepare(self) -> None:
        """Build or load the solver, outside any case's time. Raises BuildError."""

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        """Results of the batch's first cases: at least one, and about `budget` seconds of them."""
