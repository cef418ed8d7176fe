"""The options that `check` and `stress` share."""

import math
from pathlib import Path

import click

from casemill.errors import UsageError
from solvers.execution.program import Program, StartError

PROGRAM_SECONDS = 10.0


def finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a finite number")
    return value


tolerance_flag = click.option(
    "--tolerance",
    type=click.FloatRange(0),
    callback=finite,
    metavar="ERROR",
    help="Accept numbers within this absolute or relative error.",
)
ignore_case_flag = click.option("--ignore-case", is_flag=True, help="Accept yes for YES.")


def users_program(command: str) -> Program:
    try:
        program = Program.parse(command, Path.cwd())
        program.require()
    except ValueError as error:
        raise UsageError(f"--program {error}") from None
    except StartError as error:
        raise UsageError(f"--program: {error}") from None
    return program
