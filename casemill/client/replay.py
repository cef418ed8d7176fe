"""A file that can be sent again from its start, even if it is a pipe."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from casemill.errors import UsageError

_PIECE_BYTES = 256 << 10
_IN_MEMORY_BYTES = 8 << 20
_RAW = {"Content-Type": "application/octet-stream"}


class Replay:
    """`copy` keeps what has been read of a stream that cannot be read twice."""

    def __init__(self, stream: IO[bytes], copy: IO[bytes] | None) -> None:
        self._stream = stream
        self._copy = copy
        self._start = 0 if copy else stream.tell()

    def headers(self) -> dict[str, str]:
        """With a plain file's length, which lets the server refuse too large a one at once."""
        if self._copy is None and isinstance(
            self._stream, io.BufferedReader | io.BufferedRandom | io.BytesIO
        ):
            with suppress(OSError):
                if (length := self._stream.seek(0, io.SEEK_END) - self._start) > 0:
                    return {**_RAW, "Content-Length": str(length)}
        return _RAW

    def pieces(self) -> Iterator[bytes]:
        again = self._copy or self._stream
        again.seek(self._start)
        yield from iter(lambda: again.read(_PIECE_BYTES), b"")
        while self._copy and (piece := self._stream.read(_PIECE_BYTES)):
            self._copy.write(piece)
            yield piece


def require_binary(stream: IO[bytes]) -> None:
    if isinstance(stream, io.TextIOBase):
        raise UsageError("the file is open as text; open it with mode 'rb'")


@contextmanager
def replayable(stream: IO[bytes]) -> Iterator[Replay]:
    if hasattr(stream, "seekable") and stream.seekable():
        yield Replay(stream, None)
        return
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as copy:
        yield Replay(stream, copy)
