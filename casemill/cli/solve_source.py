"""`solve` with a source file or an executable as the problem."""

from __future__ import annotations

import os
from collections.abc import Iterator

from casemill.cli.solve_cases import CaseOutput
from casemill.cli.text import note
from casemill.errors import JobFailedError
from casemill_core.diagnosis.answers import silence
from casemill_core.diagnosis.runner import MAX_OUTPUT_BYTES
from casemill_core.execution.executable import Executable
from casemill_core.formats.file_bytes import FileBytes
from casemill_core.formats.text_format import TextFormat
from solvers.limits import NO_LIMITS
from solvers.source import Source

#: A plain run that fails within this many seconds is repeated in parts, to name the case.
_SEARCHED_SECONDS = 2


def program_output(program: Executable, source: Source, *, isolate: bool) -> Iterator[bytes]:
    """The plain run's output, or with `isolate` that of a process for each case."""
    own = FileBytes.of(source.chunks())
    if b"\r\n" in own[:4096]:
        note(f"{source.name}: note: it has Windows line ends, which the program will see")
    if not isolate:
        run = program.run(own.path, NO_LIMITS, MAX_OUTPUT_BYTES)
        if not run.detail.error:
            if not run.output:
                note(f"note: the solver {silence(run)}")
            yield run.output
            return
        for line in f"{source.name}: the solver {run.failure()}".split("\n"):
            note(line)
        if run.nanoseconds / 1e9 > _SEARCHED_SECONDS:
            raise JobFailedError("There is no output. `casemill run` finds the case that fails")
    yield from _by_cases(program, own, source.name, isolate=isolate)


def _by_cases(program: Executable, own: FileBytes, name: str, *, isolate: bool) -> Iterator[bytes]:
    from casemill_core.diagnosis.plain_run import plain_run
    from casemill_core.diagnosis.program_solver import ProgramSolver
    from casemill_core.diagnosis.splitting import try_split
    from casemill_core.formats.finding import Finder

    finder, slots = Finder(own, name), os.cpu_count() or 1
    split = try_split(program, finder, NO_LIMITS, slots) if isolate else None
    file, results, filed = (*split, None) if split else plain_run(program, finder, NO_LIMITS, slots)
    output = CaseOutput(file.format, name)
    output.say(finder.remarks(file)[:1])
    if filed:
        yield filed[:]
        return
    yield output.add(file.cases, results)
    assert isinstance(file.format, TextFormat)
    for index in file.all[len(results) :]:
        case = file.cases.part(index, index + 1)
        yield output.add(case, ProgramSolver(program, file.format).solve_batch(case))
    yield output.end()
