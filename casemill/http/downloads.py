"""Downloads that announce their length and digest, so that a client can tell if one is cut short.

A chunked stream is not enough. nginx speaks HTTP/1.0 to the server by default, where a broken
connection looks like the end of the body.
"""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO

from starlette.responses import StreamingResponse

from casemill.digest_header import DIGEST_HEADER, digest_field
from casemill.errors import ConflictError, StorageError

# A text up to this size is read only once, and is sent from memory.
_HELD_BYTES = 8 << 20
# Each chunk costs a trip to a thread, which is too much for one row of a grid.
_CHUNK_BYTES = 256 << 10


def download(
    read: Callable[[], Iterable[bytes]], *, stable: bool = True, media_type: str = "text/plain"
) -> StreamingResponse:
    """A response with the text that `read` gives. It blocks, so call it from a thread.

    A `stable` text is the same at each reading. A large one is read once to measure it and again
    to send it, and so needs no disk space. Any other large text waits in a temporary file.
    """
    measure = _Measure()
    first_reading = measure.passing(_in_chunks(read()))
    if stable:
        held = [chunk for chunk in first_reading if measure.length <= _HELD_BYTES]
        body = iter(held) if measure.length <= _HELD_BYTES else _read_again(read(), measure)
    else:
        body = _spooled(first_reading)
    headers = {"Content-Length": str(measure.length), DIGEST_HEADER: measure.digest}
    return StreamingResponse(body, headers=headers, media_type=media_type)


class _Measure:
    """The length and digest of the chunks that have passed through it."""

    def __init__(self) -> None:
        self.length = 0
        self._hash = hashlib.sha256()

    @property
    def digest(self) -> str:
        return digest_field(self._hash.digest())

    def passing(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.length += len(chunk)
            self._hash.update(chunk)
            yield chunk


def _read_again(pieces: Iterable[bytes], announced: _Measure) -> Iterator[bytes]:
    """The last chunk is sent only if the text was the announced one."""
    measure = _Measure()
    last = b""
    for chunk in measure.passing(_in_chunks(pieces)):
        if measure.length < announced.length:
            yield chunk
        else:
            last = chunk
    if measure.digest != announced.digest:
        raise ConflictError("the job changed while it was being downloaded")
    yield last


def _spooled(chunks: Iterable[bytes]) -> Iterator[bytes]:
    with ExitStack() as on_failure:
        spool = on_failure.enter_context(tempfile.SpooledTemporaryFile(_HELD_BYTES))
        try:
            for chunk in chunks:
                spool.write(chunk)
            spool.seek(0)
        except OSError as error:
            raise StorageError(
                f"the server cannot hold the download in its temporary folder: {error.strerror}"
            ) from error
        on_failure.pop_all()
    return _contents(spool)


def _contents(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)
