"""The one place in the sandbox where code can write: a small disk in memory, new for each run."""

# The launcher does without pathlib, which is slow to import.
# ruff: noqa: PTH102, PTH108, PTH211
import marshal
import os
import stat

from casemill_core.execution.isolation import MS_NODEV, MS_NOSUID, mount, unmount
from casemill_core.execution.messages import UNCHANGED_NS

_TOP = b"/tmp"
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_SPARE_FILES = 10_000


class ScratchDisk:
    """Code may add `disk_bytes` to the files that it is given."""

    def __init__(self, disk_bytes: int) -> None:
        self._disk_bytes = disk_bytes
        self._mounted = False

    def prepare(self, archives: list[int]) -> int:
        """Unpack each over the one before; archives.py has the form. Returns the folder, open."""
        listings = [_entries(archive) for archive in archives]
        sizes = [size for listing in listings for _, _, _, size in listing]
        room = self._disk_bytes + sum(-(-size // _PAGE_BYTES) * _PAGE_BYTES for size in sizes)
        options = b"size=%d,nr_inodes=%d,mode=755" % (room, len(sizes) + _SPARE_FILES)
        mount(b"tmpfs", _TOP, MS_NOSUID | MS_NODEV, options)
        self._mounted = True
        for archive, listing in zip(archives, listings, strict=True):
            for name, mode, offset, size in listing:
                _unpack(_TOP + b"/" + name, mode, archive, offset, size)
        return os.open(_TOP, os.O_RDONLY | os.O_DIRECTORY)

    def discard(self) -> None:
        if self._mounted:
            unmount(_TOP)
            self._mounted = False


def _entries(archive: int) -> list[tuple[bytes, int, int, int]]:
    end = os.fstat(archive).st_size - 8
    start = int.from_bytes(os.pread(archive, 8, end))
    entries: list[tuple[bytes, int, int, int]] = marshal.loads(
        os.pread(archive, end - start, start)
    )
    return entries


def _unpack(path: bytes, mode: int, archive: int, offset: int, size: int) -> None:
    if os.access(path, os.F_OK, follow_symlinks=False):
        if stat.S_ISDIR(mode) and stat.S_ISDIR(os.lstat(path).st_mode):
            return
        os.unlink(path)
    if stat.S_ISDIR(mode):
        os.mkdir(path)
    elif stat.S_ISLNK(mode):
        os.symlink(os.pread(archive, size, offset), path)
    else:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if mode & 0o100 else 0o644)
        try:
            end = offset + size
            while offset < end:
                offset += os.sendfile(fd, archive, offset, end - offset)
            os.utime(fd, ns=(UNCHANGED_NS, UNCHANGED_NS))
        finally:
            os.close(fd)
