"""Output as lines, without what makes no difference: the kind of line end, and trailing blanks."""

import sys

from solvers.execution.text import as_text
from solvers.source import Source


def lines_of(text: str) -> list[str]:
    """Blank lines at the end are left out."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def trimmed(text: str) -> str:
    """One answer, without blank lines around it."""
    return "\n".join(lines_of(text)).lstrip("\n")


def read_lines(source: Source) -> list[str]:
    """`lines_of` for a file. Equal lines share one string, since answers repeat a lot."""
    lines: list[str] = []
    held: list[bytes] = []
    for chunk in source.chunks():
        whole, line_end, rest = chunk.rpartition(b"\n")
        if line_end:
            # The dot stands for the text to come, and keeps the blank lines before it.
            lines += map(sys.intern, lines_of(as_text(b"".join([*held, whole, b"\n."])))[:-1])
            held.clear()
        held.append(rest)
    lines += lines_of(as_text(b"".join(held)))
    while lines and not lines[-1]:
        lines.pop()
    return lines
