"""The plain run takes over where a late case shows that a file should not have been split."""

from __future__ import annotations

from array import array

from casemill_core.execution.executable import Executable, Outcome
from casemill_core.formats.style_encoding import joint_answers
from casemill_core.formats.text_format import TextFormat
from casemill_core.solving.outputs import MAX_OUTPUT_BYTES
from solvers.batch import Batch, Results, Timing
from solvers.limits import Limits


def needs_earlier_case(
    program: Executable, format: TextFormat, pair: Batch, limits: Limits
) -> bool:
    """True if the second of two cases, which crashed alone, passes after the first."""
    both = Limits(limits.seconds and 2 * limits.seconds, limits.memory_mb)
    file = format.write(pair, len(pair), pair.preamble)
    return program.run(file, both, MAX_OUTPUT_BYTES).detail.error is None


def plain_results(run: Outcome, total: int) -> Results:
    """The plain run's whole output, header and footer too, as one joint answer."""
    bound = array("q", [run.nanoseconds]) * total
    return Results(list(joint_answers(run.output, total)), bound, timing=Timing.AT_MOST)
