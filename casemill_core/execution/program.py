"""A user's solver, program, checker or generator, before it is built."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Protocol

from casemill_core.execution.building.builds import CompileError, build_source
from casemill_core.execution.executable import Executable, StartError
from casemill_core.execution.languages import language_of
from casemill_core.execution.sandbox import Sandbox
from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.execution.sources import SourceFiles
from solvers.errors import BuildError, printable

__all__ = ["Command", "CompileError", "Program", "SourceCode", "program_from"]


class Program(Protocol):
    @property
    def name(self) -> str:
        """What to call it in messages."""

    @property
    def digest(self) -> str:
        """Changes when the code does. It does not depend on where the code is kept."""

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        """Cached. Raises CompileError, MissingToolchainError or another BuildError."""


class SourceCode(SourceFiles):
    """Source files that can be built. The client, which builds nothing, uses SourceFiles."""

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        return build_source(self, sandbox)


@dataclass(frozen=True)
class Command:
    """A command or an executable on this machine. It never travels."""

    program: Executable

    @property
    def name(self) -> str:
        words = self.program.words
        return shlex.join(PurePosixPath(word).name if self._file(word) else word for word in words)

    @cached_property
    def digest(self) -> str:
        """Of the words, with the content in place of each word that names a file."""
        first, *rest = self.program.words
        digest = hashlib.sha256()
        for word in ((None if "/" in first else shutil.which(first)) or first, *rest):
            part = os.fsencode(word)
            if path := self._file(word):
                with suppress(OSError), path.open("rb") as file:
                    part = hashlib.file_digest(file, "sha256").digest()
            digest.update(len(part).to_bytes(8) + part)
        return digest.hexdigest()

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        if not sandbox.local and self.program.sandbox.local:
            raise BuildError(printable(f"{self.name} is a command; only source files travel"))
        self.program.require()
        return self.program

    def _file(self, word: str) -> Path | None:
        with suppress(OSError):
            if (path := self.program.folder / word).is_file():
                return path
        return None


@dataclass(frozen=True)
class SandboxedProgram:
    """A program that is built in its own sandbox, whichever is asked for."""

    program: Program
    sandbox: Sandbox

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def digest(self) -> str:
        return self.program.digest

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        return self.program.build(self.sandbox)


def program_from(
    word: str,
    language: str | None = None,
    folder: Path | None = None,
    tests: Iterable[str | os.PathLike[str]] = (),
) -> Program:
    """A source file, a command, or a folder of sources. `folder` is the current one by default.

    A file in a known language is a source even if it is executable, as one that was handed in may
    be. It includes nothing of `tests`. Raises StartError or SourceError.
    """
    folder = folder or Path.cwd()
    path = folder / word
    there = bool(word) and os.path.exists(path)  # noqa: PTH110 (also false for an overlong word)
    if there and language_of(word):
        return SourceCode.open(path, language, tests=tests)
    try:
        program = Executable.parse(word, folder)
        program.require()
        return Command(program)
    except ValueError as error:
        refusal = StartError(printable(f"the command {word!r} {error}"))
    except StartError as error:
        refusal = error
    if there and not path.is_dir():
        executable = Executable((str(path.absolute()),), folder)
        with suppress(StartError):
            executable.require()
            return Command(executable)
    if there and (language or path.is_dir() or (path.suffix and not os.access(path, os.X_OK))):
        return SourceCode.open(path, language, tests=tests)
    if language_of(word) and len(word.split()) == 1:
        raise StartError(printable(f"cannot start {word}: No such file or directory."))
    raise refusal
