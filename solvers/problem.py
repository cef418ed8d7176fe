"""The interface that every problem offers."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from solvers.batch import Batch, Detail, Results
from solvers.errors import ProblemError, printable
from solvers.limits import NO_LIMITS, Allowance, Limits

if TYPE_CHECKING:
    from solvers.source import Source


class Problem(ABC):
    """A multi-case format and its solver.

    A case is `bytes` in an encoding of the problem's choice. Jobs store it, so a later version of
    a problem must still read what an earlier one made.
    """

    name: str
    title: str = ""
    #: Empty for built-in problems. A job runs only on workers that have the same version.
    version: str = ""
    #: Names that `generate` takes as `family`.
    families: tuple[str, ...] = ()
    can_solve: bool = True
    #: True if `solve_batch` itself stops a case that passes a limit.
    keeps_own_limits: bool = False
    #: What each call of `solve_batch` costs before its first case. Tasks are sized by it.
    start_up_seconds: float = 0

    @abstractmethod
    def read(self, source: Source) -> Iterator[Batch]:
        """Cut a stream into batches, each worth about one task. Raises InputError."""

    def read_small(self, source: Source) -> Iterator[Batch]:
        """As `read`, for batches that are solved at once and so should stay in the cache."""
        return self.read(source)

    @abstractmethod
    def solve(self, case: bytes) -> str:
        """The answer to one case, without a final line end."""

    @abstractmethod
    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        """A valid input file that holds these `count` cases, in pieces."""

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        """The judge output of cases `first` onwards. Neighbouring pieces can be concatenated."""
        return "\n".join(answers) + "\n" if answers else ""

    def prepare(self) -> None:  # noqa: B027 (most problems have nothing to build)
        """Build or load the solver, once, outside any case's time. Raises BuildError."""

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        """Solve and time cases in order. Past `budget` seconds no further case starts.

        The first case always runs. A case that raises or passes a limit fails alone. A solver
        that never returns can only be stopped from outside its process.
        """
        return solve_each(self.solve, batch, limits, budget)

    def quick_output(self, batch: Batch) -> bytes | None:
        """A batch's judge output, where that is quicker to get without a result for each case.

        None tells the caller to use `solve_batch` and `join`, which also report failed cases.
        """
        return None

    def generate(
        self, cases: int, size: int, seed: int, family: str | None = None
    ) -> Iterator[bytes]:
        """A valid input file, in pieces, that depends only on the arguments."""
        raise ProblemError(f"{self.name} has no generator")


def solve_each(
    solve: Callable[[bytes], str], batch: Batch, limits: Limits, budget: float
) -> Results:
    """`Problem.solve_batch` for a function that answers one case in this process."""
    results = Results()
    allowance = Allowance(budget)
    for case in batch:
        answer, detail = None, None
        started = time.perf_counter_ns()
        try:
            with limits.capping_memory():
                started = time.perf_counter_ns()
                answer = solve(case)
                ended = time.perf_counter_ns()
        except MemoryError:
            ended, detail = time.perf_counter_ns(), limits.out_of_memory()
        except (Exception, SystemExit) as error:
            reason = printable(f"{type(error).__name__}: {error}", 500)
            ended, detail = time.perf_counter_ns(), Detail(reason, "runtime-error")
        results.add(answer, ended - started, detail)
        if allowance.is_spent_after(results.answers[-1]):
            break
    limits.fail_slow_cases(results)
    return results
