"""The interface of whatever runs code: the trusting launcher, or bubblewrap."""

from __future__ import annotations

import math
import os
import threading
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from casemill_core.execution.messages import Launch, Reply
from casemill_core.execution.text import MAX_ANSWER_BYTES
from solvers.limits import NO_LIMITS, Limits

Files = Mapping[str, bytes | Path | None]


@dataclass(frozen=True, slots=True)
class Pace:
    """Hand the input over case by case. `bounds` has the offset of each case, then of the tail.

    `case_seconds` limits each case. `unpaced_seconds` limits the run once it is clear that its
    time cannot be divided among the cases.
    """

    bounds: array[int]
    case_seconds: float | None
    unpaced_seconds: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """One run of a build, solver, program, checker or generator. `limits` are for all of it.

    A build (`builds`) keeps what it writes in `folder`, and its standard error joins its output.
    """

    words: tuple[str, ...]
    folder: Path
    stdin: Iterable[bytes] | Path = ()
    files: Files = field(default_factory=dict)
    #: Words that follow the paths of `files`.
    arguments: tuple[str, ...] = ()
    limits: Limits = NO_LIMITS
    max_output: int = MAX_ANSWER_BYTES
    builds: bool = False
    pace: Pace | None = None
    stop: threading.Event | None = None

    def order(
        self,
        folder: Path,
        files_folder: Path,
        environment: list[bytes],
        wall_seconds: float = math.inf,
    ) -> Launch:
        """The launcher's form of this request, given where the program will find its files."""
        paths = (self._argument(files_folder, name) for name in self.files)
        words = (*self.words, *paths, *self.arguments)
        if any("\0" in word for word in words):
            raise ValueError("a word of the command holds a NUL character")
        return Launch(
            words=[os.fsencode(word) for word in words],
            folder=os.fsencode(folder),
            environment=environment,
            seconds=self.limits.seconds or math.inf,
            wall_seconds=wall_seconds,
            memory_bytes=(self.limits.memory_mb or math.inf) * 2**20,
            output_bytes=self.max_output,
            join_streams=self.builds,
            bounds=self.pace.bounds.tobytes() if self.pace else b"",
            case_seconds=(self.pace and self.pace.case_seconds) or math.inf,
            unpaced_seconds=(self.pace and self.pace.unpaced_seconds) or math.inf,
        )

    def _argument(self, files_folder: Path, name: str) -> str:
        if name in ("", ".", "..") or "/" in name:
            raise ValueError(f"{name!r} is not a plain file name")
        # Kattis's validators append a file name to their feedback folder's path.
        return f"{files_folder}/{name}{'/' if self.files[name] is None else ''}"


@dataclass(frozen=True, slots=True)
class Response:
    """What came of a request. `request` has the limits that held, which a ceiling may lower."""

    request: Run
    reply: Reply
    output: bytes
    written: dict[str, bytes]
    #: Why the program could not be started, or its files not be kept, in words for the user.
    refusal: str = ""


class Sandbox(Protocol):
    """Runs requests. Threads may share one."""

    @property
    def isolates(self) -> bool:
        """Whether code is kept from this machine's files. It then runs in its own folder."""

    @property
    def search_path(self) -> str:
        """The PATH that code gets."""

    def place(self, folder: Path) -> Path:
        """The path at which code sees the folder of its request."""

    def run(self, request: Run) -> Response:
        """Run to the end, and leave no process behind."""
