"""Chooses how a program answers cases."""

from solvers.execution.program import Program
from solvers.formats.text_format import TextFormat
from solvers.solver import Cost, Solver
from solvers.solving.isolation import IsolatedSolver
from solvers.solving.sharing import SharedSolver


def program_solver(program: Program, format: TextFormat, cost: Cost | None) -> Solver:
    """Without a `cost`, each case gets a process. Keep the solver: it learns from each batch."""
    if cost is None or format.framing.kind == "one":
        return IsolatedSolver(program, format)
    return SharedSolver(program, format, cost)
