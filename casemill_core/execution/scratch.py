"""The one place where sandboxed code can write, which is new for each run."""

# The launcher does without pathlib, which is slow to import.
# ruff: noqa: PTH101, PTH102, PTH104, PTH106, PTH108, PTH208, PTH211
import marshal
import os
import stat

from casemill_core.execution.messages import UNCHANGED_NS, SandboxConfig

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_SPARE_FILES = 10_000

Listing = list[tuple[bytes, int, int, int]]


class ScratchFolder:
    """A folder of the machine's, which is emptied before each run."""

    def __init__(self, config: SandboxConfig) -> None:
        self._top = config.scratch
        self._disk_bytes = config.disk_bytes
        #: Of the files that the latest run was given.
        self.names: list[bytes] = []

    def prepare(self, archives: list[int]) -> int:
        """Unpack each over the one before; archives.py has the form. Returns the folder, open."""
        listings = [_listing(archive) for archive in archives]
        self.names = [name for listing in listings for name, _, _, _ in listing]
        self._renew([size for listing in listings for _, _, _, size in listing])
        for archive, listing in zip(archives, listings, strict=True):
            for name, mode, offset, size in listing:
                _unpack(self._top + b"/" + name, mode, archive, offset, size)
        return os.open(self._top, os.O_RDONLY | os.O_DIRECTORY)

    def discard(self) -> None:
        """The run has ended, though the caller may still be reading what it left."""

    def _renew(self, sizes: list[int]) -> None:
        empty(self._top)


class ScratchDisk(ScratchFolder):
    """A disk in memory, on which code may add `disk_bytes` to the files that it is given."""

    def __init__(self, config: SandboxConfig) -> None:
        from casemill_core.execution import isolation

        super().__init__(config)
        self._isolation = isolation
        self._mounted = False

    def discard(self) -> None:
        if self._mounted:
            self._isolation.unmount(self._top)
            self._mounted = False

    def _renew(self, sizes: list[int]) -> None:
        room = self._disk_bytes + sum(-(-size // _PAGE_BYTES) * _PAGE_BYTES for size in sizes)
        options = b"size=%d,nr_inodes=%d,mode=755" % (room, len(sizes) + _SPARE_FILES)
        self._isolation.mount(b"tmpfs", self._top, 0, options)
        self._mounted = True


def empty(top: bytes) -> None:
    """Whatever the modes and however deep: inner folders are moved to the top, not walked."""
    pending = [top + b"/" + name for name in os.listdir(top)]
    for path in pending:
        if _unlink_or_open_up(path):
            for name in os.listdir(path):
                if _unlink_or_open_up(inner := path + b"/" + name):
                    pending.append(top + b"/" + os.urandom(8).hex().encode())
                    os.rename(inner, pending[-1])
            os.rmdir(path)


def _unlink_or_open_up(path: bytes) -> bool:
    """Returns whether it is a folder, and so is still there."""
    try:
        os.unlink(path)
    except IsADirectoryError:
        os.chmod(path, 0o700)
        return True
    return False


def _listing(archive: int) -> Listing:
    end = os.fstat(archive).st_size - 8
    start = int.from_bytes(os.pread(archive, 8, end))
    entries: Listing = marshal.loads(os.pread(archive, end - start, start))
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
