"""Commands that need no queue or database: solve, validate and generate."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO, cast

import click

from casemill.cli import flags
from casemill.cli.destinations import output_to
from casemill.cli.files import open_source, single_input
from casemill.cli.problems import choose_problem
from casemill.cli.text import note
from casemill.errors import BadProblemError, ExitCode, JobFailedError
from casemill.settings import Settings
from solvers.problem import Problem
from solvers.source import Source

_HELD_IN_MEMORY = 16 << 20
_FAILURES_SHOWN = 10


@click.command()
@click.argument("problem")
@click.argument("file", default="-")
@flags.output
def solve(problem: str, file: str, out: str | None) -> None:
    """Answer a file in this process, like a contest binary.

    Reads standard input if FILE is left out. Nothing is stored, and nothing is printed unless the
    whole file is good.
    """
    settings = Settings.from_env()
    with open_source(single_input(file), settings) as source, output_to(out) as stream:
        chosen = choose_problem(problem, settings, source)
        if not chosen.can_solve:
            raise BadProblemError(f"{chosen.name} has no solver")
        chosen.prepare()
        _write_once_complete(_judge_output(chosen, source), stream)


@click.command()
@click.argument("problem")
@click.argument("file")
@click.option("--strict", is_flag=True, help="Enforce the statement's bounds and exact layout.")
@click.option("--json", "as_json", is_flag=True, help="Print a record, also for a bad file.")
def validate(problem: str, file: str, strict: bool, as_json: bool) -> ExitCode:
    """Read a file without solving it, and say what it holds.

    FILE may be a folder or a zip of *.in files. Exits 2 if any is refused.
    """
    from casemill.cli.validation import validate_files

    return validate_files(problem, file, strict=strict, as_json=as_json)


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


def _judge_output(problem: Problem, source: Source) -> Iterator[bytes]:
    failed = total = 0
    for batch in problem.read(source):
        total += len(batch)
        if (output := problem.quick_output(batch)) is not None:
            yield output
            continue
        results = problem.solve_batch(batch)
        for index, detail in sorted(results.details.items()):
            if detail.error is not None:
                failed += 1
                if failed <= _FAILURES_SHOWN:
                    place = f"{source.name}:{batch.lines[index]}"
                    note(f"{place}: case {batch.first + index}: {detail.error}")
        if not failed:
            answers = cast("list[str]", results.answers)
            yield problem.join(answers, batch.first).encode(errors="replace")
    if failed:
        raise JobFailedError(f"{failed:,} of {total:,} cases failed, so there is no output")


def _write_once_complete(pieces: Iterator[bytes], stream: BinaryIO) -> None:
    """A fault on the last line must leave no output, so it is held: on disk, if it is large."""
    held: list[bytes] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size > _HELD_IN_MEMORY:
            break
    else:
        stream.writelines(held)
        return
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as rest:
        rest.writelines(pieces)
        rest.seek(0)
        stream.writelines(held)
        shutil.copyfileobj(rest, stream)
