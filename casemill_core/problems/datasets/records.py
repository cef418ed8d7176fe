"""The records of a file, one at a time: JSON Lines or a JSON array, gzipped or not, or Parquet."""

from __future__ import annotations

import codecs
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

from solvers.errors import InputError, InputTooLargeError
from solvers.source import Source

Record = dict[str, Any]

#: A record is held whole, so this is what keeps a file without line ends from filling the memory.
MAX_RECORD_BYTES = 1 << 30
# Python's own bound is 4,300. Converting takes quadratic time, so there has to be one.
_MAX_DIGITS = 100_000
_PARQUET_MAGIC = b"PAR1"
_PARQUET_BATCH_BYTES = 4 << 20
_SPACE = re.compile(r"[ \t\r\n]*")
# The longest token but a string or a number that a chunk can end in the middle of is -Infinity.
_LONGEST_TOKEN = 12
_DECODER = json.JSONDecoder(strict=False)


class BrokenRecordError(Exception):
    """`line` is given where the reader of the record does not know it."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


@dataclass(frozen=True)
class RecordFile:
    """`max_bytes` bounds the file once unpacked. Parquet needs a stream that can seek."""

    stream: BinaryIO
    name: str
    max_bytes: int = sys.maxsize

    def read(self, take: Callable[[int, Record], None]) -> None:
        """Give each record to `take`, with its line or row, and keep none.

        Raises InputError, also in place of a BrokenRecordError from `take`.
        """
        allow_long_integers()
        line = 0
        try:
            for line, record in self._values():
                if not isinstance(record, dict):
                    raise BrokenRecordError("a record must be a JSON object, in { }")
                take(line, record)
                del record  # Or two large ones would be held at once.
        except BrokenRecordError as error:
            raise InputError(str(error), file=self.name, line=error.line or line) from None

    def require_room(self, size: int) -> None:
        """For what is made of the records, which packed tests and lists of samples multiply."""
        if size > self.max_bytes:
            raise InputTooLargeError(
                f"it unpacks to more than the limit of {self.max_bytes:,} bytes",
                file=self.name,
                hint="Split the file, or raise the limit (CASEMILL_MAX_BYTES).",
            )

    def _values(self) -> Iterator[tuple[int, Any]]:
        if self.stream.seekable():
            magic = self.stream.read(len(_PARQUET_MAGIC))
            self.stream.seek(-len(magic), 1)
            if magic == _PARQUET_MAGIC:
                return enumerate(self._parquet_rows(), 1)
        source = Source(self.stream, self.name, max_bytes=self.max_bytes)
        is_array = source.peek(4096).lstrip().startswith(b"[")
        return array_items(source.chunks()) if is_array else _lines(source.chunks())

    def _parquet_rows(self) -> Iterator[Record]:
        try:
            import pyarrow  # type: ignore[import-untyped]
            from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped]
        except ImportError:
            hint = "Install it with: pip install 'casemill[parquet]'"
            raise InputError("reading Parquet needs pyarrow", file=self.name, hint=hint) from None
        try:
            file = ParquetFile(self.stream, buffer_size=1 << 20, pre_buffer=False)
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                rows = _PARQUET_BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
                for batch in file.iter_batches(min(rows, 64) or 1, [index], use_threads=False):
                    yield from batch.to_pylist()
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise InputError(f"the Parquet data is damaged: {error}", file=self.name) from None


def allow_long_integers() -> None:
    """Some tests have integers of thousands of digits. The setting is the whole process's."""
    if 0 < sys.get_int_max_str_digits() < _MAX_DIGITS:
        sys.set_int_max_str_digits(_MAX_DIGITS)


def parsed(text: str, what: str = "the record", line: int | None = None) -> Any:
    """Raises BrokenRecordError."""
    with _parsing(what, line):
        return _DECODER.decode(text)


def array_items(chunks: Iterable[bytes], most: int = MAX_RECORD_BYTES) -> Iterator[tuple[int, Any]]:
    """The items of one JSON array, each with its line. Raises BrokenRecordError."""
    text = _Text(chunks, most)
    text.take("[")
    while text.peek() != "]":
        yield text.line, text.value()
        if text.peek() != "]":
            text.take(",")
    text.take("]")
    if text.peek():
        raise BrokenRecordError("there is more after the array's end", text.line)


def _lines(chunks: Iterable[bytes]) -> Iterator[tuple[int, Any]]:
    held, line = bytearray(), 1
    for chunk in chain(chunks, [b"\n"]):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            held += end
            if held and not held.isspace():
                yield line, parsed(_emptied(held, line), line=line)
            held.clear()
            line += 1
        held += rest
        if len(held) > MAX_RECORD_BYTES:
            raise _too_large(MAX_RECORD_BYTES, line)


def _emptied(held: bytearray, line: int) -> str:
    """Files that were joined by `cat` may each have brought a byte order mark."""
    with _parsing("the record", line):
        text = held.decode("utf-8", "surrogatepass").removeprefix("\ufeff")
    held.clear()
    return text


def _too_large(most: int, line: int) -> BrokenRecordError:
    return BrokenRecordError(f"the record is larger than {most >> 20:,} MB", line)


@contextmanager
def _parsing(what: str, line: int | None) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise BrokenRecordError(f"{what} is not JSON: {cause}", line) from None
    except UnicodeError:
        raise BrokenRecordError(f"{what} is not UTF-8; save the file as that", line) from None
    except RecursionError:
        raise BrokenRecordError(f"{what} is nested too deeply", line) from None
    except ValueError:
        reason = f"{what} has an integer of more than {_MAX_DIGITS:,} digits"
        raise BrokenRecordError(reason, line) from None


class _Text:
    """The unread part of a JSON text, of which only as much is held as its next value needs."""

    def __init__(self, chunks: Iterable[bytes], most: int) -> None:
        self._most = most
        self._pieces = codecs.iterdecode(chunks, "utf-8", "surrogatepass")
        self._text, self._at = "", 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is no white space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            assert space
            self._move_to(space.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            cause = f"has {found!r} in place of {mark!r}" if found else "ends before its ]"
            raise BrokenRecordError(f"the JSON array {cause}", self.line)
        self._at += 1

    def value(self) -> Any:
        while True:
            with _parsing("the record", self.line):
                try:
                    value, end = _DECODER.raw_decode(self._text, self._at)
                except json.JSONDecodeError as error:
                    place, cause = error.pos, error.msg.removesuffix(" at")
                else:
                    self._move_to(end)
                    return value
            if not (self._may_go_on(place) and self._read_more()):
                self._move_to(place)
                raise BrokenRecordError(f"the record is not JSON: {cause}", self.line)

    def _may_go_on(self, place: int) -> bool:
        """Whether an error there may only mean that the text is not all read."""
        if len(self._text) - place <= _LONGEST_TOKEN:
            return True
        if self._text[place] == '"':
            try:
                _DECODER.raw_decode(self._text, place)
            except json.JSONDecodeError:
                return True
        return False

    def _move_to(self, place: int) -> None:
        self.line += self._text.count("\n", self._at, place)
        self._at = place

    def _read_more(self) -> bool:
        """Half as much again each time, so that a long value is parsed only a few times."""
        rest, size = self._text[self._at :], 0
        if len(rest) > self._most:
            raise _too_large(self._most, self.line)
        pieces = [rest]
        with _parsing("the text from here on", self.line):
            while 2 * size <= len(rest) and (piece := next(self._pieces, "")):
                pieces.append(piece)
                size += len(piece)
        if size:
            self._text, self._at = "".join(pieces), 0
        return size > 0
