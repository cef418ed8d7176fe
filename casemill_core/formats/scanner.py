"""Tokens and lines of a stream, keeping the text of the case that is being read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from solvers.errors import InputError, printable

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
    """Positions index `text`, and hold until the next `cut`. The text always ends in a line end.

    Only LF ends a line. With `raw`, any bytes are allowed, and a missing final line end is not
    added to the last piece that is cut.
    """

    def __init__(self, chunks: Iterable[bytes], name: str, raw: bool = False) -> None:
        self.text = bytearray()
        self.at = 0
        #: Where the current case starts.
        self.start = 0
        #: The current case's number, for errors.
        self.case: int | None = None
        #: Whether `text` reaches the end of the file.
        self.is_drained = False
        self._name = name
        self._raw = raw
        self._chunks = self._ended(chunks)
        self._added_line_end = False
        self._start_line = 1
        # The last stretch that was found blank, so that a run of blank lines is searched once.
        self._blank = range(0)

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
        known = self.at in self._blank
        found = self._find(_INK, self._blank.stop if known else self.at)
        self._blank = range(self.at, len(self.text) if found is None else found)
        return found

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

    def read_more(self) -> bool:
        """Add a chunk to the text. False at the end of the file."""
        if len(self.text) - self.start > MAX_CASE_BYTES:
            reason = f"the case is larger than the limit of {MAX_CASE_BYTES >> 20} MB"
            raise self.error(reason, self.start)
        self.text += (chunk := next(self._chunks, b""))
        self.is_drained = not chunk
        return bool(chunk)

    def read_ahead(self) -> bool:
        """Double the text of the current case, within its limit. False if it is at the limit."""
        wanted = self.start + min(2 * (len(self.text) - self.start), MAX_CASE_BYTES)
        if len(self.text) >= wanted:
            return False
        while len(self.text) < wanted and self.read_more():
            pass
        return True

    def cut(self, end: int) -> bytes:
        """The text from `start` to `end`, where the next case then starts."""
        with memoryview(self.text) as view:
            piece = view[self.start : end].tobytes()
        if self._added_line_end and end == len(self.text):
            piece = piece[:-1]
        if not self._raw and (nul := piece.find(0)) >= 0:
            raise self.error("the file is binary, not text: it holds a NUL byte", self.start + nul)
        self._start_line += piece.count(b"\n")
        self.start = self.at = end
        if end > _DROP_BYTES:
            # A little stays, to show the start of a line in an error.
            del self.text[: end - 100]
            self.start = self.at = 100
            self._blank = range(0)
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
            if not self.read_more():
                return None
        return found.start()

    def _ended(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The chunks and a final line end if they lack one."""
        last = b"\n"
        for last in filter(None, chunks):
            yield last
        if not last.endswith(b"\n"):
            self._added_line_end = self._raw
            yield b"\n"
