"""A user's file as a stream of plain bytes, however it was packed or encoded."""

from __future__ import annotations

import codecs
import io
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO

from solvers.errors import InputError, InputTooLargeError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

DEFAULT_MAX_BYTES = 2 << 30

# Small enough to stay in the processor's cache between the read and the scan.
_CHUNK_BYTES = 256 << 10
_HEAD_BYTES = 512
_CTRL_Z = b"\x1a"
_GZIP_MAGIC = b"\x1f\x8b"

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNPACK = "Unpack it first; gzip is the only packing that is read directly."
_SAVE_AS_TEXT = "Save the data as plain text."
_OTHER_FORMATS = {
    b"PK\x03\x04": ("a zip archive or an office document", "Unpack it, or save it as plain text."),
    b"\xfd7zXZ\x00": ("an xz archive", _UNPACK),
    b"\x28\xb5\x2f\xfd": ("a zstd archive", _UNPACK),
    b"7z\xbc\xaf\x27\x1c": ("a 7z archive", _UNPACK),
    b"Rar!\x1a": ("a RAR archive", _UNPACK),
    b"BZh91AY&SY": ("a bzip2 archive", _UNPACK),
    b"%PDF-": ("a PDF document", _SAVE_AS_TEXT),
    b"{\\rtf": ("an RTF document", _SAVE_AS_TEXT),
    b"\x7fELF": ("a compiled program", "Give the input file, not the program that reads it."),
}


class Source:
    """One input, read once from start to end. The stream needs only `read(n)`.

    `max_bytes` bounds the input once unpacked. `note` receives remarks about what was mended.
    `raw` is for a user's own program, which must see the file's own bytes: only gzip and a UTF-8
    byte order mark are undone, and nothing is refused as binary.
    """

    def __init__(
        self,
        stream: BinaryIO,
        name: str = "<input>",
        *,
        max_bytes: int = DEFAULT_MAX_BYTES,
        note: Callable[[str], None] | None = None,
        raw: bool = False,
    ) -> None:
        self.name = name
        self.raw = raw
        #: What was undone to get plain bytes, such as "gzip" or "UTF-16". Complete at the end.
        self.mended: list[str] = []
        self._max_bytes = max_bytes
        self._note = note
        self._peeked: deque[bytes] = deque()
        # On a terminal, `read` would swallow the first Ctrl-D and wait for another.
        read = stream.read1 if isinstance(stream, io.BufferedReader) else stream.read
        plain = self._unpacked(self._bounded(iter(lambda: read(_CHUNK_BYTES), b"")))
        self._unread = self._as_is(plain) if raw else self._without_ctrl_z(self._decoded(plain))

    def note(self, text: str) -> None:
        if self._note is not None:
            self._note(text)

    def chunks(self) -> Iterator[bytes]:
        """The text in non-empty pieces: unpacked, with no BOM or final Ctrl-Z, and UTF-16 as UTF-8.

        Line ends are untouched, and bytes of other encodings pass through. Raises InputError.
        """
        while self._peeked:
            yield self._peeked.popleft()
        yield from self._unread

    def peek(self, size: int) -> bytes:
        """The first `size` bytes of the text, or all of it. `chunks` still starts at the start."""
        held = sum(map(len, self._peeked))
        while held < size and (chunk := next(self._unread, b"")):
            self._peeked.append(chunk)
            held += len(chunk)
        return b"".join(self._peeked)[:size]

    def _bounded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        total = 0
        for chunk in chunks:
            total += len(chunk)
            if total > self._max_bytes:
                raise InputTooLargeError(
                    f"the input is larger than the limit of {self._max_bytes:,} bytes",
                    file=self.name,
                    hint="Split the file, or raise the limit (CASEMILL_MAX_BYTES).",
                )
            yield chunk

    def _unpacked(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head = _head(chunks)
        chunks = chain([head], chunks)
        if head.startswith(_GZIP_MAGIC):
            self.mended.append("gzip")
            chunks = self._bounded(self._gunzipped(chunks))
        yield from chunks

    def _gunzipped(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        import gzip
        import zlib

        try:
            with gzip.open(io.BufferedReader(_ChunkStream(chunks), _CHUNK_BYTES)) as stream:
                yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")
        except EOFError:
            hint = "The file was probably cut short while it was copied."
            raise InputError("the gzip data ends early", file=self.name, hint=hint) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            cause = str(error).rpartition(": ")[2]
            raise InputError(f"the gzip data is damaged ({cause})", file=self.name) from None

    def _as_is(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head = _head(chunks)
        if encoding := _wide_encoding(head[:_HEAD_BYTES]):
            self.note(
                f"{self.name}: note: the file is {encoding[:6].upper()}, and the program gets it "
                "unchanged. Most programs read only ASCII or UTF-8"
            )
        if head.startswith(codecs.BOM_UTF8):
            self.mended.append("a byte order mark")
        tail = b""
        for chunk in filter(None, chain([head.removeprefix(codecs.BOM_UTF8)], chunks)):
            tail = (tail + chunk[-3:])[-3:]
            yield chunk
        if tail.rstrip(b"\r\n").endswith(_CTRL_Z):
            self.note(f"{self.name}: note: the file ends with a Ctrl-Z, which the program will see")

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head = _head(chunks)
        if encoding := _wide_encoding(head[:_HEAD_BYTES]):
            self.mended.append(encoding[:6].upper())
            chunks = self._as_utf8(chain([head], chunks), encoding)
            head = _head(chunks)
        if head.startswith(codecs.BOM_UTF8):
            self.mended.append("a byte order mark")
        self._refuse_binary(head[:_HEAD_BYTES])
        yield head.removeprefix(codecs.BOM_UTF8)
        yield from chunks

    def _as_utf8(self, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        try:
            for text in codecs.iterdecode(chunks, encoding):
                yield text.encode()
        except UnicodeError:
            raise InputError(
                f"the file starts as {encoding[:6].upper()} but does not stay so",
                file=self.name,
                hint="It may be cut short, or joined from files in different encodings.",
            ) from None

    def _refuse_binary(self, head: bytes) -> None:
        for magic, (kind, hint) in _OTHER_FORMATS.items():
            if head.startswith(magic):
                raise InputError(f"the file is {kind}, not text", file=self.name, hint=hint)
        if b"\0" in head:
            hint = "It holds NUL bytes. Give plain text in one encoding, or that packed with gzip."
            raise InputError("the file is binary, not text", file=self.name, hint=hint)

    def _without_ctrl_z(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        held = b""
        for chunk in chunks:
            text, held = held + chunk, b""
            if (at := text.find(_CTRL_Z, -3)) >= 0:
                text, held = text[:at], text[at:]
            if text:
                yield text
        if held.strip(_CTRL_Z + b"\r\n"):
            yield held
        elif held:
            self.mended.append("a final Ctrl-Z")


class _ChunkStream(io.RawIOBase):
    """An iterator of chunks as a file, for `gzip`."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        if size := self._chunk.readinto(buffer):
            return size
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)


def _head(chunks: Iterator[bytes]) -> bytes:
    """Take enough from the front to tell the format, however short the reads are."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _HEAD_BYTES:
            break
    return head


def _wide_encoding(head: bytes) -> str | None:
    """The codec of UTF-16 or UTF-32 text. Other encodings keep ASCII as it is, and need none."""
    for mark, encoding in _WIDE_MARKS.items():
        if head.startswith(mark):
            return encoding
    # With no mark, every second byte of mostly ASCII text is zero. Detection libraries look for
    # prose instead: they take some grids for binary, and load for longer than `solve` runs.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if min(even, odd) * 16 <= len(head) < max(even, odd) * 3:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
