"""The one place in the sandbox where code can write: a small disk in memory, new for each run."""

# The launcher does without pathlib, which is slow to import.
# ruff: noqa: PTH102, PTH211
import marshal
import os
import stat

from casemill_core.execution.isolation import MS_NODEV, MS_NOSUID, mount, unmount
from casemill_core.execution.messages import FILES_FOLDER, UNCHANGED_NS, WORK_FOLDER

_TOP = b"/tmp"
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_SPARE_FILES = 10_000


class ScratchDisk:
    """Code may add `disk_bytes` to the files that it is given."""

    def __init__(self, disk_bytes: int) -> None:
        self._disk_bytes = disk_bytes
        self._mounted = False

    def prepare(self, archives: list[int]) -> list[int]:
        """Unpack the program's folder and its `files`; archives.py has the form.

        Returns the first, and each folder among the second, as open files. Opened before the run,
        they cannot be swapped for links that the caller would follow.
        """
        listings = [_entries(archive) for archive in archives]
        sizes = [size for listing in listings for _, _, _, size in listing]
        room = self._disk_bytes + sum(-(-size // _PAGE_BYTES) * _PAGE_BYTES for size in sizes)
        options = b"size=%d,nr_inodes=%d,mode=755" % (room, len(sizes) + _SPARE_FILES)
        mount(b"tmpfs", _TOP, MS_NOSUID | MS_NODEV, options)
        self._mounted = True
        work, files = WORK_FOLDER.encode(), FILES_FOLDER.encode()
        for top, archive, listing in zip((work, files), archives, listings, strict=True):
            os.mkdir(top)
            for name, mode, offset, size in listing:
                _unpack(top + b"/" + name, mode, archive, offset, size)
        given = [files + b"/" + name for name, mode, _, _ in listings[1] if stat.S_ISDIR(mode)]
        return [os.open(folder, os.O_RDONLY | os.O_DIRECTORY) for folder in (work, *given)]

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
