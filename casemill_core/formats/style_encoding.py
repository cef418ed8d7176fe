"""Answers that must come back byte for byte, as text that both databases can store.

An ordinary answer is stored as it reads. Any other starts with two noncharacters and its kind.
"""

from __future__ import annotations

import re
from enum import StrEnum
from typing import NamedTuple

from solvers.line_ends import with_lf

MARK = "\ufffe\uffff"

_ESCAPE = re.compile(rb"\\(?:\\|x([0-9a-f]{2}))")


class AnswerKind(StrEnum):
    #: All that follows the label's last visible character.
    EXACT = "="
    #: The output of this case and of the following ones, which could not be cut apart.
    JOINT = "+"
    #: A case whose output is in an earlier joint answer.
    JOINED = "^"
    #: A case of a job whose whole output is kept as a file.
    FILED = "@"


class EncodedAnswer(NamedTuple):
    """`gap` is the white space that ends the label, which is printed but not shown."""

    kind: AnswerKind
    body: bytes = b""
    gap: str = ""

    @classmethod
    def parse(cls, answer: str) -> EncodedAnswer:
        gap, _, text = answer[len(MARK) + 1 :].partition("|")
        body = _ESCAPE.sub(_unescaped, text.encode())
        return cls(AnswerKind(answer[len(MARK)]), body, gap)

    def __str__(self) -> str:
        text = self.body.replace(b"\\", b"\\\\").decode(errors="backslashreplace")
        return f"{MARK}{self.kind}{self.gap}|" + text.replace("\0", "\\x00")


FILED = str(EncodedAnswer(AnswerKind.FILED))


def joint_answers(output: bytes, count: int) -> list[str]:
    """The answers of `count` neighbouring cases that printed this between them."""
    first = str(EncodedAnswer(AnswerKind.JOINT, output))
    return [first, *[str(EncodedAnswer(AnswerKind.JOINED))] * (count - 1)]


def shown(answer: str) -> str | None:
    """A stored answer as people and scripts read it. None where cases share an uncut answer."""
    if not answer.startswith(MARK):
        return answer
    if answer[len(MARK)] != AnswerKind.EXACT:
        return None
    return readable(EncodedAnswer.parse(answer).body).removesuffix("\n")


def readable(data: bytes) -> str:
    """With LF line ends, and escapes such as `\\xff` for NUL and for what is not UTF-8."""
    return with_lf(data).decode(errors="backslashreplace").replace("\0", "\\x00")


def _unescaped(found: re.Match[bytes]) -> bytes:
    return bytes([int(found[1], 16)]) if found[1] else b"\\"
