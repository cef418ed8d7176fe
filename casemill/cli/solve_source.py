"""`solve` with a source file or an executable as the problem."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from casemill.cli.solve_cases import CaseOutput
from casemill.cli.text import note
from casemill.errors import JobFailedError
from casemill_core.execution.executable import Executable
from casemill_core.solving import remarks
from casemill_core.solving.outputs import MAX_OUTPUT_BYTES
from casemill_core.solving.own_bytes import note_line_ends, own_bytes
from solvers.limits import NO_LIMITS
from solvers.source import Source

#: A plain run that fails within this many seconds is repeated in parts, to name the case.
_SEARCHED_SECONDS = 2


def program_output(program: Executable, source: Source, *, isolate: bool) -> Iterator[bytes]:
    """The plain run's output, or with `isolate` that of a process for each case."""
    note_line_ends(source)
    with own_bytes(source) as file:
        if isolate:
            yield from _by_cases(program, file, source.name, isolate=True)
            return
        run = program.run(file, NO_LIMITS, MAX_OUTPUT_BYTES)
        if not run.detail.error:
            if not run.output:
                note(remarks.silence(run.written))
            yield run.output
            return
        first, *stderr = run.failure().split("\n")
        for line in f"{source.name}: the solver {first}", *stderr:
            note(line)
        if run.nanoseconds / 1e9 > _SEARCHED_SECONDS:
            raise JobFailedError("There is no output. `casemill run` finds the case that fails")
        for _ in _by_cases(program, file, source.name, isolate=False):
            pass
        raise JobFailedError("Each case passes alone, but the whole file fails: there is no output")


def _by_cases(program: Executable, file: Path, name: str, *, isolate: bool) -> Iterator[bytes]:
    from casemill_core.solving.plan import plan_file

    plan = plan_file(program, file, name, NO_LIMITS, isolate=isolate, slots=os.cpu_count() or 1)
    output = CaseOutput(plan.format, name)
    output.say(plan.remarks[:1])
    for batch, results in plan.carry_out(program):
        yield output.add(batch, results)
    yield output.end()
