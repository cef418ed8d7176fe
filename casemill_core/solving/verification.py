"""Compares a job's output with the plain run's."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from casemill_core.execution.executable import Executable, Outcome
from casemill_core.formats.style_encoding import readable
from casemill_core.solving.outputs import MAX_OUTPUT_BYTES
from casemill_core.solving.own_bytes import own_bytes_of
from solvers.errors import printable
from solvers.limits import Limits

_SHOWN_BYTES = 60


def plain_run(program: Executable, file: Path, limits: Limits, cases: int | None = None) -> Outcome:
    """The program on the whole file. It has the time of `cases` cases, or else any time."""
    seconds = limits.seconds * cases if limits.seconds and cases else None
    with own_bytes_of(file, "the input", lambda _: None) as path:
        return program.run(path, replace(limits, seconds=seconds, memory_mb=None), MAX_OUTPUT_BYTES)


def verify(
    program: Executable,
    file: Path,
    limits: Limits,
    output: Iterable[bytes],
    cases: int | None = None,
) -> str | None:
    """How the plain run differs from `output`, or None if it prints the same bytes."""
    run = plain_run(program, file, limits, cases)
    if run.detail.error:
        return f"on the whole file the solver {run.failure()}"
    plain, ours = run.output, b"".join(output)
    if plain == ours:
        return None
    at = _first_difference(plain, ours)
    line = plain.count(b"\n", 0, at) + 1
    return (
        f"the output differs from the plain run's on line {line:,}: "
        f"the plain run has {_around(plain, at)}, and the cases gave {_around(ours, at)}"
    )


def _first_difference(one: bytes, other: bytes) -> int:
    """By halving, since comparing slices is far quicker than a loop over bytes."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _around(text: bytes, at: int) -> str:
    start = max(text.rfind(b"\n", 0, at) + 1, at - _SHOWN_BYTES // 2)
    if start >= len(text):
        return "nothing more"
    line, end, _ = text[start : start + _SHOWN_BYTES].partition(b"\n")
    differs_in_end = start + len(line) <= at + 1
    shown = readable(line.replace(b"\r", b"\\r")) + ("\\n" if end and differs_in_end else "")
    return f"'{printable(shown)}'"
