"""Tokens and lines of a stream, keeping the text of the case that is being read."""

from __future__ import annotations

import re
from collections.abc import Iterator

from solvers.errors import InputError, printable
from solvers.source import Source

MAX_CASE_BYTES = 256 << 20

_TOKEN = re.compile(rb"\S+")
_INK = re.compile(rb"\S")
_INK_OR_LINE_END = re.compile(rb"[\S\n]")
_LINE_END = re.compile(rb"\n")
_SPACE = re.compile(rb"\s")
# Skipping many tokens in one match keeps the loop out of Python.
_RUNS = {size: re.compile(rb"(?:\s*+\S++(?=\s)){%d}+" % size) for size in (4096, 256, 16, 4, 1)}
_NEWLINE = ord("\n")
_DROP_BYTES = 1 << 20


class Scanner:
    """Positions index `text`, and hold until the next `cut`. The text always ends in a line end."""

    def __init__(self, source: Source) -> None:
        self.text = bytearray()
        self.at = 0
        #: Where the current case starts.
        self.start = 0
        #: The current case's number, for errors.
        self.case: int | None = None
        self._name = source.name
        self._chunks = _with_plain_line_ends(source.chunks())
        self._start_line = 1

    def token(self) -> bytes | None:
        """The next token, or None at the end of the file."""
        found = _TOKEN.search(self.text, self.at)
        if found and found.end() < len(self.text):
            self.at = found.end()
            return found[0]
        if (start := self.next_token_at()) is None:
            return None
        self.at = self._find(_SPACE, start) or len(self.text)
        return bytes(self.text[start : self.at])

    def skip_tokens(self, count: int) -> int:
        """Pass up to `count` tokens, and say how many there were."""
        left = count
        while left:
            for size, run in _RUNS.items():
                while left >= size and (found := run.match(self.text, self.at)):
                    self.at = found.end()
                    left -= size
            if left:
                if self.token() is None:
                    break
                left -= 1
        return count - left

    def line(self) -> bytes | None:
        """The text up to the next line end, or None at the end of the file."""
        if (end := self._find(_LINE_END, self.at)) is None:
            return None
        start, self.at = self.at, end + 1
        return bytes(self.text[start:end])

    def next_token_at(self) -> int | None:
        return self._find(_INK, self.at)

    def skip_blank_line(self) -> bool:
        """Pass the rest of this line if it is blank."""
        found = self._find(_INK_OR_LINE_END, self.at)
        if found is None or self.text[found] != _NEWLINE:
            return False
        self.at = found + 1
        return True

    def finish_line(self) -> bool:
        """Move to the start of a line, unless a token is in the way."""
        return self.at == 0 or self.text[self.at - 1] == _NEWLINE or self.skip_blank_line()

    def cut(self, end: int) -> bytes:
        """The text from `start` to `end`, where the next case then starts."""
        piece = bytes(self.text[self.start : end])
        if (nul := piece.find(0)) >= 0:
            raise self.error("the file is binary, not text: it holds a NUL byte", self.start + nul)
        self._start_line += piece.count(b"\n")
        self.start = self.at = end
        if end > _DROP_BYTES:
            # A little stays, to show the start of a line in an error.
            del self.text[: end - 100]
            self.start = self.at = 100
        return piece

    def line_of(self, position: int) -> int:
        if position < self.start:
            return self._start_line - self.text.count(b"\n", position, self.start)
        return self._start_line + self.text.count(b"\n", self.start, position)

    def error(self, reason: str, position: int | None, hint: str | None = None) -> InputError:
        """With no position, the error is placed on the last line that has text."""
        if position is None:
            position = max(len(self.text.rstrip()) - 1, 0)
        line_start = self.text.rfind(b"\n", 0, position) + 1
        start = max(line_start, position - 40)
        shown = self.text[start : start + 400].partition(b"\n")[0].decode(errors="replace")
        excerpt = ("..." if start > line_start else "") + printable(shown.strip(), 80)
        line = self.line_of(position)
        return InputError(
            reason, file=self._name, line=line, case=self.case, excerpt=excerpt, hint=hint
        )

    def _find(self, byte: re.Pattern[bytes], position: int) -> int | None:
        while not (found := byte.search(self.text, position)):
            position = len(self.text)
            if position - self.start > MAX_CASE_BYTES:
                reason = f"the case is larger than the limit of {MAX_CASE_BYTES >> 20} MB"
                raise self.error(reason, self.start)
            if not (chunk := next(self._chunks, b"")):
                return None
            self.text += chunk
        return found.start()


def _with_plain_line_ends(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Non-empty pieces with LF for CRLF and CR, and a final line end."""
    last = b"\n"
    for chunk in chunks:
        text = chunk.removeprefix(b"\n") if last == b"\r" else chunk
        last = chunk[-1:]
        if text:
            yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if last not in b"\r\n":
        yield b"\n"
