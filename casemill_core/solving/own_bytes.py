"""The bytes that a user's own program gets: the file's, less gzip and a byte order mark."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from solvers.source import Source

_HEAD_BYTES = 64 << 10


@contextmanager
def own_bytes(source: Source) -> Iterator[Path]:
    """A raw source as a file without a name on the disk, so that a kill leaves nothing behind."""
    with tempfile.TemporaryFile() as spool:
        spool.writelines(source.chunks())
        spool.flush()
        yield Path(f"/proc/{os.getpid()}/fd/{spool.fileno()}")


@contextmanager
def own_bytes_of(file: Path, name: str, note: Callable[[str], None]) -> Iterator[Path]:
    """The file itself, unless something has to be undone. Raises InputError."""
    with file.open("rb") as stream:
        source = Source(stream, name, max_bytes=sys.maxsize, note=note, raw=True)
        note_line_ends(source)
        if not source.mended:
            yield file
            return
        with own_bytes(source) as plain:
            yield plain


def note_line_ends(source: Source) -> None:
    if b"\r\n" in source.peek(_HEAD_BYTES):
        source.note(f"{source.name}: note: it has Windows line ends, which the program will see")
