"""A file that is sliced as bytes are, and that takes no memory."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

#: An output or an answer of more than this is not held in memory twice.
LARGE_BYTES = 16 << 20


class FileBytes:
    """It keeps the file open, so the file's name may go."""

    def __init__(self, path: Path) -> None:
        self._fd = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._fd)
        self._size = os.fstat(self._fd).st_size

    @classmethod
    def of(cls, pieces: Iterable[bytes]) -> "FileBytes":
        """In a file that has no name on the disk, so that a kill leaves nothing behind."""
        with tempfile.TemporaryFile() as spool:
            spool.writelines(pieces)
            spool.flush()
            return cls(_path_of(spool.fileno()))

    @property
    def path(self) -> Path:
        """Valid for as long as this object lives."""
        return _path_of(self._fd)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        return os.pread(self._fd, max(stop - start, 0), start)


Bytes = bytes | FileBytes


def _path_of(fd: int) -> Path:
    return Path(f"/proc/{os.getpid()}/fd/{fd}")
