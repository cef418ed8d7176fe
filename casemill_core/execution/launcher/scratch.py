"""The one place where sandboxed code can write, which is new for each run."""

# The launcher does without pathlib, which is slow to import.
# ruff: noqa: PTH101, PTH102, PTH104, PTH106, PTH108, PTH208, PTH211
import marshal
import os
import stat

from casemill_core.execution.launcher.broker import Broker
from casemill_core.execution.launcher.messages import UNCHANGED_NS, SandboxConfig
from casemill_core.execution.launcher.processes import Family

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_SPARE_FILES = 10_000

Listing = list[tuple[bytes, int, int, int]]
#: An open archive, and a name, mode, offset and size in it.
Member = tuple[int, bytes, int, int, int]


class Scratch:
    """Its `prepare` unpacks archives, each over the one before; archives.py has their form."""

    def __init__(self, config: SandboxConfig) -> None:
        self._config = config
        #: Of the files that the latest run was given.
        self.names: list[bytes] = []
        # The bytes and the files that there may be: those that were given, and the allowance.
        self._room = self._most_files = 0

    def prepare(self, archives: list[int]) -> int:
        """Returns the folder, open."""
        listings = [_listing(archive) for archive in archives]
        members = [
            (fd, *entry) for fd, each in zip(archives, listings, strict=True) for entry in each
        ]
        self.names = [name for _, name, _, _, _ in members]
        given = sum(-(-size // _PAGE_BYTES) * _PAGE_BYTES for *_, size in members)
        self._room, self._most_files = self._config.disk_bytes + given, len(members) + _SPARE_FILES
        self._fill(members)
        return os.open(self._config.scratch, os.O_RDONLY | os.O_DIRECTORY)

    def is_overfull(self, family: Family) -> bool:
        """A disk of its own never is."""
        return False

    def discard(self) -> None:
        """The run has ended, though the caller may still be reading what it left."""

    def _fill(self, members: list[Member]) -> None:
        for archive, name, mode, offset, size in members:
            _unpack(self._config.scratch + b"/" + name, mode, archive, offset, size)


class ScratchFolder(Scratch):
    """A folder on the machine's disk, where making and removing files costs as much as a small run.

    So files of the same names stay, if the last run changed nothing, and those of the same archives
    are not even written again. A change shows in their times, which a program can set back, or
    keep as they are by a mapping, only by way of the broker.
    """

    def __init__(self, config: SandboxConfig) -> None:
        super().__init__(config)
        self._shape: object = None
        self._archives: object = None

    def is_overfull(self, family: Family) -> bool:
        """Counts open files that have no name, too. A folder that cannot be listed is too much."""
        paths, files = [self._config.scratch], []
        for path in paths:
            try:
                files.append(os.lstat(path))
                if stat.S_ISDIR(files[-1].st_mode):
                    paths += [path + b"/" + name for name in os.listdir(path)]
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                return True
            if len(paths) > self._most_files:
                return True
        files += family.open_files(self._config.scratch)
        return 512 * sum({each.st_ino: each.st_blocks for each in files}.values()) > self._room

    def _fill(self, members: list[Member]) -> None:
        top, shape = self._config.scratch, (Broker.calls, [member[1:3] for member in members])
        paths = [top, *(top + b"/" + name for name in self.names)]
        was_same, self._shape = shape == self._shape, None
        is_kept = was_same and all(os.lstat(path).st_mtime_ns == UNCHANGED_NS for path in paths)
        if not is_kept:
            empty(top)
        opened = map(os.fstat, dict.fromkeys(member[0] for member in members))
        archives = [(each.st_ino, each.st_ctime_ns) for each in opened]
        if not (is_kept and archives == self._archives):
            super()._fill(members)
            for path in paths:
                os.utime(path, ns=(UNCHANGED_NS, UNCHANGED_NS), follow_symlinks=False)
        self._shape, self._archives = shape, archives


class ScratchDisk(Scratch):
    """A disk in memory, on which code may add `disk_bytes` to the files that it is given."""

    def __init__(self, config: SandboxConfig) -> None:
        from casemill_core.execution.launcher import isolation

        super().__init__(config)
        self._isolation = isolation
        self._mounted = False

    def discard(self) -> None:
        if self._mounted:
            self._isolation.unmount(self._config.scratch)
            self._mounted = False

    def _fill(self, members: list[Member]) -> None:
        options = b"size=%d,nr_inodes=%d,mode=755" % (self._room, self._most_files)
        self._isolation.mount(b"tmpfs", self._config.scratch, 0, options)
        self._mounted = True
        super()._fill(members)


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
    """A folder or a plain file that is there already is used again. No link is followed."""
    there = os.lstat(path).st_mode if os.access(path, os.F_OK, follow_symlinks=False) else 0
    if there and (stat.S_IFMT(there) != stat.S_IFMT(mode) or stat.S_ISLNK(mode)):
        os.unlink(path)
        there = 0
    if stat.S_ISLNK(mode):
        os.symlink(os.pread(archive, size, offset), path)
    elif not stat.S_ISDIR(mode):
        fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o755 if mode & 0o100 else 0o644)
        try:
            end = offset + size
            while offset < end:
                offset += os.sendfile(fd, archive, offset, end - offset)
            if there:
                os.ftruncate(fd, size)
            os.utime(fd, ns=(UNCHANGED_NS, UNCHANGED_NS))
        finally:
            os.close(fd)
    elif not there:
        os.mkdir(path)
