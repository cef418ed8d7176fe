"""What /proc says of the launcher's descendants, and the end of those that stay behind."""

import os
import time
from _signal import SIGKILL  # type: ignore[import-not-found]

from casemill_core.execution.launcher.native import share_memory

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_UNNOTICED_BYTES = 8 << 20


class ThreadTimes:
    """Nanoseconds on a core and waiting for one. A wait is added only once it has ended."""

    def __init__(self, schedstat: bytes, runnable: bool = False) -> None:
        self.ran, self.waited = map(int, schedstat.split()[:2] or (0, 0))
        self.runnable = runnable


class Family:
    """A snapshot of every process that descends from this one, but for the `servers`."""

    def __init__(self, program: int, servers: "set[int] | tuple[()]" = ()) -> None:
        self.threads: dict[int, ThreadTimes] = {}
        # The folder in /proc of one live thread for each address space, and its resident bytes.
        self._resident: dict[str, int] = {}
        self._faults = 0
        parents = {pid: 0 for pid in _own_children() or [program] if pid not in servers}
        queue = list(parents)
        for pid in queue:
            counted = bool(parents[pid]) and share_memory(pid, parents[pid])
            for thread in _listed(f"{pid}/task"):
                folder = f"{pid}/task/{thread}"
                state, *status = read_proc(f"{folder}/stat").rpartition(b") ")[2].split() or [b""]
                if schedstat := read_proc(f"{folder}/schedstat"):
                    self.threads[int(thread)] = ThreadTimes(schedstat, state == b"R")
                if status:
                    # The second number is of the whole process's ended children.
                    self._faults += int(status[6]) + (int(status[7]) if int(thread) == pid else 0)
                if not counted and (pages := _resident_pages(folder)):
                    self._resident[folder], counted = pages * _PAGE_BYTES, True
                for child in map(int, read_proc(f"{folder}/children").split()):
                    if child not in parents:
                        parents[child] = pid
                        queue.append(child)

    @property
    def runnable(self) -> bool:
        return any(thread.runnable for thread in self.threads.values())

    def open_files(self, within: bytes) -> list[os.stat_result]:
        """Of those that were opened in this folder, though they may have lost their name."""
        found = []
        for folder in self._resident:
            for link in (f"/proc/{folder}/fd/{fd}".encode() for fd in _listed(f"{folder}/fd")):
                try:
                    if os.readlink(link).startswith(within + b"/"):  # noqa: PTH115
                        found.append(os.stat(link))  # noqa: PTH116
                except OSError:
                    continue
        return found

    def raised_peak(self, peak: int) -> int:
        """The larger of `peak` and the bytes in use now. Pages that forks share count once."""
        total = sum(self._resident.values())
        # Shares are slow to read, and too high if a process ends meanwhile; so twice, if at all.
        for _ in range(2):
            if total > peak and len(self._resident) > 1:
                total = min(total, sum(map(self._share, self._resident)))
        # A shared mapping keeps pages that no process has resident. Each of them took a fault.
        if (touched := self._faults * _PAGE_BYTES) > max(peak, total) + _UNNOTICED_BYTES:
            total = max(total, min(touched, self._with_shared_mappings()))
        return max(peak, total)

    def _with_shared_mappings(self) -> int:
        """The bytes in use if all its shared mappings are full. 0 if there is none."""
        ends: dict[bytes, int] = {}
        for folder in self._resident:
            for line in read_proc(f"{folder}/maps", whole=True).splitlines():
                fields = line.split()
                # Not a file that is only read, as Java's class library is.
                if fields[1].endswith(b"s") and (b"w" in fields[1] or fields[-1] == b"(deleted)"):
                    start, end = (int(address, 16) for address in fields[0].split(b"-"))
                    size = int(fields[2], 16) + end - start
                    ends[fields[4]] = max(size, ends.get(fields[4], 0))
        if not ends:
            return 0
        rollups = (f"{folder}/smaps_rollup" for folder in self._resident)
        return sum(ends.values()) + sum(_kilobytes(path, b"\nPss_Anon:") for path in rollups)

    def _share(self, folder: str) -> int:
        if share := _kilobytes(f"{folder}/smaps_rollup", b"\nPss:"):
            return share
        return _resident_pages(folder) * _PAGE_BYTES


def has_reaped(pid: int) -> bool:
    """Whether it has seen a child end, whose page faults are then counted as its children's."""
    return read_proc(f"{pid}/stat").rpartition(b") ")[2].split()[8:9] != [b"0"]


def own_peak_bytes() -> int:
    return _kilobytes("self/status", b"\nVmHWM:")


def read_proc(path: str, whole: bool = False) -> bytes:
    """Empty if the process has gone."""
    try:
        fd = os.open(f"/proc/{path}", os.O_RDONLY)
    except OSError:
        return b""
    try:
        pieces = [os.read(fd, 64 << 10)]
        while whole and pieces[-1]:
            pieces.append(os.read(fd, 64 << 10))
        return b"".join(pieces)
    except OSError:
        return b""
    finally:
        os.close(fd)


def kill(pid: int) -> None:
    try:
        os.kill(pid, SIGKILL)
    except OSError:
        return


def end_strays(isolated: bool, servers: set[int]) -> float:
    """Kill and reap what the program left. Returns their CPU seconds.

    Orphans come to this process, even those that left the program's group. In the sandbox it has
    a process namespace of its own, where one signal reaches them all, however fast they fork.
    If there are any, the `servers` end with them, and leave that set.
    """
    if servers and set(_own_children()) == servers:
        return 0.0
    seconds, tries = 0.0, 0
    while isolated or (tries := tries + 1) < 2000:
        try:
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                seconds += 0 if ended[0] in servers else ended[2].ru_utime + ended[2].ru_stime
                servers.discard(ended[0])
        except ChildProcessError:
            break
        for pid in [-1] if isolated and os.getpid() == 1 else _own_children():
            kill(pid)
        time.sleep(0.001)
    return seconds


def _own_children() -> list[int]:
    return [int(pid) for pid in read_proc("thread-self/children").split()]


def _listed(path: str) -> list[str]:
    try:
        return os.listdir(f"/proc/{path}")  # noqa: PTH208 (pathlib is slow to import)
    except OSError:
        return []


def _resident_pages(folder: str) -> int:
    fields = read_proc(f"{folder}/statm").split()
    return int(fields[1]) if fields else 0


def _kilobytes(path: str, label: bytes) -> int:
    """In bytes, or 0 if it cannot be read."""
    fields = read_proc(path).partition(label)[2].split(None, 1)
    return int(fields[0]) << 10 if fields else 0
