"""The work of `solve`: answering a file in this process. It must not import click."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO, cast

from casemill.cli.destinations import output_to
from casemill.cli.files import open_source, single_input
from casemill.cli.problems import choose_problem
from casemill.cli.text import note
from casemill.errors import BadProblemError, JobFailedError
from casemill.settings import Settings
from solvers.problem import Problem
from solvers.source import Source

_HELD_IN_MEMORY = 16 << 20
_FAILURES_SHOWN = 10


def solve_file(problem: str, file: str = "-", out: str | None = None) -> None:
    settings = Settings.from_env()
    with open_source(single_input(file), settings) as source, output_to(out) as stream:
        chosen = choose_problem(problem, settings, source)
        if not chosen.can_solve:
            raise BadProblemError(f"{chosen.name} has no solver")
        chosen.prepare()
        _write_once_complete(_judge_output(chosen, source), stream)


def _judge_output(problem: Problem, source: Source) -> Iterator[bytes]:
    failed = total = 0
    for batch in problem.read_small(source):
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
