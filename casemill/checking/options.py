"""The options that `check` and `stress` share."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from casemill.errors import UsageError
from solvers.programs.program import Program, StartError

PROGRAM_SECONDS = 10.0

Command = TypeVar("Command", bound=Callable[..., object])


def finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a finite number")
    return value


def judging_options(command: Command) -> Command:
    above_zero = click.FloatRange(0, min_open=True)
    options = [
        (
            "--time-limit",
            above_zero,
            "SECONDS",
            "Wall time per case. A program gets 10 by default.",
        ),
        ("--memory-limit", above_zero, "MB", "Memory per case."),
        ("--tolerance", click.FloatRange(0), "ERROR", "Absolute or relative error of numbers."),
    ]
    command = click.option("--ignore-case", is_flag=True, help="Take YES for yes.")(command)
    for name, kind, metavar, text in reversed(options):
        option = click.option(name, type=kind, metavar=metavar, help=text, callback=finite)
        command = option(command)
    return command


def users_program(command: str) -> Program:
    try:
        program = Program.parse(command, Path.cwd())
        program.require()
    except ValueError as error:
        raise UsageError(f"--program {error}") from None
    except StartError as error:
        raise UsageError(f"--program: {error}") from None
    return program
