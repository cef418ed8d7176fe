"""A command that can be run: its words, its folder and its sandbox."""

from __future__ import annotations

import errno
import os
import re
import shlex
import shutil
import signal
import threading
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from casemill_core.execution.launcher.messages import Stop
from casemill_core.execution.outcome import Outcome, PacedOutcome
from casemill_core.execution.paced_runs import PacingHistory, run_paced
from casemill_core.execution.sandbox import Files, Folder, Pace, Response, Run, Sandbox, Warm
from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.execution.text import MAX_ANSWER_BYTES
from solvers.errors import BuildError, printable
from solvers.limits import NO_LIMITS, Limits

__all__ = ["Executable", "Outcome", "PacedOutcome", "StartError", "Stop"]

_SHELL_OPERATORS = {"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1"}


class StartError(BuildError):
    """The program could not be started at all, which is no fault of a case."""


@dataclass(frozen=True, slots=True)
class Executable:
    """Threads may share a program. `holds` keeps its build in the cache for as long as it lives."""

    words: tuple[str, ...]
    folder: Path
    sandbox: Sandbox = TRUSTED
    holds: object = field(default=None, compare=False, repr=False)
    memory_words: tuple[str, ...] = ()
    warm: Warm | None = None
    history: PacingHistory = field(
        default_factory=PacingHistory, init=False, compare=False, repr=False
    )

    @classmethod
    def parse(cls, command: str, folder: Path, sandbox: Sandbox = TRUSTED) -> Executable:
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
        return cls(tuple(words), folder, sandbox)

    def given(self, *arguments: object) -> Executable:
        return replace(self, words=(*self.words, *map(str, arguments))) if arguments else self

    def require(self) -> None:
        """Raise StartError now for a program that plainly cannot start."""
        name = self.words[0]
        wanted = self.folder / name if "/" in name else name
        if self.sandbox.isolates and "/" in name:
            return  # Only the sandbox may look at a path that its code chose.
        if (path := shutil.which(wanted, path=self.sandbox.search_path)) is None:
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
        stdin: Iterable[bytes] | Path = (),
        limits: Limits = NO_LIMITS,
        max_output: int = MAX_ANSWER_BYTES,
        *,
        files: Files | None = None,
        arguments: Iterable[str] = (),
        work_files: Folder | None = None,
        fetch: Iterable[str] = (),
        pipes: tuple[int, int] | None = None,
        wall_seconds: float | None = None,
        max_stderr: int = 0,
        stop: threading.Event | None = None,
    ) -> Outcome:
        """Run to the end, and leave no process behind.

        `Run` explains the arguments. Setting `stop` from another thread calls the run off, and it
        then has an error. Raises ProblemError for a path that leads out of its folder.
        """
        request = Run(
            words=self.words,
            folder=self.folder,
            memory_words=self.memory_words,
            warm=self.warm,
            stdin=stdin,
            files=files or {},
            arguments=tuple(arguments),
            work_files=work_files or {},
            fetch=tuple(fetch),
            pipes=pipes,
            wall_seconds=wall_seconds,
            limits=limits,
            max_output=max_output,
            max_stderr=max_stderr,
            stop=stop,
        )
        return Outcome.of(self._respond(request))

    def run_paced(
        self,
        stdin: Sequence[bytes] | Path,
        bounds: array[int],
        limits: Limits = NO_LIMITS,
        total_seconds: float | None = None,
        max_output: int = MAX_ANSWER_BYTES,
    ) -> PacedOutcome:
        """Time each case. `bounds` has the offset of each in the input, and then of the tail.

        `limits` are for each case, and `total_seconds` for the whole run. Without it, a program
        that cannot be paced gets one case's time for all of them. A case that passes its limit by
        only a few milliseconds may end before it is stopped, so judge the times as well.
        """
        request = replace(
            self._bare_run(),
            stdin=stdin,
            limits=replace(limits, seconds=total_seconds),
            max_output=max_output,
            pace=Pace(bounds, limits.seconds, total_seconds or limits.seconds),
        )
        return run_paced(request, self._respond, self.history)

    def run_build(
        self, limits: Limits, files: Files | None = None, arguments: Iterable[str] = ()
    ) -> Outcome:
        """Run a build: what it writes in its folder stays, and `output` has both its streams."""
        build = replace(
            self._bare_run(),
            limits=limits,
            builds=True,
            files=files or {},
            arguments=tuple(arguments),
        )
        return Outcome.of(self._respond(build))

    def _bare_run(self) -> Run:
        memory, warm = self.memory_words, self.warm
        return Run(words=self.words, folder=self.folder, memory_words=memory, warm=warm)

    def _respond(self, request: Run) -> Response:
        response = self.sandbox.run(request)
        aborted = not response.reply.stop and response.reply.code == -signal.SIGABRT
        if aborted and self.memory_words and response.request.limits.memory_mb:
            response.reply.stop = Stop.MEMORY  # So ends a runtime whose heap may grow no more.
        if response.reply.stop == Stop.START:
            return replace(response, refusal=str(self._cannot_start(response.reply.code)))
        return response

    def _cannot_start(self, code: int) -> StartError:
        name = self.words[0]
        # A hint must not tell sandboxed code which files this machine has.
        outside = self.sandbox.isolates and (name.startswith("/") or ".." in name)
        exists = not outside and os.path.isfile(self.folder / name)  # noqa: PTH113 (never raises)
        hint = ""
        if code == errno.ENOENT and exists and "/" not in name:
            hint = f" For the file in this folder, write ./{name}"
        elif code == errno.ENOENT and exists:
            hint = " Its #! line names a missing interpreter, or ends in CRLF."
        elif code in (errno.EACCES, errno.ENOEXEC) and exists:
            hint = " Compile it, or put its interpreter first, as in `python3 solution.py`."
        return StartError(printable(f"cannot start {name}: {os.strerror(code)}.{hint}"))
