"""The group of all commands."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from casemill import __version__
from casemill.errors import ExitCode, UsageError

# A command's module is imported only when it runs: `solve` cannot afford Celery or SQLAlchemy.
COMMANDS = {
    "running": ("run", "submit", "resume", "result"),
    "jobs": ("status", "cases", "case", "jobs"),
    "control": ("cancel", "retry", "delete", "prune"),
    "solving": ("solve", "generate"),
    "validation": ("validate",),
    "init": ("init",),
    "check": ("check",),
    "judge": ("judge",),
    "eval": ("eval",),
    "stress": ("stress",),
    "split": ("split",),
    "show": ("show",),
    "fleet": ("worker", "workers", "problems"),
    "languages": ("languages",),
    "publish": ("publish", "unpublish"),
    "standings": ("standings",),
    "serve": ("serve",),
    "tokens": ("token",),
    "doctor": ("doctor",),
}
MODULE_OF = {command: module for module, commands in COMMANDS.items() for command in commands}
# These start workers or programs, which need fork, /proc and other parts of Linux.
_NEED_LINUX = {"init", "run", "resume", "check", "judge", "eval", "stress", "worker", "serve"}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULE_OF:
            return None
        module = import_module(f"{__package__}.{MODULE_OF[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            return 128 + signal.SIGPIPE  # click would exit with 1, which means a failed job.


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="casemill", message="%(prog)s %(version)s")
def casemill() -> None:
    """Split a multi-case contest file into tasks, and get each case's answer and time.

    PROBLEM is a solution's source file, a name (see `problems`), `auto`, or a problem pack's
    folder. FILE may be `-`. JOB is an id, a unique prefix of one, or `last`.
    """
    command = click.get_current_context().invoked_subcommand
    sent_to_server = command in ("run", "resume", "eval") and os.environ.get("CASEMILL_URL")
    if command in _NEED_LINUX and not sent_to_server and not sys.platform.startswith("linux"):
        raise UsageError(
            f"`casemill {command}` needs Linux, and this system is {sys.platform}.\n"
            "  Run it in a container or a virtual machine, or send jobs to a server: "
            "set CASEMILL_URL."
        )


def run_command() -> int | None:
    """Parse the command line and run its command. Gives the exit code."""
    try:
        code: int | None = casemill.main(prog_name="casemill", standalone_mode=False)
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        return error.exit_code
    except click.Abort:
        return ExitCode.INTERRUPTED
    return code
