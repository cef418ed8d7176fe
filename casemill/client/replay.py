"""A file that can be sent again from its start, even if it is a pipe."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO

_PIECE_BYTES = 256 << 10
_IN_MEMORY_BYTES = 8 << 20
_RAW = {"Content-Type": "application/octet-stream"}


class Replay:
    """What has been read of a stream that cannot be read twice is kept until `stack` closes."""

    def __init__(self, stream: IO[bytes], stack: ExitStack) -> None:
        self._stream = stream
        self._copy: IO[bytes] | None = None
        if not (hasattr(stream, "seekable") and stream.seekable()):
            self._copy = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
        self._start = 0 if self._copy else stream.tell()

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
