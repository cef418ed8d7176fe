"""Output as text. Bytes that are not UTF-8 are kept as surrogates, so a checker gets them back."""

from __future__ import annotations

import re

from casemill_core.formats.style_encoding import MARK, AnswerKind, EncodedAnswer, readable
from solvers.line_ends import with_lf

_ESCAPED_MARK = MARK.encode().decode("ascii", "surrogateescape")
_NOT_STORABLE = re.compile("[\0\r\ud800-\udfff]")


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


def lines_of(text: str) -> list[str]:
    """Without line ends, trailing blanks, and blank lines at the end."""
    text = with_lf(text).rstrip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def trimmed(text: str) -> str:
    """One answer, without blank lines around it."""
    return "\n".join(lines_of(text)).lstrip("\n")
