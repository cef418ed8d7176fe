"""The split stage of a check whose format is inferred.

The program under test has no say in it: a bug would pass for a property of the file.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from casemill_core.diagnosis.reference import DEFAULT_SECONDS
from casemill_core.execution.executable import Executable
from casemill_core.formats.inference import infer
from casemill_core.formats.inference.marks import marked_cases
from casemill_core.formats.style import Style
from casemill_core.formats.style_inference import guess_style
from casemill_core.formats.text_format import TextFormat
from casemill_core.grading.files import NamedFile
from casemill_core.grading.text import Printed, bytes_of
from casemill_core.solving import remarks
from casemill_core.solving.own_bytes import own_bytes_of
from casemill_core.solving.plan import Plan, one_case_plan, plan_file
from solvers.batch import Batch
from solvers.errors import InputError
from solvers.limits import Limits
from solvers.source import Source

_BATCH_CASES = 10_000


def plan_check(
    file: NamedFile,
    *,
    reference: Executable | None,
    expected: NamedFile | None,
    solver_seconds: float | None,
    slots: int,
) -> Plan:
    """Only a reference can confirm the cases. Without one, the answer file must bear them out."""
    if reference is not None:
        limits = Limits(solver_seconds or DEFAULT_SECONDS)
        answers = expected.path if expected else None
        plan = plan_file(
            reference, file.path, file.name, limits, isolate=False, slots=slots, answers=answers
        )
        # What it knows and measured is the reference's, and a check's results are the program's.
        return replace(plan, known=[], cost=None)
    assert expected is not None
    notes: list[str] = []
    with own_bytes_of(file.path, file.name, notes.append) as path:
        plan = _plan_by_answers(NamedFile(file.name, path), expected)
    return replace(plan, remarks=[*plan.remarks, *notes])


def _plan_by_answers(file: NamedFile, expected: NamedFile) -> Plan:
    lines = Printed(expected.read()).lines
    inference = infer(file.path, expected.path)
    unsure = f"its format is unsure ({inference.reason})"
    reason = "it seems to hold only one" if inference.sure else unsure
    for rank, format in enumerate(inference.candidates):
        batches = _split(format, file.path)
        if (total := sum(map(len, batches))) < 2:
            continue
        style = guess_style(bytes_of("\n".join([*lines, ""])), total)
        may_stop = format.framing.kind != "count" and marked_cases(batches)
        if (
            (inference.sure and rank == 0 and not may_stop)
            or style
            or (lines and len(lines) % total == 0)
        ):
            format = replace(format, style=style or Style())
            return Plan(format, total, batches, remarks=[remarks.found(file.name, total, format)])
        if may_stop and inference.sure:
            reason = f"case {may_stop[0] + 1:,} looks like a sentinel, and text follows it"
    return one_case_plan(file.path, file.name, reason)


def _split(format: TextFormat, path: Path) -> list[Batch]:
    """Nothing unless the whole file fits: inference has read only a part of it."""
    with path.open("rb") as stream:
        try:
            return list(format.read(Source(stream, raw=True), _BATCH_CASES))
        except InputError:
            return []
