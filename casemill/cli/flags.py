"""The flags that several commands share. Those for a job's options come from `Options`."""

from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from typing import Any

import click

from casemill.cli import last
from casemill_core.errors import OptionError
from casemill_core.options import OPTIONS, Kind, Options, names_for

Command = Callable[..., Any]


def option(name: str) -> Callable[[Command], Command]:
    """The flag for one field of `Options`."""
    about = OPTIONS[name]

    def checked(_context: click.Context, _parameter: click.Parameter, value: Any) -> object:
        try:
            return getattr(Options(**{name: value}), name)
        except OptionError as error:
            raise click.BadParameter(error.fault) from None

    plain = about.type if about.type in (int, float) else None
    return click.option(
        f"--{name.replace('_', '-')}" if name[1:] else f"-{name}",
        type=click.Choice(about.choices) if about.choices else plain,
        is_flag=about.type is bool,
        callback=checked,
        metavar=about.metavar,
        help=about.help,
    )


def options(*names: str) -> Callable[[Command], Command]:
    """The flags for these fields. The command gets them together, as its argument `options`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> object:
            return command(options=Options(**{name: given.pop(name) for name in names}), **given)

        decorated: Command = gathered
        for name in reversed(names):
            decorated = option(name)(decorated)
        return decorated

    return decorate


def options_of(kind: Kind, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """`options` with all that a job of this kind takes."""
    return options(*(name for name in names_for(kind, "command") if name not in without))


def output_format(command: Command) -> Command:
    """--format, and --json for short. The command gets either as its argument `form`."""

    @as_json
    @click.option("--format", "form", type=click.Choice(["table", "json", "csv"]), default="table")
    @wraps(command)
    def chosen(form: str, as_json: bool, **given: Any) -> object:
        return command(form="json" if as_json else form, **given)

    return chosen


#: What has no meaning for a command that makes several jobs and waits for them.
OF_ONE_JOB = ("name", "idempotency_key", "webhook", "cases_per_task")

job = click.argument("ref", metavar="JOB", callback=lambda _context, _param, ref: last.resolve(ref))
language = option("language")
isolate = option("isolate")
checker = click.option(
    "--checker", metavar="C", help="A command or source file that says whether an answer is right."
)
interactor = click.option(
    "--interactor", metavar="C", help="A command or source file that talks with the program."
)
output = click.option(
    "-o", "--output", "out", metavar="OUT", help="Write here, whole or not at all."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
concurrency = click.option(
    "--concurrency",
    type=click.IntRange(min=1, max=1024),
    metavar="N",
    help="Processes that solve at once, where this command starts workers; by default one a core.",
)
pack = click.option(
    "--pack",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The folder of the job's problem pack, or its solution's source file.",
)
local = click.option(
    "--local", is_flag=True, help="Use this machine's own workers, even with a broker or server."
)
accept_changed = click.option(
    "--accept-changed",
    is_flag=True,
    help="Let a changed solver finish the cases that are left.",
)
log_format = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="CASEMILL_LOG_FORMAT",
    show_envvar=True,
    help="How log lines are written to standard error.",
)
