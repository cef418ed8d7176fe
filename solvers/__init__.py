"""Problems: reading, solving, generating and explaining. Needs no queue or database.

    problem = solvers.builtin_problem("runaway-robot")
    with open("big.in", "rb") as file:
        for batch in problem.read(solvers.Source(file, "big.in")):
            print(problem.solve_batch(batch).answers)

The names in `__all__` are public. All else may change from one release to the next.
"""

from solvers.batch import Batch, Detail, Results
from solvers.builtin import builtin as builtin_problem
from solvers.builtin import builtin_names, recognise
from solvers.errors import BuildError, InputError, InputTooLargeError, ProblemError, SolversError
from solvers.limits import Limits
from solvers.problem import Problem
from solvers.source import Source

__all__ = [
    "Batch",
    "BuildError",
    "Detail",
    "InputError",
    "InputTooLargeError",
    "Limits",
    "Problem",
    "ProblemError",
    "Results",
    "SolversError",
    "Source",
    "builtin_names",
    "builtin_problem",
    "recognise",
]
