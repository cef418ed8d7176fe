"""Answers the system calls of a confined program that neither Landlock nor a filter can judge.

A filter sees no paths, and cannot tell a program's own processes from others. So it reports these
calls (see filters.h), and the launcher does them itself if they stay inside the scratch folder.
Letting such a call go on after a check would not be safe: another thread could change its path.
"""

# The launcher does without pathlib, which is slow to import.
# ruff: noqa: PTH101, PTH108, PTH115, PTH116
import _socket
import errno
import os

from casemill_core.execution.launcher.native import answer_call, give_file, next_call

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_UTIME_OMIT = (1 << 30) - 2
_PATH_BYTES = 4096
# The C library keeps semaphores and `tmpfile`s here, whatever TMPDIR says.
_SHARED_FOLDERS = (b"/dev/shm", b"/tmp")
_CONNECT_TIMEOUT = (1).to_bytes(8, "little") + bytes(8)


class Broker:
    """Serves one filter's `listener`. `group` is the process group of the program that runs."""

    #: How many calls the launcher has answered, for all its programs.
    calls = 0

    def __init__(self, listener: int, scratch: bytes) -> None:
        self.listener = listener
        self.group = 0
        self._scratch = scratch + b"/"
        self._id = self._pid = 0
        self._opened: list[int] = []

    def serve(self) -> bool:
        """Answer a call, if one waits. False once no process is left to make any."""
        try:
            self._id, self._pid, name, arguments = next_call(self.listener)
        except OSError as error:
            return error.errno != errno.EPIPE
        Broker.calls += 1
        try:
            # None lets the call go on, for Landlock to judge.
            result = getattr(self, f"_{name}")(*arguments)
        except OSError as error:
            result = -(error.errno or errno.EPERM)
        except (OverflowError, ValueError):
            result = -errno.EINVAL
        while self._opened:
            os.close(self._opened.pop())
        answer_call(self.listener, self._id, result)
        return True

    def _signal(self, target: int, *_: int) -> None:
        pid = _int(target)
        if pid and (os.getpgid(pid) if pid > 0 else -pid) != self.group:
            raise PermissionError

    def _chmod(self, path: int, mode: int, *_: int) -> int:
        return self._fchmodat(_AT_FDCWD, path, mode)

    def _fchmod(self, fd: int, mode: int, *_: int) -> int:
        return self._fchmodat(fd, 0, mode)

    def _fchmodat(self, folder: int, path: int, mode: int, *_: int) -> int:
        os.chmod(self._inside(folder, self._text(path)), mode & 0o1777)
        return 0

    def _truncate(self, path: int, size: int, *_: int) -> int:
        os.truncate(self._inside(_AT_FDCWD, self._text(path)), size)
        return 0

    def _utimensat(self, folder: int, path: int, times: int, flags: int, *_: int) -> int:
        file = self._inside(folder, self._text(path), follow=not flags & _AT_SYMLINK_NOFOLLOW)
        before = os.stat(file)
        os.utime(file)
        if times:
            given = memoryview(self._bytes(times, 32).ljust(32)).cast("q")
            now = os.stat(file)

            def chosen(seconds: int, nanoseconds: int, old: int) -> int:
                special = old if nanoseconds == _UTIME_OMIT else now.st_mtime_ns
                return special if nanoseconds >= _UTIME_OMIT else seconds * 10**9 + nanoseconds

            accessed = chosen(given[0], given[1], before.st_atime_ns)
            os.utime(file, ns=(accessed, chosen(given[2], given[3], before.st_mtime_ns)))
        return 0

    def _connect(self, fd: int, address: int, length: int, *_: int) -> int:
        """The program gets a connected socket in place of its own."""
        path = self._bytes(address, min(length & 0xFFFF, 110))[2:].partition(b"\0")[0]
        if not path:
            raise PermissionError  # An abstract name.
        info = os.read(self._keep(f"/proc/{self._pid}/fdinfo/{_int(fd)}", os.O_RDONLY), 200)
        flags = int(info.partition(b"flags:")[2].split()[0], 8)
        socket = _socket.socket(_socket.AF_UNIX)
        try:
            socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDTIMEO, _CONNECT_TIMEOUT)
            socket.connect(self._inside(_AT_FDCWD, path))
            socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDTIMEO, bytes(16))
            socket.setblocking(not flags & os.O_NONBLOCK)
            give_file(self.listener, self._id, socket.fileno(), _int(fd), flags & os.O_CLOEXEC)
        finally:
            socket.close()
        return 0

    def _open(self, path: int, flags: int, mode: int, *_: int) -> int | None:
        if (moved := self._moved(path)) is None:
            return None
        fd = self._keep(moved, _int(flags) | os.O_NOFOLLOW, mode & 0o777)
        return give_file(self.listener, self._id, fd, -1, flags & os.O_CLOEXEC)

    def _openat(self, _folder: int, *others: int) -> int | None:
        return self._open(*others)

    def _link(self, old: int, new: int, *_: int) -> int | None:
        if (source := self._moved(old)) is None or (target := self._moved(new)) is None:
            return None
        os.link(source, target, follow_symlinks=False)
        return 0

    def _linkat(self, _from: int, old: int, _to: int, new: int, *_: int) -> int | None:
        return self._link(old, new)

    def _unlink(self, path: int, *_: int) -> int | None:
        if (moved := self._moved(path)) is None:
            return None
        os.unlink(moved)
        return 0

    def _unlinkat(self, _folder: int, path: int, *_: int) -> int | None:
        return self._unlink(path)

    def _moved(self, address: int) -> bytes | None:
        """The file in the scratch folder that stands in for one in a shared folder."""
        try:
            folder, _, name = self._text(address).rpartition(b"/")
        except OSError:
            return None
        return self._scratch + name if folder in _SHARED_FOLDERS and name != b".." else None

    def _inside(self, folder: int, path: bytes, follow: bool = True) -> str:
        """A name that stays with the file which the program means. Refuses any outside."""
        own = b"/proc/%d/" % self._pid
        if path.startswith(b"/proc/self/"):
            path = own + path.removeprefix(b"/proc/self/")
        elif not path.startswith(b"/"):
            start = b"cwd" if _int(folder) == _AT_FDCWD else b"fd/%d" % _int(folder)
            path = own + start + (path and b"/" + path)
        held = f"/proc/self/fd/{self._keep(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))}"
        if not os.readlink(held.encode()).startswith(self._scratch):
            raise PermissionError
        return held

    def _text(self, address: int) -> bytes:
        return self._bytes(address, _PATH_BYTES).partition(b"\0")[0] if address else b""

    def _bytes(self, address: int, size: int) -> bytes:
        return os.pread(self._keep(f"/proc/{self._pid}/mem", os.O_RDONLY), size, address)

    def _keep(self, path: str | bytes, flags: int, mode: int = 0) -> int:
        """Open a file until the call is answered."""
        self._opened.append(os.open(path, flags, mode))
        return self._opened[-1]


def _int(register: int) -> int:
    """The kernel ignores the upper half of an argument that is a C int."""
    return (register + (1 << 31) & 0xFFFFFFFF) - (1 << 31)
