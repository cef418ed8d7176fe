"""A problem taken apart into what the pipeline works with: a format and a solver.

`Problem` is public and subclassed by plug-ins, so it gains no attribute that one could clash with.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from casemill_core.formats.style import Style
from solvers.limits import NO_LIMITS, Limits
from solvers.problem import Problem

if TYPE_CHECKING:
    from casemill_core.execution.executable import Executable
    from casemill_core.formats.format import Format
    from casemill_core.solver import Solver
    from solvers.batch import Batch, Results
    from solvers.source import Source


class Parts(NamedTuple):
    """`solver` is None for a problem that can only be validated and checked.

    Programs are given as functions that build them, so that taking a problem apart runs nothing.
    """

    format: Format
    solver: Solver | None
    #: True if a process may answer many cases.
    shares: bool = False
    #: The solver, where it is a program.
    program: Callable[[], Executable] | None = None
    checker: Callable[[], Executable] | None = None
    interactor: Callable[[], Executable] | None = None
    #: What counts as right, as `Rules.from_data` takes it.
    rules: Mapping[str, Any] = MappingProxyType({})
    #: Looks for faults of the problem itself, in some ended cases of a job of so many. Returns
    #: remarks, or raises ProblemError.
    audit: Callable[[Batch, Results, int], list[str]] | None = None
    generator: Callable[[], Executable] | None = None
    #: The solver with a process for each case, where `solver` may share one.
    isolated_solver: Solver | None = None


class ComposedProblem(Problem):
    """A problem that is made of parts, and is only their public front."""

    @property
    @abstractmethod
    def parts(self) -> Parts: ...


def parts_of(problem: Problem) -> Parts:
    if isinstance(problem, ComposedProblem):
        return problem.parts
    return Parts(_OwnFormat(problem), _OwnSolver(problem) if problem.can_solve else None)


@dataclass(frozen=True, slots=True)
class _OwnFormat:
    """The format that a built-in problem or a plug-in has as its methods."""

    problem: Problem

    @property
    def style(self) -> Style:
        return Style()

    def read(self, source: Source) -> Iterator[Batch]:
        return self.problem.read(source)

    def write(self, cases: Iterable[bytes], count: int, preamble: bytes = b"") -> Iterator[bytes]:
        return self.problem.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.problem.join(answers, first)

    def output(self, answers: Sequence[str], first: int, total: int) -> bytes:
        return self.problem.join(answers, first).encode(errors="replace") if answers else b""


@dataclass(frozen=True, slots=True)
class _OwnSolver:
    """The solver that a built-in problem or a plug-in has as its methods."""

    problem: Problem
    start_up_seconds: float = 0

    @property
    def keeps_own_limits(self) -> bool:
        return self.problem.keeps_own_limits

    def prepare(self) -> None:
        self.problem.prepare()

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        return self.problem.solve_batch(batch, limits, budget)
