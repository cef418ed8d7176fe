"""What a look at a failed test shows that helps to find the fault."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from casemill_core.formats.inference import infer
from casemill_core.formats.text_format import TextFormat
from solvers.errors import InputError
from solvers.source import Source

_HEAD_BYTES = 1 << 16


def holds_many_cases(file: Path, answer: Path | None, format: TextFormat | None) -> bool:
    """By a pack's format, or else by the one that the file and its answers most likely have."""
    try:
        format = format or _likely_format(file, answer)
        if format is None:
            return False
        with file.open("rb") as stream:
            batches = format.read(Source(stream, raw=format.raw))
            return any(batch.first + len(batch) > 2 for batch in batches)
    except InputError:
        return False


# Many programs fail on the same test, and a bundle's files never change.
@lru_cache(maxsize=256)
def _likely_format(file: Path, answer: Path | None) -> TextFormat | None:
    if answer is None:
        return None
    with answer.open("rb") as stream:
        # Whatever the input looks like, one line of output leaves nothing to narrow down.
        if b"\n" not in Source(stream, raw=True).peek(_HEAD_BYTES).strip():
            return None
    return next(iter(infer(file, answer).candidates), None)
