"""The interface of whatever runs code: trusted, confined or isolated."""

from __future__ import annotations

import math
import os
import threading
from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Protocol

from casemill_core.execution.launcher.messages import Launch, Reply
from casemill_core.execution.runtime_memory import with_memory_words
from casemill_core.execution.text import MAX_ANSWER_BYTES
from solvers.errors import ProblemError, printable
from solvers.limits import NO_LIMITS, Limits

#: Contents by relative path.
Folder = Mapping[str, bytes | Path]
#: Files and folders by plain name. None is an empty folder.
Files = Mapping[str, bytes | Path | Folder | None]


@dataclass(frozen=True, slots=True)
class Pace:
    """Hand the input over case by case. `bounds` has the offset of each case, then of the tail.

    `case_seconds` limits each case. `unpaced_seconds` limits the run once it is clear that its
    time cannot be divided among the cases.
    """

    bounds: array[int]
    case_seconds: float | None
    unpaced_seconds: float | None


@dataclass(frozen=True, slots=True)
class Warm:
    """Marks a command as `python3 SCRIPT` or `python3 -c`, for which a sandbox may use a fork.

    `sources` are by name, and take the place of its folder. `bytecode` is the script's, if known.
    """

    sources: tuple[tuple[str, bytes], ...] = ()
    bytecode: bytes = b""


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """One run of a build, solver, program, checker or generator. `limits` are for all of it.

    A build (`builds`) keeps what it writes in `folder`, and its standard error joins its output.
    """

    words: tuple[str, ...]
    folder: Path
    stdin: Iterable[bytes] | Path = ()
    #: Their paths follow `words`. The folders among them are read back.
    files: Files = field(default_factory=dict)
    #: Words that follow the paths of `files`.
    arguments: tuple[str, ...] = ()
    #: Copied into the working folder, over the program's own files.
    work_files: Folder = field(default_factory=dict)
    #: Paths in the working folder to read back.
    fetch: tuple[str, ...] = ()
    #: Open files for standard input and output, which stay the caller's to close. Such a program
    #: waits for another, so `limits.seconds` is CPU time, and `wall_seconds` bounds the waiting.
    #: Once it has started, only it can write to the output, so its reader sees when it closes that.
    pipes: tuple[int, int] | None = None
    wall_seconds: float | None = None
    limits: Limits = NO_LIMITS
    #: The only limit that also counts waiting for a core.
    longest_seconds: float = math.inf
    #: Options and variables that tell a runtime the memory limit.
    memory_words: tuple[str, ...] = ()
    max_output: int = MAX_ANSWER_BYTES
    #: How much of the start of standard error to keep.
    max_stderr: int = 0
    builds: bool = False
    warm: Warm | None = None
    pace: Pace | None = None
    stop: threading.Event | None = None

    def __post_init__(self) -> None:
        for name in self.fetch:
            _relative(name)

    @property
    def given_folders(self) -> list[str]:
        return [name for name, each in self.files.items() if not isinstance(each, bytes | Path)]

    def given_files(self) -> Iterator[tuple[str, bytes | Path | None]]:
        """What to put in its scratch folder, parents first. None is a folder."""
        trees = {"work": self.work_files}
        for name, content in self.files.items():
            if isinstance(content, bytes | Path):
                trees["files"] = {**trees.get("files", {}), name: content}
            else:
                trees[f"files/{name}"] = content or {}
        laid: dict[str, bytes | Path | None] = {"files": None}
        for top, tree in trees.items():
            laid[top] = None
            for name, content in tree.items():
                parents = (f"{top}/{each}" for each in reversed(_relative(name).parents[:-1]))
                is_free = all(laid.setdefault(each, None) is None for each in parents)
                if not is_free or f"{top}/{name}" in laid:
                    raise ProblemError(printable(f"{name} clashes with another file or folder"))
                laid[f"{top}/{name}"] = content
        return iter(laid.items())

    def launch(
        self,
        folder: str,
        files_folder: str,
        environment: list[bytes],
        readable: Iterable[Path] = (),
    ) -> Launch:
        """The launcher's form of this request, given where the program will find its files."""
        # Kattis's validators append a file name to their feedback folder's path.
        ends = dict.fromkeys(self.given_folders, "/")
        paths = (f"{files_folder}/{name}{ends.get(name, '')}" for name in self.files)
        command, variables = with_memory_words(self.words, self.memory_words, self.limits.memory_mb)
        words = (*command, *paths, *self.arguments)
        if any("\0" in word for word in words):
            raise ValueError("a word of the command holds a NUL character")
        return Launch(
            words=[os.fsencode(word) for word in words],
            folder=os.fsencode(folder),
            environment=[*variables, *environment],
            readable=[os.fsencode(path) for path in readable],
            warm=self.warm is not None,
            bytecode=self.warm.bytecode if self.warm else b"",
            seconds=self.limits.seconds or math.inf,
            wall_seconds=self.wall_seconds or math.inf,
            longest_seconds=self.longest_seconds,
            memory_bytes=(self.limits.memory_mb or math.inf) * 2**20,
            output_bytes=self.max_output,
            stderr_bytes=self.max_stderr,
            join_streams=self.builds,
            piped=self.pipes is not None,
            bounds=self.pace.bounds.tobytes() if self.pace else b"",
            case_seconds=(self.pace and self.pace.case_seconds) or math.inf,
            unpaced_seconds=(self.pace and self.pace.unpaced_seconds) or math.inf,
        )


def _relative(name: str) -> PurePosixPath:
    if {"", ".", ".."} & set(name.split("/")) or "\0" in name:
        raise ProblemError(printable(f"{name!r} is not a relative path without . or .. in it"))
    return PurePosixPath(name)


@dataclass(frozen=True, slots=True)
class Response:
    """What came of a request. `request` has the limits that held, which a ceiling may lower."""

    request: Run
    reply: Reply
    output: bytes
    written: dict[str, bytes] = field(default_factory=dict)
    fetched: dict[str, bytes] = field(default_factory=dict)
    #: Why the program could not be started, or its files not be kept, in words for the user.
    refusal: str = ""

    @property
    def may_have_written_instead(self) -> bool:
        """Whether it printed nothing, and files that it left may explain why."""
        run = self.request
        has_other_outlet = run.files or run.fetch or run.pipes or run.builds
        return not has_other_outlet and (self.output or b" ").isspace()


class Sandbox(Hashable, Protocol):
    """Runs requests. Threads may share one."""

    @property
    def isolates(self) -> bool:
        """Whether code is kept from this machine's files. It then runs in its own folder."""

    @property
    def local(self) -> bool:
        """Whether it is for code that this user gave, and so has the user's own toolchains."""

    @property
    def search_path(self) -> str:
        """The PATH on which toolchains are found."""

    def run(self, request: Run) -> Response:
        """Run to the end, and leave no process behind. Raises RunLostError."""
