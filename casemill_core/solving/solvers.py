"""Chooses how a program answers cases."""

from casemill_core.execution.executable import Executable
from casemill_core.formats.text_format import TextFormat
from casemill_core.solver import Cost, Solver
from casemill_core.solving.isolation import IsolatedSolver
from casemill_core.solving.sharing import SharedSolver


def program_solver(program: Executable, format: TextFormat, cost: Cost | None) -> Solver:
    """Without a `cost`, each case gets a process. Keep the solver: it learns from each batch."""
    if cost is None or format.framing.kind == "one":
        return IsolatedSolver(program, format)
    return SharedSolver(program, format, cost)
