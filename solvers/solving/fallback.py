"""The plain run takes over where a late case shows that a file should not have been split."""

from __future__ import annotations

from array import array

from solvers.batch import Batch, Results, Timing
from solvers.execution.program import Program, Run
from solvers.formats.style_encoding import joint_answers
from solvers.formats.text_format import TextFormat
from solvers.limits import Limits
from solvers.solving.outputs import MAX_OUTPUT_BYTES


def needs_earlier_case(program: Program, format: TextFormat, pair: Batch, limits: Limits) -> bool:
    """True if the second of two cases, which crashed alone, passes after the first."""
    both = Limits(limits.seconds and 2 * limits.seconds, limits.memory_mb)
    file = format.write(pair, len(pair), pair.preamble)
    return program.run(file, both, MAX_OUTPUT_BYTES).detail.error is None


def plain_results(run: Run, total: int) -> Results:
    """The plain run's whole output, header and footer too, as one joint answer."""
    bound = array("q", [run.nanoseconds]) * total
    return Results(list(joint_answers(run.output, total)), bound, timing=Timing.AT_MOST)
