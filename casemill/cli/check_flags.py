"""The options that `check` and `stress` share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from casemill.cli.text import note
from casemill.errors import UsageError
from casemill.options import PROGRAM_SECONDS as PROGRAM_SECONDS
from solvers.execution.code import Code, code_from
from solvers.execution.program import Program, StartError

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

_SECONDS = click.FloatRange(min=0, min_open=True)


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


tokens_flag = click.option("--tokens", is_flag=True, help="Compare tokens, not lines.")
checker_flag = click.option(
    "--checker", metavar="C", help="A command or source file that says whether an answer is right."
)
checker_style_flag = click.option(
    "--checker-style",
    type=click.Choice(["testlib", "kattis"]),
    help="How the checker is called; testlib by default.",
)
file_time_limit = click.option(
    "--file-time-limit", type=_SECONDS, metavar="SECONDS", help="Time allowed for the whole file."
)
solver_time_limit = click.option(
    "--solver-time-limit",
    type=_SECONDS,
    metavar="SECONDS",
    help="Time allowed to the reference solver for each case; 60 by default.",
)


def comparison(command: Decorated) -> Decorated:
    """Add the options that say what counts as right."""
    for flag in checker_style_flag, checker_flag, tokens_flag, ignore_case_flag, tolerance_flag:
        command = flag(command)
    return command


def the_last(programs: Sequence[str]) -> str | None:
    if len(programs) > 1:
        note("note: only the last --program is checked; `casemill judge` takes several")
    return programs[-1] if programs else None


def users_code(flag: str, word: str | None, language: str | None) -> Code | None:
    if word is None:
        return None
    try:
        return code_from(word, language)
    except StartError as error:
        raise UsageError(f"{flag}: {error}") from None


def users_program(command: str) -> Program:
    try:
        program = Program.parse(command, Path.cwd())
        program.require()
    except ValueError as error:
        raise UsageError(f"--program {error}") from None
    except StartError as error:
        raise UsageError(f"--program: {error}") from None
    return program
