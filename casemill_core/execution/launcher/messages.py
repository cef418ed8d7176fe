"""What a caller and its launcher say to each other.

A record is a dataclass only to the type checker: that import would double the launcher's start-up.
"""

from __future__ import annotations

import _socket
import fcntl
import marshal
import os
import sys
from enum import StrEnum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from dataclasses import dataclass as record
    from typing import Any
else:

    def record(*, kw_only):
        def decorate(cls):
            cls.__init__ = lambda self, **fields: vars(self).update(fields)
            return cls

        return decorate


# The signals by which a service is stopped, or memory is taken back: HUP, INT, KILL and TERM.
# A shell or a runtime may turn one into an exit code.
OUTSIDE_ENDS = frozenset(code for number in (1, 2, 9, 15) for code in (-number, 128 + number))
# The time that the files in a scratch folder start with.
UNCHANGED_NS = 10**18
# What keeps a file in memory as it is.
SEALS = fcntl.F_SEAL_SEAL | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_WRITE

_MAX_FILES = 64


class Stop(StrEnum):
    """Why the launcher ended a program, or could not start it."""

    NONE = ""
    START = "start"
    TIME = "time"
    #: A run on the caller's pipes waited until its `wall_seconds` were over.
    WALL_TIME = "wall-time"
    #: One case of a paced run passed its own limit.
    CASE_TIME = "case-time"
    MEMORY = "memory"
    OUTPUT = "output"
    PROCESSES = "processes"
    #: Its output could not be stored.
    DISK = "disk"
    #: Its files were too many or too large, or those that a build left could not be taken out.
    FILES = "files"
    #: It needs its input as a file, and must be run again with one.
    UNPACEABLE = "unpaceable"
    #: The caller no longer wants the result.
    CALLED_OFF = "called-off"
    #: The launcher was killed, frozen or out of room, so the run says nothing about the program.
    LOST = "lost"


@record(kw_only=True)
class Launch:
    """One run, as the launcher needs it. It arrives with open files for input and output.

    `seconds` and `wall_seconds` leave out waiting for a core, and `longest_seconds` does not.
    `bounds` makes the run a paced one: the offsets in the input of each case and of the tail, as
    64-bit numbers.
    """

    words: list[bytes]
    folder: bytes
    environment: list[bytes]
    #: Paths that a confined run may read, beside those that all may.
    readable: list[bytes]
    #: It is `python3 SCRIPT` or `python3 -c`, and may be a fork. The script's bytecode, if known.
    warm: bool
    bytecode: bytes
    seconds: float
    wall_seconds: float
    longest_seconds: float
    memory_bytes: float
    output_bytes: int
    stderr_bytes: int
    join_streams: bool
    #: The program writes straight to the output file, and its time is its CPU time.
    piped: bool
    bounds: bytes
    case_seconds: float
    unpaced_seconds: float


@record(kw_only=True)
class Reply:
    """How it ended. `code` is the exit code, minus the signal, or an errno (START, DISK, LOST).

    The fields from `paced` on are of a paced run, and `paced` is false where its times might blame
    the wrong case. The arrays hold a 64-bit number for each case that was reached.
    `needs_confirming` says that the program's way of reading may go wrong on short pieces.
    """

    stop: Stop
    code: int = 0
    nanoseconds: int = 0
    cpu_nanoseconds: int = 0
    ended_ns: int = 0
    peak_bytes: int = 0
    stderr: bytes = b""
    stderr_tail: bytes = b""
    paced: bool = False
    start_up_nanoseconds: int = 0
    reached: int = 0
    case_nanoseconds: bytes = b""
    case_cpu_nanoseconds: bytes = b""
    printed: bytes = b""
    needs_confirming: bool = False
    writes_files: bool = False


@record(kw_only=True)
class SandboxConfig:
    """How a launcher is to shut its programs in: by `bubblewrap`, or else by Landlock."""

    #: Where programs may write. Under Landlock, the pool makes a folder in it for each launcher.
    scratch: bytes
    processes: int
    disk_bytes: int
    bubblewrap: Sequence[bytes] = ()
    #: The uid and gid that root changes to.
    user: tuple[int, int] | None = None
    landlock_abi: int = 0
    #: The machine's paths that code may read; under bubblewrap, those beside the system's.
    readable: Sequence[bytes] = ()
    #: Folders in which it may see the names.
    listable: Sequence[bytes] = ()


def send(socket: _socket.socket, fields: dict[str, Any], files: Sequence[int] = ()) -> None:
    """A message is its length, with any open files attached, and then its fields."""
    body = marshal.dumps(fields)
    message = len(body).to_bytes(8) + body
    if rest := message[socket.sendmsg([message], file_numbers(files), _socket.MSG_NOSIGNAL) :]:
        socket.sendall(rest, _socket.MSG_NOSIGNAL)


def file_numbers(files: Sequence[int]) -> list[tuple[int, int, bytes]]:
    """What `sendmsg` takes to pass open files on."""
    numbers = b"".join([fd.to_bytes(4, sys.byteorder) for fd in files])
    return [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)] if files else []


def let_go(fd: int) -> None:
    """Close what a file number stands for, but leave the number for its owner to close."""
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, fd, inheritable=False)
    os.close(null)


def receive(socket: _socket.socket) -> tuple[dict[str, Any], list[int]]:
    """The fields and the open files of the next message. Raises EOFError."""
    room = _socket.CMSG_SPACE(4 * _MAX_FILES)
    head, extras, _, _ = socket.recvmsg(8, room, _socket.MSG_WAITALL | _socket.MSG_CMSG_CLOEXEC)
    files = memoryview(extras[0][2]).cast("i").tolist() if extras else []
    if len(head) < 8:
        raise EOFError
    body = bytearray()
    while missing := int.from_bytes(head) - len(body):
        if not (piece := socket.recv(missing)):
            raise EOFError
        body += piece
    return marshal.loads(body), files
