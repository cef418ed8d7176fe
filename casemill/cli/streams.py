"""Makes the standard streams safe to use, whatever the command was started with."""

import errno
import io
import os
import sys
from typing import NoReturn


class _ClosedStream(io.RawIOBase):
    """Stands in for a closed standard stream. Only a command that uses it fails."""

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self._name = name

    def fileno(self) -> int:
        return self._descriptor

    def readable(self) -> bool:
        return self._descriptor == 0

    def writable(self) -> bool:
        return not self.readable()

    def readinto(self, _buffer: object) -> NoReturn:
        raise OSError(errno.EBADF, f"{self._name} is closed")

    write = readinto


def prepare() -> None:
    """Call it before any file is opened, or that file would get a closed stream's descriptor."""
    # Python sets a stream to None if its descriptor was closed. Input and output are reserved
    # for the opposite direction, so that a child process cannot use them either.
    if vars(sys)["stdin"] is None:
        _reserve(0, os.O_WRONLY)
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_ClosedStream(0, "standard input")))
    if vars(sys)["stdout"] is None:
        _reserve(1, os.O_RDONLY)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(_ClosedStream(1, "standard output")))
    if vars(sys)["stderr"] is None:
        _reserve(2, os.O_WRONLY)
        sys.stderr = io.TextIOWrapper(io.FileIO(2, "w", closefd=False), errors="backslashreplace")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # For text meant for people. A judge output is written as bytes, and is never changed.
        sys.stdout.reconfigure(errors="backslashreplace")


def flush_or_discard() -> None:
    """Before exiting. Python would retry a failed write, print a traceback and exit with 120."""
    for name in ("stdout", "stderr"):
        try:
            getattr(sys, name).flush()
        except OSError:
            setattr(sys, name, None)


def _reserve(descriptor: int, mode: int) -> None:
    os.dup2(os.open(os.devnull, mode), descriptor)
    os.set_inheritable(descriptor, True)
