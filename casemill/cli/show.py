"""The command that draws a case."""

import io
import os
import shutil
import sys

import click

from casemill.cli import flags
from casemill.cli.backend import backend
from casemill.cli.destinations import check_writable, output_to
from casemill.errors import BadProblemError
from solvers.builtin import builtin, builtin_names
from solvers.source import Source


@click.command()
@flags.job
@click.argument("number", metavar="N", type=click.IntRange(1))
@click.option("-o", "--output", metavar="FILE.svg", help="Write SVG instead of text.")
def show(ref: str, number: int, output: str | None) -> None:
    """Draw case N of a job, and why its answer holds."""
    check_writable(output)
    with backend(ref=ref) as store:
        record = store.job(ref)
        if record["problem"] not in builtin_names():
            raise BadProblemError(
                f"{record['problem']} has no pictures; only built-in problems do.\n"
                f"  To see the case's input: casemill case {record['id']} {number}"
            )
        text = b"".join(store.case_input(record["id"], number, number))
    problem = builtin(record["problem"])
    (batch,) = problem.read(Source(io.BytesIO(text)))
    picture = problem.picture(batch.case(0))
    if output is None:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        # Off a terminal there is room for every cell of a statement's hole or robot case.
        width = shutil.get_terminal_size((200, 0)).columns
        click.echo(picture.to_text(width, colour=colour), nl=False)
    else:
        with output_to(output) as stream:
            stream.write(picture.to_svg(standalone=True).encode())
