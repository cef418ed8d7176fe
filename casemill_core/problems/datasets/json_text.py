"""Reads JSON that may be larger than the memory. Its long strings and lists go to the disk."""

from __future__ import annotations

import codecs
import json
import os
import re
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from casemill_core.grading.values import DECODER

#: This keeps a file without an end to its record from filling the memory or the disk.
MAX_RECORD_BYTES = 1 << 30
#: A value of more characters than this is read in parts.
LONG = 4 << 20
CHUNK_BYTES = 1 << 20
# Files that were joined by `cat` may each have brought a byte order mark.
_SPACE = re.compile("[ \t\r\n\ufeff]*")
_WHOLE_ESCAPES = re.compile(r'(?:[^"\\]++|\\u....|\\[^u])*+', re.DOTALL)
# The longest token but a string or a number that a chunk can end in the middle of is -Infinity.
_LONGEST_TOKEN = 12
_TOO_LONG = object()


class BrokenRecordError(Exception):
    """`line` is given where the reader of the record does not know it."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


class _Spool:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self._file.close)
        self._pieces = 0
        for piece in pieces:
            self._file.write(piece.encode("utf-8", "surrogatepass"))
            self._pieces += 1
        self._file.flush()

    def chunks(self) -> Iterator[bytes]:
        for at in range(0, self._file.tell(), CHUNK_BYTES):
            yield os.pread(self._file.fileno(), CHUNK_BYTES, at)


class LongString(_Spool):
    def __str__(self) -> str:
        return b"".join(self.chunks()).decode("utf-8", "surrogatepass")


class LongList(_Spool):
    """Its pieces are its items, as JSON."""

    def __len__(self) -> int:
        return self._pieces

    def __iter__(self) -> Iterator[Any]:
        text = JsonText(self.chunks())
        while text.peek():
            yield text.whole()


def chunks_of(string: str | LongString) -> Iterator[bytes]:
    if isinstance(string, LongString):
        return string.chunks()
    starts = range(0, len(string), CHUNK_BYTES)
    return (string[at : at + CHUNK_BYTES].encode("utf-8", "surrogatepass") for at in starts)


def parsed(string: str | LongString, what: str) -> Any:
    """The JSON value in a string. Raises BrokenRecordError."""
    text = JsonText(chunks_of(string), what)
    try:
        value = text.whole() if isinstance(string, str) else text.value()
        text.end()
    except BrokenRecordError as error:
        raise BrokenRecordError(str(error)) from None  # Its line is not one of the file's.
    return value


class JsonText:
    """The unread part of a JSON text, of which only as much is held as its next value needs.

    Messages call a value `what`, and none may have more than `most` characters. All methods raise
    BrokenRecordError.
    """

    def __init__(
        self, chunks: Iterable[bytes], what: str = "the record", most: int = MAX_RECORD_BYTES
    ) -> None:
        self._what, self._most = what, most
        self._pieces = codecs.iterdecode(chunks, "utf-8", "surrogatepass")
        self._text, self._at, self._dropped = "", 0, 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is no white space, or nothing at the end."""
        while True:
            self._pass(_SPACE)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def end(self) -> None:
        if self.peek():
            raise self._not_json("there is more after its end")

    def members(self, marks: str) -> Iterator[None]:
        """Stops before each member of an array or an object, which the caller must then read."""
        opening, closing = marks[0], marks[1]
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def whole(self) -> Any:
        if (value := self._within(self._most)) is _TOO_LONG:
            raise self._too_large()
        return value

    def value(self) -> Any:
        """As `whole`, but it may be a LongString or a LongList, or an object that holds them."""
        start = self._dropped + self._at
        if (value := self._within(LONG)) is not _TOO_LONG:
            return value
        if self.peek() == '"':
            return LongString(self._bounded(self._string(), start))
        if self.peek() == "[":
            return LongList(self._bounded(self._items(), start))
        found = {}
        for _ in self._bounded(self.members("{}"), start):
            key = str(self.whole())
            self._take(":")
            found[key] = self.value()
        return found

    def _items(self) -> Iterator[str]:
        for _ in self.members("[]"):
            start = self._dropped + self._at
            self.whole()
            yield self._text[start - self._dropped : self._at] + "\n"

    def _string(self) -> Iterator[str]:
        self._take('"')
        while True:
            start = self._pass(_WHOLE_ESCAPES)
            try:
                piece = DECODER.decode(f'"{self._text[start : self._at]}"')
            except json.JSONDecodeError as error:
                raise self._not_json(error.msg) from None
            if self._text.startswith('"', self._at):
                self._at += 1
                yield piece
                return
            if "\ud800" <= piece[-1:] < "\udc00" and piece[-1] != self._text[self._at - 1]:
                # The other half of the pair may follow.
                piece, self._at = piece[:-1], self._at - len(r"\ud800")
            yield piece
            if not self._read_more():
                raise self._not_json("it ends within a string")

    def _within(self, most: int) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise BrokenRecordError(f"{self._what} is nested too deeply", self.line) from None
            except json.JSONDecodeError as error:
                may_go_on = self._may_go_on(error.pos)
                cause = f"{error.msg.removesuffix(' at')} at character {error.pos - self._at + 1:,}"
            else:
                is_number = not isinstance(value, str | list | dict)
                may_go_on, cause = is_number and len(self._text) - end <= _LONGEST_TOKEN, ""
            if may_go_on and len(self._text) - self._at > most:
                return _TOO_LONG
            if not (may_go_on and self._read_more()):
                break
        if cause:
            raise self._not_json(cause)
        self._move_to(end)
        return value

    def _may_go_on(self, place: int) -> bool:
        """Whether an error there may only mean that the text is not all read."""
        if len(self._text) - place <= _LONGEST_TOKEN:
            return True
        if self._text[place] == '"':
            try:
                DECODER.raw_decode(self._text, place)
            except json.JSONDecodeError:
                return True
        return False

    def _bounded(self, steps: Iterator[Any], start: int) -> Iterator[Any]:
        for step in steps:
            if self._dropped + self._at - start > self._most:
                raise self._too_large()
            yield step

    def _take(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            cause = f"it has {found!r} in place of {mark!r}" if found else "it is cut short"
            raise self._not_json(cause)
        self._at += 1

    def _pass(self, pattern: re.Pattern[str]) -> int:
        """Returns the place before it."""
        match = pattern.match(self._text, self._at)
        assert match
        self._move_to(match.end())
        return match.start()

    def _move_to(self, place: int) -> None:
        self.line += self._text.count("\n", self._at, place)
        self._at = place

    def _read_more(self) -> bool:
        """Half as much again each time, so that a long value is parsed only a few times."""
        more, unread = "", len(self._text) - self._at
        try:
            while 2 * len(more) <= unread and (piece := next(self._pieces, "")):
                more += piece
        except UnicodeDecodeError as error:
            ahead = self._text[self._at :] + more + error.object[: error.start].decode("latin-1")
            reason = f"{self._what} is not UTF-8; save the file as that"
            raise BrokenRecordError(reason, self.line + ahead.count("\n")) from None
        if more:
            text, self._text = self._text[self._at :], ""
            text += more  # In place, as nothing else holds it.
            self._text, self._at, self._dropped = text, 0, self._dropped + self._at
        return bool(more)

    def _not_json(self, cause: str) -> BrokenRecordError:
        return BrokenRecordError(f"{self._what} is not JSON: {cause}", self.line)

    def _too_large(self) -> BrokenRecordError:
        return BrokenRecordError(f"{self._what} is larger than {self._most >> 20:,} MB", self.line)
