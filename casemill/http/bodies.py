"""A request's body as the bytes of one file: raw, or out of a multipart form."""

import asyncio
from collections.abc import AsyncIterator

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect, Request

from casemill.errors import TooLargeError, UploadStalledError, UsageError
from solvers.errors import printable

_FORM_OVERHEAD_BYTES = 16 << 10
_ONE_FIELD = "send one field, named `file`, and give options in the query string"


class BodyTooLargeError(TooLargeError):
    pass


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


class UploadedFile:
    """`name` is the one that a form gave, known once the first bytes are taken."""

    def __init__(self, request: Request, most_bytes: int, stall_seconds: float) -> None:
        kind, options = parse_options_header(request.headers.get("content-type"))
        self._form = None
        if kind.lower() == b"multipart/form-data":
            self._form = _Form(options.get(b"boundary", b""))
            most_bytes += _FORM_OVERHEAD_BYTES
        self._pieces = pieces(request, most_bytes, stall_seconds)
        self.ended = False

    @property
    def name(self) -> str | None:
        return self._form.filename if self._form else None

    async def take(self, size: int) -> bytes:
        """At least `size` more bytes of the file, or all that is left."""
        taken = bytearray()
        while len(taken) < size and not self.ended:
            piece = await anext(self._pieces, None)
            if piece is not None:
                taken += self._form.feed(piece) if self._form else piece
                continue
            if self._form:
                self._form.check_whole()
            self.ended = True
        return bytes(taken)


class _Form:
    """Starlette's own form parser would copy the whole file to disk first."""

    def __init__(self, boundary: bytes) -> None:
        self.filename: str | None = None
        self._header, self._value, self._disposition = b"", b"", b""
        self._data: list[bytes] = []
        self._has_file = self._closed = False
        if not 0 < len(boundary) <= 200:
            raise UsageError("the multipart form has no usable boundary in its Content-Type")
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_value,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_field,
                "on_part_data": lambda data, start, end: self._data.append(data[start:end]),
                "on_end": self._on_end,
            },
        )

    def feed(self, piece: bytes) -> bytes:
        try:
            self._parser.write(piece)
        except FormParserError as error:
            raise UsageError(f"the multipart form is damaged: {error}") from None
        data, self._data = b"".join(self._data), []
        return data

    def check_whole(self) -> None:
        if not self._closed:
            raise UsageError("the multipart form ends before its closing boundary")
        if not self._has_file:
            raise UsageError(f"the form is empty; {_ONE_FIELD}")

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]
        self._check_header_size()

    def _on_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]
        self._check_header_size()

    def _check_header_size(self) -> None:
        if len(self._header) + len(self._value) > _FORM_OVERHEAD_BYTES:
            raise UsageError("the multipart form has a header that is too long")

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def _on_field(self) -> None:
        _, options = parse_options_header(self._disposition)
        field = options.get(b"name", b"").decode(errors="replace")
        if field != "file" or self._has_file:
            which = "a second" if field == "file" else "the"
            raise UsageError(f"the form has {which} field '{printable(field, 60)}'; {_ONE_FIELD}")
        self._has_file, self._disposition = True, b""
        self.filename = options.get(b"filename", b"").decode(errors="replace") or None

    def _on_end(self) -> None:
        self._closed = True
