"""Finds the format of a file from the file itself."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from solvers.errors import InputError
from solvers.formats.text_format import TextFormat
from solvers.source import Source

_LAYOUTS = ("line", "n\na[n]", "n\nrepeat n: line", "line\nline", "n m\nrepeat m: line")


@dataclass(frozen=True, slots=True)
class Inference:
    """`candidates` are raw formats, best first. `reason` says why none is, or is not, `sure`."""

    candidates: list[TextFormat]
    sure: bool
    reason: str


def infer(file: Path, answers: Path | None = None) -> Inference:
    """`answers` is the file's expected output, as further evidence."""
    formats = [
        TextFormat.parse(cases, layout, raw=True)
        for cases in ("count", "until 0")
        for layout in _LAYOUTS
    ]
    if fitting := [format for format in formats if _fits(format, file)]:
        return Inference(fitting[:3], fitting[0].framing.kind == "count", "the layout fits")
    return Inference([TextFormat.parse("eof", "line", raw=True)], False, "no count was found")


def _fits(format: TextFormat, file: Path) -> bool:
    notes: list[str] = []
    with file.open("rb") as stream:
        try:
            deque(format.read(Source(stream, raw=True, note=notes.append)), maxlen=0)
        except InputError:
            return False
    return not notes
