"""Room on SQLite's disk: even deleting a job, or opening the file, needs a little.

Two things keep some. Writes that grow the file stop while its log can still be folded into it. And
a reserve file holds space against other programs, until it is needed.
"""

import os
from contextlib import suppress
from pathlib import Path

_LEAST_RESERVE = 256 << 10
_MOST_RESERVE = 4 << 20
_MOST_MARGIN = 16 << 20


class DiskSpace:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._reserve = database.with_name(f"{database.name}-reserve")

    def allows_growth(self, size_with_log: int) -> bool:
        """`size_with_log` is the database's size once its log is folded in."""
        disk = os.statvfs(self._database)
        if not disk.f_blocks:  # Some file systems do not tell.
            return True
        free = disk.f_frsize * (disk.f_bfree if os.geteuid() == 0 else disk.f_bavail)
        margin = min(_MOST_MARGIN, disk.f_frsize * disk.f_blocks // 16)
        spare = free - max(0, size_with_log - self._database.stat().st_size) - margin
        self._keep_reserve(min(max(size_with_log // 8, _LEAST_RESERVE), _MOST_RESERVE), spare)
        return spare > 0

    def release_reserve(self) -> None:
        with suppress(OSError):
            os.truncate(self._reserve, 0)

    def _keep_reserve(self, size: int, spare: int) -> None:
        # The database works without it, so a failure here is no error.
        with suppress(OSError), self._reserve.open("ab") as reserve:
            # In steps, so that it is not written to at every commit.
            if 2 * reserve.tell() <= size < spare and hasattr(os, "posix_fallocate"):
                os.posix_fallocate(reserve.fileno(), 0, size)
