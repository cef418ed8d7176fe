"""The built-in problems: each folder of this package that has a `sample.in` and a `PROBLEM`."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from solvers.errors import BuildError, ProblemError, printable

if TYPE_CHECKING:
    from solvers.grid.problem import GridProblem
    from solvers.source import Source


@cache
def builtin_names() -> tuple[str, ...]:
    """The names of the built-in problems, in alphabetical order. Loads none of them."""
    folders = (path for path in Path(__file__).parent.iterdir() if (path / "sample.in").is_file())
    return tuple(sorted(folder.name.replace("_", "-") for folder in folders))


def builtin(name: str) -> GridProblem:
    """The built-in problem of that name. Raises ProblemError, or BuildError if not compiled."""
    if name not in builtin_names():
        known = ", ".join(builtin_names())
        raise ProblemError(f"there is no built-in problem '{printable(name, 80)}'; try {known}")
    try:
        problem: GridProblem = import_module(f"solvers.{name.replace('-', '_')}").PROBLEM
    except ImportError as error:
        raise BuildError(
            f"the compiled solver of {name} cannot be loaded ({error}).\n"
            "  Install casemill again, or in a checkout run: python setup.py build_ext --inplace"
        ) from error
    problem.relatives = _all_builtins
    return problem


def recognise(source: Source) -> GridProblem:
    """The built-in problem that the start of a file fits. The source can still be read whole.

    Raises InputError if none fits, or several do.
    """
    from solvers.grid.recognition import the_one_that_fits

    return the_one_that_fits(source, _all_builtins())


def _all_builtins() -> list[GridProblem]:
    return [builtin(name) for name in builtin_names()]
