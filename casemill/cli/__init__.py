"""The command line: finds the command, and turns errors into messages and exit codes."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from casemill.cli import streams
from casemill.cli.text import note_lines
from casemill.error_mapping import public_errors
from casemill.errors import CasemillError, ExitCode
from solvers.builtin import builtin_names


def main() -> NoReturn:
    # Imports make many objects and no garbage, so the first collection waits until they are over.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    streams.prepare()
    try:
        with public_errors():
            code = _run(sys.argv[1:])
            sys.stdout.flush()
    except KeyboardInterrupt:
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


def _run(words: list[str]) -> int | None:
    # `solve NAME [FILE]` stands in for a contest binary. It has nothing to parse, and importing
    # click would be a third of its start-up.
    match words:
        case ["solve", name, *files] if name in builtin_names() and _is_one_file(files):
            from casemill.cli.solve_output import solve_file

            solve_file(name, *files)
            return ExitCode.OK
    from casemill.cli.commands import run_command

    return run_command()


def _is_one_file(words: list[str]) -> bool:
    return words in ([], ["-"]) or (len(words) == 1 and not words[0].startswith("-"))


def _report(message: str, code: ExitCode) -> ExitCode:
    with suppress(OSError):
        note_lines(message)
    return code
