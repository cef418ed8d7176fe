"""Commands that need no queue or database: `solve` and `generate`."""

import click

from casemill.cli import flags
from casemill.cli.destinations import output_to
from casemill.cli.problems import choose_problem
from casemill.cli.solve_output import solve_file
from casemill.settings import Settings


@click.command()
@click.argument("problem")
@click.argument("file", default="-")
@flags.output
@flags.language
@flags.isolate
def solve(problem: str, file: str, out: str | None, language: str | None, isolate: bool) -> None:
    """Answer a file in this process, like a contest binary.

    Reads standard input if FILE is left out. Nothing is stored, and nothing is printed unless the
    whole file is good.
    """
    solve_file(problem, file, out, isolate=isolate, language=language)


@click.command()
@click.argument("problem")
@click.option("--cases", type=click.IntRange(0), default=10, show_default=True)
@click.option(
    "--size",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="SIDE",
    help="The largest side.",
)
@click.option("--family", metavar="F", help="One kind of case. By default all are mixed.")
@click.option("--seed", type=int, default=1, show_default=True, metavar="K")
@flags.output
def generate(
    problem: str, cases: int, size: int, family: str | None, seed: int, out: str | None
) -> None:
    """Write a valid input file. Within a release, a seed always gives the same one."""
    pieces = choose_problem(problem, Settings.from_env()).generate(cases, size, seed, family)
    with output_to(out) as stream:
        stream.writelines(pieces)
