"""What a file of expected answers says about the number of cases."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path

from solvers.line_ends import with_lf
from solvers.source import Source

_MOST_BYTES = 4 << 20
_MOST_LINES_EACH = 4
_NUMBERED = re.compile(rb"(?m)^([^\d\n]*[A-Za-z#][^\d\n]*)1(?![\d])")
_GAP = re.compile(rb"\n[^\S\n]*\n\s*")


@dataclass(frozen=True, slots=True)
class AnswerCounts:
    """Three ways to count answers: labels numbered from 1, lines, and blocks between blank lines.

    Each is 0 where it is unknown.
    """

    labels: int = 0
    lines: int = 0
    blocks: int = 0

    @classmethod
    def read(cls, file: Path) -> AnswerCounts:
        """A large file is left unread. Raises InputError and OSError."""
        with file.open("rb") as stream:
            text = Source(stream, str(file), raw=True).peek(_MOST_BYTES + 1)
        if len(text) > _MOST_BYTES or not (text := with_lf(text).strip()):
            return cls()
        blocks = len(_GAP.findall(text)) + 1
        return cls(_labels(text), text.count(b"\n") + 1, blocks if blocks > 1 else 0)

    def support(self, cases: int) -> float:
        """The bits of evidence for this many cases: how unlikely the agreement is by chance."""
        if self.labels > 1:
            return 10 + math.log2(cases) if cases == self.labels else 0
        if cases and cases in (self.lines, self.blocks):
            return 3 + math.log2(cases)
        if cases > 1 and self.lines % cases == 0 and 0 < self.lines <= _MOST_LINES_EACH * cases:
            return math.log2(cases) / 2
        return 0

    def confirm(self, cases: int) -> bool:
        return cases > 1 and cases in (
            (self.labels,) if self.labels > 1 else (self.lines, self.blocks)
        )


def _labels(text: bytes) -> int:
    """How many lines start as the first one that holds a 1 does, and count upwards."""
    if not (first := _NUMBERED.search(text, 0, 1000)):
        return 0
    numbers = re.findall(rb"(?m)^%b *(\d{1,9})" % re.escape(first[1].rstrip(b" ")), text)
    return len(numbers) if all(int(n) == at for at, n in enumerate(numbers, 1)) else 0
