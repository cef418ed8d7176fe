"""Output as text. Bytes that are not UTF-8 are kept as surrogates, so a checker gets them back."""

from __future__ import annotations

import re
import sys
from functools import cached_property

from casemill_core.formats.style_encoding import MARK, AnswerKind, EncodedAnswer, readable
from solvers.line_ends import lines_with_ends, with_lf

_ESCAPED_MARK = MARK.encode().decode("ascii", "surrogateescape")
_NOT_STORABLE = re.compile("[\0\r\ud800-\udfff]")
_CHUNK_CHARACTERS = 1 << 20


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", "surrogateescape").replace(MARK, _ESCAPED_MARK)


def bytes_of(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def legible(text: str) -> str:
    """For a report: NUL and bytes that are not UTF-8 become escapes such as `\\xff`."""
    return readable(bytes_of(text)) if _NOT_STORABLE.search(text) else text


def to_stored(answer: str) -> str:
    """An answer as a job stores it."""
    if not _NOT_STORABLE.search(answer):
        return answer
    return str(EncodedAnswer(AnswerKind.EXACT, bytes_of(answer) + b"\n"))


def from_stored(answer: str) -> str:
    """The reverse of `to_stored`, also for a solver's answer that is not a joint one."""
    if not answer.startswith(MARK):
        return answer
    text = text_of(EncodedAnswer.parse(answer).body)
    return text.removesuffix("\n") if text.strip() else text


def lines_of(text: str) -> list[str]:
    """Without line ends, trailing blanks, and blank lines at the end."""
    text = with_lf(text).rstrip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def trimmed(text: str) -> str:
    """One answer, without blank lines around it."""
    return "\n".join(lines_of(text)).lstrip("\n")


class Printed:
    """All that a program printed, or an answer file holds."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @cached_property
    def lines(self) -> list[str]:
        """As `lines_of`. Equal lines share one string, since answers repeat a lot."""
        text, start = with_lf(text_of(self.data)).rstrip(), 0
        lines: list[str] = []
        while start < len(text):
            stop = text.find("\n", start + _CHUNK_CHARACTERS)
            stop = len(text) if stop < 0 else stop
            lines += map(sys.intern, map(str.rstrip, text[start:stop].split("\n")))
            start = stop + 1
        return lines

    def tidy(self, span: range) -> str:
        return "\n".join(self.lines[span.start : span.stop])

    def exact(self, span: range) -> str:
        """These lines as they were printed, less the last line feed."""
        return text_of(b"".join(self._own_lines[span.start : span.stop])).removesuffix("\n")

    @cached_property
    def _own_lines(self) -> list[bytes]:
        return list(lines_with_ends(self.data))
