"""The work of `solve`: answering a file in this process. It must not import click."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from casemill.cli.destinations import output_to
from casemill.cli.files import open_source, single_input
from casemill.cli.problems import choose_problem, solver_code
from casemill.errors import BadProblemError
from casemill.settings import Settings
from solvers.problem import Problem
from solvers.source import Source

_HELD_IN_MEMORY = 16 << 20


def solve_file(
    problem: str,
    file: str = "-",
    out: str | None = None,
    *,
    isolate: bool = False,
    language: str | None = None,
) -> None:
    settings = Settings.from_env()
    code = solver_code(problem, settings, language)
    with (
        open_source(single_input(file), settings, raw=code is not None) as source,
        output_to(out) as stream,
    ):
        if code is not None:
            from casemill.cli.solve_source import program_output

            pieces = program_output(code.build(), source, isolate=isolate)
        else:
            chosen = choose_problem(problem, settings, source)
            if not chosen.can_solve:
                raise BadProblemError(f"{chosen.name} has no solver")
            chosen.prepare()
            pieces = _judge_output(chosen, source, isolate)
        _write_once_complete(pieces, stream)


def _judge_output(problem: Problem, source: Source, isolate: bool) -> Iterator[bytes]:
    """Built-in problems print without a result for each case, and need no further import."""
    batches, total = problem.read(source), 0
    for batch in batches:
        if (output := problem.quick_output(batch)) is None:
            batches = chain([batch], batches)
            break
        total += len(batch)
        yield output
    else:
        if total:
            return
    from casemill.cli.solve_cases import problem_output

    yield from problem_output(problem, batches, source.name, total, isolate=isolate)


def _write_once_complete(pieces: Iterator[bytes], stream: BinaryIO) -> None:
    """A fault on the last line must leave no output, so it is held: on disk, if it is large."""
    held: list[bytes] = []
    size = 0
    while size <= _HELD_IN_MEMORY:
        if (piece := next(pieces, None)) is None:
            stream.writelines(held)
            return
        held.append(piece)
        size += len(piece)
    # Most outputs have ended by now, and are spared these imports and two copies.
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as rest:
        rest.writelines(pieces)
        rest.seek(0)
        stream.writelines(held)
        shutil.copyfileobj(rest, stream)
