"""A command, and what came of running it once."""

from __future__ import annotations

import errno
import math
import os
import re
import shlex
import shutil
import signal
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from solvers.batch import Detail
from solvers.errors import BuildError, printable
from solvers.execution.launcher_pool import launch
from solvers.execution.text import MAX_ANSWER_BYTES, as_text
from solvers.limits import NO_LIMITS, Limits

# A program that prints its environment would put these into the stored tail of its stderr.
_SECRETS = (b"CASEMILL_TOKEN", b"CASEMILL_DATABASE_URL", b"CASEMILL_BROKER_URL")
_SHELL_OPERATORS = {"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1"}


class StartError(BuildError):
    """The program could not be started at all, which is no fault of a case."""


@dataclass(frozen=True, slots=True)
class Run:
    """`detail` has the memory and the tail of stderr, and an `error` if the run failed.

    `exit_code` is None unless the program ended by itself, within its limits.
    """

    output: bytes
    nanoseconds: int
    detail: Detail
    exit_code: int | None = None

    def failure(self) -> str:
        """The error with the tail of stderr below it."""
        lines = (self.detail.stderr or "").splitlines()
        return "\n".join([self.detail.error or "", *(f"  | {printable(line)}" for line in lines)])


@dataclass(frozen=True, slots=True)
class Program:
    words: tuple[str, ...]
    folder: Path

    @classmethod
    def parse(cls, command: str, folder: Path) -> Program:
        """Split as a shell would. Raises ValueError, with the reason."""
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise ValueError(f"cannot be split into words: {str(error).lower()}") from None
        if not words or not words[0]:
            raise ValueError("is empty")
        if "\0" in command:
            raise ValueError("holds a NUL character")
        for word in words:
            if word in _SHELL_OPERATORS and not any(q + word in command for q in "'\"\\"):
                raise ValueError(f"has `{word}`, but no shell runs it. Write sh -c '...'")
        return cls(tuple(words), folder)

    def given(self, *arguments: object) -> Program:
        return replace(self, words=(*self.words, *map(str, arguments)))

    def require(self) -> None:
        """Raise StartError now for a program that plainly cannot start."""
        name = self.words[0]
        if (path := shutil.which(self.folder / name if "/" in name else name)) is None:
            there = "/" in name and (self.folder / name).exists()
            raise self._cannot_start(errno.EACCES if there else errno.ENOENT)
        with suppress(OSError), Path(path).open("rb") as file:
            head = file.read(256)
            if found := re.match(rb"#![ \t]*(/[^ \t\n]*)", head):
                if b"\0" not in found[1] and not Path(os.fsdecode(found[1])).exists():
                    raise self._cannot_start(errno.ENOENT)
            elif b"\0" not in head and not head.startswith(b"#!"):
                raise self._cannot_start(errno.ENOEXEC)

    def run(
        self,
        stdin: Iterable[bytes] = (),
        limits: Limits = NO_LIMITS,
        max_output: int = MAX_ANSWER_BYTES,
    ) -> Run:
        """Run to the end, and leave no process behind."""
        request = (
            [os.fsencode(word) for word in self.words],
            os.fsencode(self.folder),
            {name: value for name, value in os.environb.items() if name not in _SECRETS},
            limits.seconds or math.inf,
            (limits.memory_mb or math.inf) * 2**20,
            max_output,
        )
        # A file, not a pipe: a program may seek in its input, map it, or never read it.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
            given.writelines(stdin)
            given.seek(0)
            started = time.monotonic_ns()
            reply = launch(request, given, printed)
            if reply is None:
                lost = Detail("the process that watched it was killed", "runtime-error")
                return Run(b"", time.monotonic_ns() - started, lost)
            stopped, code, nanoseconds, peak, tail = reply
            printed.seek(0)
            output = b"" if stopped else printed.read()
        if stopped == "start":
            return Run(b"", 0, Detail(str(self._cannot_start(code)), "runtime-error"))
        if stopped == "disk":
            reason = f"its output cannot be kept in {tempfile.gettempdir()}: {os.strerror(code)}"
            return Run(b"", nanoseconds, Detail(printable(reason), "runtime-error"))

        exit_code = None
        if peak > request[4]:
            detail = limits.out_of_memory()
        elif nanoseconds / 1e9 > request[3]:
            detail = limits.out_of_time()
        elif stopped:
            detail = Detail(f"printed more than {max_output >> 20} MB", "runtime-error")
        elif code < 0:
            detail = Detail(f"was killed by {_signal_name(-code)}", "runtime-error")
        else:
            exit_code = code
            detail = Detail(f"exited with code {code}", "runtime-error") if code else Detail()
        detail = replace(detail, memory_mb=round(peak / 2**20, 2), stderr=as_text(tail) or None)
        return Run(output, nanoseconds, detail, exit_code)

    def _cannot_start(self, code: int) -> StartError:
        name = self.words[0]
        exists = (self.folder / name).is_file()
        hint = ""
        if code == errno.ENOENT and exists and "/" not in name:
            hint = f" For the file in this folder, write ./{name}"
        elif code == errno.ENOENT and exists:
            hint = " Its #! line names a missing interpreter, or ends in CRLF."
        elif code in (errno.EACCES, errno.ENOEXEC) and exists:
            hint = " Compile it, or put its interpreter first, as in `python3 solution.py`."
        return StartError(printable(f"cannot start {name}: {os.strerror(code)}.{hint}"))


def _signal_name(number: int) -> str:
    try:
        return f"{signal.Signals(number).name} ({signal.strsignal(number)})"
    except ValueError:
        return f"signal {number}"
