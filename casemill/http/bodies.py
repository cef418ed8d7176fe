"""A request's body: the raw bytes of one file, or the files of a multipart form."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple, cast

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect, Request

from casemill.errors import StorageError, TooLargeError, UploadStalledError, UsageError
from solvers.errors import printable

_SOURCE = "A source file, or a zip of one with the files that it includes."
#: What a form may hold.
FIELDS = {
    "file": "The input file, which may be gzipped.",
    "solver": f"Solves the file, or gives a check its right answers. {_SOURCE}",
    "program": f"The program to check or judge. {_SOURCE}",
    "output": "An output to check, in place of a program.",
    "expect": "The right answers for a check.",
    "checker": f"Says whether an answer is right. {_SOURCE}",
    "interactor": f"Talks with the program that is judged. {_SOURCE}",
    "tests": "A zip of tests, a Kattis package or a pack, to judge the program on.",
    "problems": "A data set's problems: JSON Lines or a JSON array, perhaps gzipped, or Parquet.",
    "samples": "The samples to run on them, in such a file. By default their own solutions.",
}

_FORM_OVERHEAD_BYTES = 16 << 10
_IN_MEMORY_BYTES = 2 << 20
_KNOWN_FIELDS = (
    f"send the input as a field named `file`, beside any of {', '.join(list(FIELDS)[1:])}, "
    "and give options in the query string"
)


def documented_body(description: str, fields: Iterable[str]) -> dict[str, Any]:
    """For the OpenAPI document: a file's raw bytes, or a form with some of these fields."""
    binary = {"type": "string", "format": "binary"}
    files = {name: {**binary, "description": FIELDS[name]} for name in fields}
    form = {"type": "object", "properties": files, "additionalProperties": False}
    content = {
        "application/octet-stream": {"schema": binary},
        "multipart/form-data": {"schema": form},
    }
    return {"requestBody": {"required": True, "description": description, "content": content}}


class BodyTooLargeError(TooLargeError):
    pass


class SentFile(NamedTuple):
    """`name` is the one that the form gave, if any."""

    name: str | None
    stream: BinaryIO


def spool() -> BinaryIO:
    """A temporary file with no name, which stays in memory while it is small."""
    return cast("BinaryIO", tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))


def no_room(error: OSError) -> StorageError:
    return StorageError(f"the server cannot keep the upload in its TMPDIR: {error.strerror}")


async def pieces(request: Request, most_bytes: int, stall_seconds: float) -> AsyncIterator[bytes]:
    """The body as it arrives. It never ends quietly before the client has sent all of it."""
    announced = int(request.headers.get("content-length", 0))
    received, stream = 0, request.stream()
    while max(announced, received) <= most_bytes:
        try:
            async with asyncio.timeout(stall_seconds):
                piece = await anext(stream, None)
        except TimeoutError:
            raise UploadStalledError(
                f"nothing of the upload arrived for {stall_seconds:g} s; send it again"
            ) from None
        except ClientDisconnect:
            raise UsageError("the client left before the upload was whole") from None
        if piece is None:
            return
        received += len(piece)
        if received <= most_bytes:
            yield piece
    raise BodyTooLargeError(f"the request's body is larger than {most_bytes:,} bytes")


class Body:
    """Gives the input file as it arrives. A form's files are also kept, until `close`.

    Fields come in any order, so only the end of a form tells that its `file` was the only one.
    """

    def __init__(self, request: Request, most_bytes: int, stall_seconds: float) -> None:
        kind, options = parse_options_header(request.headers.get("content-type"))
        self.form = None
        if kind.lower() == b"multipart/form-data":
            self.form = Form(options.get(b"boundary", b""))
            most_bytes += _FORM_OVERHEAD_BYTES
        self._pieces = pieces(request, most_bytes, stall_seconds)
        self.ended = False

    @property
    def name(self) -> str | None:
        """What a form calls the input file, known once its first bytes are taken."""
        file = self.form and self.form.fields.get("file")
        return file.name if file else None

    @property
    def has_other_fields(self) -> bool:
        return self.form is not None and not self.form.fields.keys() <= {"file"}

    async def take(self, size: int) -> bytes:
        """Receive `size` more bytes, or all that are left. Returns those of the input file."""
        taken = bytearray()
        while size > 0 and not self.ended:
            piece = await anext(self._pieces, None)
            if piece is not None:
                size -= len(piece)
                taken += self.form.feed(piece) if self.form else piece
                continue
            if self.form:
                self.form.check_whole()
            self.ended = True
        return bytes(taken)

    def close(self) -> None:
        for file in self.form.fields.values() if self.form else ():
            with suppress(OSError):
                file.stream.close()


class Form:
    """Starlette's own form parser gives nothing until the whole body is on the disk."""

    def __init__(self, boundary: bytes) -> None:
        self.fields: dict[str, SentFile] = {}
        self._field = ""
        self._header, self._value, self._disposition = b"", b"", b""
        self._data: list[bytes] = []
        self._closed = False
        self._disk_error: OSError | None = None
        if not 0 < len(boundary) <= 200:
            raise UsageError("the multipart form has no usable boundary in its Content-Type")
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_value,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_field,
                "on_part_data": self._on_data,
                "on_end": self._on_end,
            },
        )

    def feed(self, piece: bytes) -> bytes:
        """Returns what the piece holds of the field `file`."""
        try:
            self._parser.write(piece)
        except FormParserError as error:
            raise UsageError(f"the multipart form is damaged: {error}") from None
        data, self._data = b"".join(self._data), []
        return data

    def check_whole(self) -> None:
        if not self._closed:
            raise UsageError("the multipart form ends before its closing boundary")
        if not self.fields:
            raise UsageError(f"the form is empty; {_KNOWN_FIELDS}")

    def files(self) -> dict[str, SentFile]:
        """Each field from its start."""
        if self._disk_error:
            raise no_room(self._disk_error)
        for file in self.fields.values():
            file.stream.seek(0)
        return self.fields

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        piece, kept = data[start:end], self.fields[self._field].stream
        if self._field == "file":
            self._data.append(piece)
        if self._disk_error is None:
            try:
                kept.write(piece)
                kept.flush()
            except OSError as error:
                # A file that stays alone in its form is stored as it arrives, and needs no copy.
                self._disk_error = error
                with suppress(OSError):
                    kept.close()

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def _on_field(self) -> None:
        _, options = parse_options_header(self._disposition)
        field = options.get(b"name", b"").decode(errors="replace")
        if field not in FIELDS or field in self.fields:
            which = "a second" if field in FIELDS else "the"
            raise UsageError(
                f"the form has {which} field '{printable(field, 60)}'; {_KNOWN_FIELDS}"
            )
        self._field, self._disposition = field, b""
        name = options.get(b"filename", b"").decode(errors="replace") or None
        self.fields[field] = SentFile(name, spool())

    def _on_end(self) -> None:
        self._closed = True
