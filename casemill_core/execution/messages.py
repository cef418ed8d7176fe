"""What a caller and its launcher say to each other.

These are plain classes, because importing `dataclasses` would double the launcher's start-up.
"""

from __future__ import annotations

import _socket
import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# Where sandboxed code finds its own folder and its `files`, and the time that they all start with.
WORK_FOLDER = "/tmp/work"
FILES_FOLDER = "/tmp/files"
UNCHANGED_NS = 10**18

_MAX_FILES = 64


class Stop:
    """Why the launcher ended a program, or could not start it."""

    NONE = ""
    START = "start"
    TIME = "time"
    #: One case of a paced run passed its own limit.
    CASE_TIME = "case-time"
    MEMORY = "memory"
    OUTPUT = "output"
    #: Its output could not be stored.
    DISK = "disk"
    #: The files that a sandboxed build left could not be taken out.
    FILES = "files"
    #: It needs its input as a file, and must be run again with one.
    UNPACEABLE = "unpaceable"
    #: The caller no longer wants the result.
    CALLED_OFF = "called-off"
    #: The launcher itself was killed.
    LOST = "lost"


class Launch:
    """One run, as the launcher needs it. It arrives with open files for input and output.

    `seconds` leaves out waiting for a core and `wall_seconds` does not. `bounds` makes the run a
    paced one: the offsets in the input of each case and of the tail, as 64-bit numbers.
    """

    def __init__(
        self,
        *,
        words: list[bytes],
        folder: bytes,
        environment: list[bytes],
        seconds: float,
        wall_seconds: float,
        memory_bytes: float,
        output_bytes: int,
        join_streams: bool,
        bounds: bytes,
        case_seconds: float,
        unpaced_seconds: float,
    ) -> None:
        self.words = words
        self.folder = folder
        self.environment = environment
        self.seconds = seconds
        self.wall_seconds = wall_seconds
        self.memory_bytes = memory_bytes
        self.output_bytes = output_bytes
        self.join_streams = join_streams
        self.bounds = bounds
        self.case_seconds = case_seconds
        self.unpaced_seconds = unpaced_seconds


class Reply:
    """How a run ended. `code` is the exit code, minus the signal, or an errno (START, DISK).

    The fields from `paced` on are of a paced run, and `paced` is false where its times might blame
    the wrong case. The arrays hold a 64-bit number for each case that was reached.
    `needs_confirming` says that the program's way of reading may go wrong on short pieces.
    """

    def __init__(
        self,
        *,
        stop: str,
        code: int = 0,
        nanoseconds: int = 0,
        cpu_nanoseconds: int = 0,
        peak_bytes: int = 0,
        stderr: bytes = b"",
        paced: bool = False,
        start_up_nanoseconds: int = 0,
        reached: int = 0,
        case_nanoseconds: bytes = b"",
        case_cpu_nanoseconds: bytes = b"",
        printed: bytes = b"",
        needs_confirming: bool = False,
    ) -> None:
        self.stop = stop
        self.code = code
        self.nanoseconds = nanoseconds
        self.cpu_nanoseconds = cpu_nanoseconds
        self.peak_bytes = peak_bytes
        self.stderr = stderr
        self.paced = paced
        self.start_up_nanoseconds = start_up_nanoseconds
        self.reached = reached
        self.case_nanoseconds = case_nanoseconds
        self.case_cpu_nanoseconds = case_cpu_nanoseconds
        self.printed = printed
        self.needs_confirming = needs_confirming


class SandboxConfig:
    """How a launcher is to shut itself into a sandbox. `user` is the uid and gid for root."""

    def __init__(
        self,
        *,
        bubblewrap: list[bytes],
        user: tuple[int, int] | None,
        processes: int,
        disk_bytes: int,
    ) -> None:
        self.bubblewrap = bubblewrap
        self.user = user
        self.processes = processes
        self.disk_bytes = disk_bytes


def send(socket: _socket.socket, fields: dict[str, Any], files: Sequence[int] = ()) -> None:
    """A message is its length, with any open files attached, and then its fields."""
    body = marshal.dumps(fields)
    message = len(body).to_bytes(8) + body
    numbers = memoryview(bytearray(4 * len(files) or 4)).cast("i")
    for index, fd in enumerate(files):
        numbers[index] = fd
    extras = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)] if files else []
    if rest := message[socket.sendmsg([message], extras, _socket.MSG_NOSIGNAL) :]:
        socket.sendall(rest, _socket.MSG_NOSIGNAL)


def receive(socket: _socket.socket) -> tuple[dict[str, Any], list[int]]:
    """The fields and the open files of the next message. Raises EOFError."""
    room = _socket.CMSG_SPACE(4 * _MAX_FILES)
    head, extras, _, _ = socket.recvmsg(8, room, _socket.MSG_WAITALL | _socket.MSG_CMSG_CLOEXEC)
    files = memoryview(extras[0][2]).cast("i").tolist() if extras else []
    body = bytearray()
    while missing := int.from_bytes(head) - len(body):
        if not (piece := socket.recv(missing)):
            raise EOFError
        body += piece
    return marshal.loads(body), files
