"""What every pack has, on this disk or published, and how other problems stand in for that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from casemill_core.formats.format import Format, ProblemFormat
from solvers.errors import ProblemError
from solvers.problem import Problem

if TYPE_CHECKING:
    from casemill_core.execution.executable import Executable
    from casemill_core.execution.sandbox import Sandbox
    from casemill_core.formats.text_format import TextFormat
    from casemill_core.solver import Solver
    from solvers.batch import Batch, Results
    from solvers.source import Source

_SHARED_BATCH = 5000


class BasePack(Problem):
    """Its format is plain data. As it stands, it has no code: only a sandbox may run that."""

    format: TextFormat
    #: True if a process may answer many cases.
    share: bool
    #: True if the solver is a program, and no function.
    has_program: bool
    is_interactive: bool
    #: The keys that say what counts as right, as far as they are given.
    rules: Mapping[str, Any]

    def read(self, source: Source) -> Iterator[Batch]:
        return self.format.read(source, _SHARED_BATCH) if self.share else self.format.read(source)

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return self.format.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.format.join(answers, first)

    def solve(self, case: bytes) -> str:
        self._refuse()

    def solver(self, isolate: bool = False) -> Solver:
        """With `isolate`, one that gives each case a process."""
        self._refuse()

    def program(self) -> Executable:
        """The solver, where `has_program`."""
        self._refuse()

    def helper(
        self, key: Literal["checker", "interactor", "generator"], sandbox: Sandbox | None = None
    ) -> Executable | None:
        """Built, if the pack has one. `sandbox` is for a source file of a pack on this disk."""
        self._refuse()

    def audit(self, cases: Batch, results: Results, total: int) -> list[str]:
        """Remarks on faults of the pack, by some ended cases of a job. Raises ProblemError."""
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise ProblemError(f"{self.name} is published code, which runs only in a sandbox")


def as_pack(problem: Problem | None) -> BasePack | None:
    return problem if isinstance(problem, BasePack) else None


def format_of(problem: Problem) -> Format:
    return problem.format if isinstance(problem, BasePack) else ProblemFormat(problem)


def solver_of(problem: Problem, isolate: bool = False) -> Solver:
    return problem.solver(isolate) if isinstance(problem, BasePack) else problem
