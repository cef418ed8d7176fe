"""The bounded part of a file that inference reads: its start, and its last lines."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from solvers.source import Source

_TAIL_BYTES = 4096
_SENTINEL_LINES = 6
_SENTINEL_TOKENS = 12
_ANY_LINE_BITS = 10
_ZERO = re.compile(rb"0+(\.0*)?|-1(\.0*)?")
_NEGATIVE = re.compile(rb"-[0-9.]+")
_SIGNS = re.compile(rb"(\W)\1*")
_END_WORD = re.compile(rb"(?i)\b(end(of\w*)?|the_?end|stop|quit|exit|done|eof)\b|END")


@dataclass(frozen=True, slots=True)
class FileSample:
    """`text` is whole lines. `size` is that of the unpacked file, and `tail` its last lines."""

    text: bytes
    whole: bool
    size: int
    tail: list[list[bytes]]

    @classmethod
    def read(cls, file: Path, most_bytes: int) -> FileSample:
        """Raises InputError and OSError."""
        with file.open("rb") as stream:
            source = Source(stream, str(file), raw=True)
            text = source.peek(most_bytes + 1)
            if len(text) <= most_bytes:
                ended = text if text.endswith(b"\n") else text + b"\n"
                return cls(ended, True, len(text), _last_lines(text, len(text)))
            if "gzip" in source.mended:
                size, tail = 0, b""
                for chunk in source.chunks():
                    size, tail = size + len(chunk), (tail + chunk)[-_TAIL_BYTES:]
            else:
                size = stream.seek(0, 2)
                stream.seek(max(size - _TAIL_BYTES, 0))
                tail = stream.read()
        return cls(text[: text.rfind(b"\n") + 1], False, size, _last_lines(tail, size))

    def sentinel_bits(self) -> list[float]:
        """How unusual it would be for the last k lines to be the sentinel, from k = 0 upwards."""
        looks = [_sentinel_look(line) for line in reversed(self.tail)]
        if not looks or looks[0] is None:
            return [0]
        if looks[0] and self.tail[-1][0].startswith(b"-") and self.text.count(b"\n-") > 1:
            looks[0] = _ANY_LINE_BITS
        # A file that ends like a sentinel seldom does so by chance.
        bits = [max(0, 10 - 1.5 * looks[0]), looks[0]]
        for look in looks[1:]:
            if look != 0 or looks[0] != 0:
                break
            bits.append(2)
        return bits


def _last_lines(text: bytes, size: int) -> list[list[bytes]]:
    lines = text[-_TAIL_BYTES:].split(b"\n")[size > _TAIL_BYTES :]
    return [tokens for line in lines if (tokens := line.split())][-_SENTINEL_LINES:]


def _sentinel_look(tokens: list[bytes]) -> float | None:
    """The bits that it costs to take this line as a sentinel. None if it cannot be one."""
    line = b" ".join(tokens)
    if len(tokens) > _SENTINEL_TOKENS or len(line) > 80 or not line.isascii():
        return None
    if all(map(_ZERO.fullmatch, tokens)):
        return 0
    if all(_ZERO.fullmatch(t) or _NEGATIVE.fullmatch(t) or _SIGNS.fullmatch(t) for t in tokens):
        return 2
    if len(tokens) < 4 and _END_WORD.search(line):
        return 2
    if _ZERO.fullmatch(tokens[0]) or _ZERO.fullmatch(tokens[-1]):
        return 6
    return _ANY_LINE_BITS
