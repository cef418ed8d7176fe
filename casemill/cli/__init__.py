"""The command line: finds the command, and turns errors into messages and exit codes."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from casemill import __version__
from casemill.cli import streams
from casemill.error_mapping import public_errors
from casemill.errors import CasemillError, ExitCode, UsageError
from solvers.errors import printable

# A command's module is imported only when it runs: `solve` cannot afford Celery or SQLAlchemy.
COMMANDS = {
    "running": ("run", "submit", "resume", "result"),
    "jobs": ("status", "cases", "case", "jobs"),
    "control": ("cancel", "retry", "delete", "prune"),
    "solving": ("solve", "validate", "generate"),
    "check": ("check",),
    "stress": ("stress",),
    "show": ("show",),
    "fleet": ("worker", "workers", "problems"),
    "serve": ("serve",),
    "doctor": ("doctor",),
}
MODULE_OF = {command: module for module, commands in COMMANDS.items() for command in commands}
# These start workers or programs, which need fork, /proc and other parts of Linux.
_NEED_LINUX = {"run", "resume", "check", "judge", "stress", "worker", "serve"}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULE_OF:
            return None
        module = import_module(f"{__name__}.{MODULE_OF[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="casemill", message="%(prog)s %(version)s")
def casemill() -> None:
    """Split a multi-case contest file into tasks, and get each case's answer and time.

    PROBLEM is a name (see `problems`), `auto`, or a problem pack's folder. FILE may be `-`.
    JOB is an id, a unique prefix of one, or `last`.
    """
    command = click.get_current_context().invoked_subcommand
    sent_to_server = command in ("run", "resume") and os.environ.get("CASEMILL_URL")
    if command in _NEED_LINUX and not sent_to_server and not sys.platform.startswith("linux"):
        raise UsageError(
            f"`casemill {command}` needs Linux, and this system is {sys.platform}.\n"
            "  Run it in a container or a virtual machine, or send jobs to a server: "
            "set CASEMILL_URL."
        )


def main() -> NoReturn:
    # At the default of 700, a tenth of the start-up goes into collecting what imports create.
    gc.set_threshold(50_000)
    streams.prepare()
    try:
        with public_errors():
            code = casemill.main(prog_name="casemill", standalone_mode=False)
            sys.stdout.flush()
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        code = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        code = ExitCode.INTERRUPTED
    except CasemillError as error:
        code = _report(str(error), error.exit_code)
    except BrokenPipeError:
        code = 128 + signal.SIGPIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        code = _report(f"{place}{error.strerror or error}", ExitCode.INTERNAL)
    except Exception as error:
        if os.environ.get("CASEMILL_DEBUG"):
            raise
        message = f"internal error: {error!r}\nSet CASEMILL_DEBUG=1 to see where it arose."
        code = _report(message, ExitCode.INTERNAL)
    streams.flush_or_discard()
    gc.freeze()  # Spares the exit a walk over every object.
    sys.exit(code or ExitCode.OK)


def _report(message: str, code: ExitCode) -> ExitCode:
    with suppress(OSError):
        click.echo("\n".join(map(printable, message.split("\n"))), err=True)
    return code
