"""The options that `check` and `stress` share."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from casemill.cli.text import note
from casemill.errors import UsageError
from casemill.options import PROGRAM_SECONDS as PROGRAM_SECONDS
from casemill_core.execution.executable import StartError
from casemill_core.execution.languages import language_named
from casemill_core.execution.program import Program, program_from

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


def users_code(flag: str, word: str | None, language: str | None) -> Program | None:
    if word is None:
        return None
    try:
        return program_from(word, language)
    except StartError as error:
        raise UsageError(f"{flag}: {error}") from None


def languages_for(language: str | None, *words: str | None) -> list[str | None]:
    """--language for each of a command's programs. The first is the one under test.

    It goes to the files that have its ending, so `--language pypy` leaves a C++ checker alone.
    If none has, it goes to the first.
    """
    endings = language_named(language).endings if language else ()
    fits = [bool(word and word.endswith(endings)) for word in words]
    first = next((index for index, word in enumerate(words) if word), 0)
    fits[first] = fits[first] or not any(fits)
    return [language if each else None for each in fits]
