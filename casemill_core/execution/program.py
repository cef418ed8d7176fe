"""A user's solver, program, checker or generator, before it is built."""

from __future__ import annotations

import hashlib
import os
import posixpath
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Protocol

from casemill_core.execution.builds import CompileError, build_source
from casemill_core.execution.executable import Executable, StartError
from casemill_core.execution.includes import included_by
from casemill_core.execution.languages import Language, language_named, language_of, languages
from casemill_core.execution.sandbox import Sandbox
from casemill_core.execution.trusted import TRUSTED
from solvers.errors import BuildError, ProblemError, printable

__all__ = ["Command", "CompileError", "Program", "SourceCode", "program_from"]

MAX_SOURCE_BYTES = 64 << 20
MAX_SOURCE_FILES = 2000


class Program(Protocol):
    @property
    def name(self) -> str:
        """What to call it in messages."""

    @property
    def digest(self) -> str:
        """Changes when the code does. It does not depend on where the code is kept."""

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        """Cached. Raises CompileError, MissingToolchainError or another BuildError."""


@dataclass(frozen=True)
class SourceCode:
    """Source files by relative path. It is plain data, so it can travel to other machines.

    The main file is the one called `name`; or else it is found among those that no other includes.
    Raises ProblemError for a path that leads out of its folder.
    """

    name: str
    language: str
    files: Mapping[str, bytes] = field(repr=False, hash=False)

    def __post_init__(self) -> None:
        for file in self.files:
            parts = file.split("/")
            too_long = any(len(part.encode(errors="replace")) > 240 for part in parts)
            if {"", ".", ".."} & set(parts) or "\0" in file or too_long:
                raise ProblemError(printable(f"{self.name}: {file!r} cannot name a source file"))

    @classmethod
    def open(
        cls, path: Path, language: str | None = None, within: Path | None = None
    ) -> SourceCode:
        """Read a file with the local files that it includes, or all of a folder.

        No include is followed out of the folder `within`. Raises ProblemError.
        """
        path = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would rename a link)
        try:
            if path.is_dir():
                files = _read_folder(path)
                chosen = _choose(path.name, language, sorted(files))
            else:
                chosen = _choose(path.name, language, [path.name])
                files = _read_with_includes(path, chosen, within)
        except OSError as error:
            raise ProblemError(printable(f"{error.filename or path}: {error.strerror}")) from None
        return cls(path.name, chosen.name, files)

    @classmethod
    def from_files(
        cls, name: str, files: Mapping[str, bytes], language: str | None = None
    ) -> SourceCode:
        """The language is by default that of `name`, or else of the files. Raises ProblemError."""
        telling = [name] if language_of(name) else sorted(files)
        return cls(name, _choose(name, language, telling).name, files)

    @cached_property
    def digest(self) -> str:
        # A single file's name changes nothing that it does, so it may be renamed.
        names = sorted(self.files)
        contents = [hashlib.sha256(self.files[name]).hexdigest() for name in names]
        described = (self.language, contents, names if len(names) > 1 else [])
        return hashlib.sha256(ascii(described).encode()).hexdigest()

    def build(self, sandbox: Sandbox = TRUSTED) -> Executable:
        language = language_named(self.language)
        sources = self._sources(language)
        return build_source(self.name, self.digest, language, self.files, sources, sandbox)

    def _sources(self, language: Language) -> list[str]:
        """The files to give the compiler, the main one first."""
        if len(self.files) == 1:
            return list(self.files)
        included = {
            posixpath.normpath(posixpath.join(folder, path))
            for file, content in self.files.items()
            for path in included_by(file, content, language.includes)
            for folder in (posixpath.dirname(file), "")
        }
        named = [file for file in self.files if posixpath.basename(file) == self.name]
        others = [file for file in self.files if file.endswith(language.endings)]
        if language.includes == "c":  # The preprocessor pastes these in; twice would not link.
            others = [file for file in others if file not in included]

        def rank(file: str) -> tuple[bool, bool, int, str]:
            is_main = PurePosixPath(file).stem.lower().strip("_") == "main"
            return not is_main, file in included, file.count("/"), file

        if sources := list(
            dict.fromkeys([*sorted(named, key=rank)[:1], *sorted(others, key=rank)])
        ):
            return sources
        raise CompileError(f"{self.name} has no {language.title} source file")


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
        if sandbox.isolates and not self.program.sandbox.isolates:
            raise BuildError(printable(f"{self.name} is a command; only source files travel"))
        self.program.require()
        return self.program

    def _file(self, word: str) -> Path | None:
        with suppress(OSError):
            if (path := self.program.folder / word).is_file():
                return path
        return None


def program_from(word: str, language: str | None = None, folder: Path | None = None) -> Program:
    """A command, or else a source file or a folder of them. `folder` is the current one by default.

    Raises StartError for what is neither, and ProblemError for a source that cannot be read.
    """
    folder = folder or Path.cwd()
    path = folder / word
    there = bool(word) and os.path.exists(path)  # noqa: PTH110 (also false for an overlong word)
    if there and language and language_of(word):
        return SourceCode.open(path, language)
    try:
        program = Executable.parse(word, folder)
        program.require()
        return Command(program)
    except ValueError as error:
        refusal = StartError(printable(f"the command {word!r} {error}"))
    except StartError as error:
        refusal = error
    if there and (path.is_dir() or language_of(word)):
        return SourceCode.open(path, language)
    if there:
        executable = Executable((str(path.absolute()),), folder)
        with suppress(StartError):
            executable.require()
            return Command(executable)
        if language:
            return SourceCode.open(path, language)
    elif language_of(word) and len(word.split()) == 1:
        raise StartError(printable(f"cannot start {word}: No such file or directory."))
    raise refusal


def _choose(name: str, language: str | None, files: list[str]) -> Language:
    if language:
        return language_named(language)
    found = {each.name: each for each in map(language_of, files) if each}
    if found.keys() == {"c", "cpp"}:
        return found["cpp"]
    if len(found) == 1:
        return found.popitem()[1]
    if found:
        reason = f"it has files in {' and '.join(each.title for each in found.values())}"
    else:
        endings = dict.fromkeys(each.endings[0] for each in languages().values())
        reason = f"the known endings are {' '.join(endings)}"
    raise ProblemError(printable(f"cannot tell the language of {name}: {reason}. Give --language"))


def _read_with_includes(main: Path, language: Language, within: Path | None) -> dict[str, bytes]:
    """Paths are relative to the lowest folder that holds all the files."""
    found: dict[Path, bytes] = {}
    _read_into(found, main)
    queue = [main]
    for file in queue:
        for relative in included_by(file.name, found[file], language.includes):
            for folder in (file.parent, main.parent):
                path = Path(os.path.normpath(folder / relative))
                if within and not path.is_relative_to(within):
                    continue
                if os.path.isfile(path):  # noqa: PTH113 (also false for an overlong name)
                    if path not in found:
                        _read_into(found, path)
                        queue.append(path)
                    break
    root = os.path.commonpath([path.parent for path in found])
    return {str(path.relative_to(root)): content for path, content in found.items()}


def _read_folder(folder: Path) -> dict[str, bytes]:
    found: dict[Path, bytes] = {}
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(part[0] == "." or part == "__pycache__" for part in parts):
            _read_into(found, path)
    return {str(path.relative_to(folder)): content for path, content in found.items()}


def _read_into(found: dict[Path, bytes], path: Path) -> None:
    room = MAX_SOURCE_BYTES - sum(map(len, found.values()))
    if path.stat().st_size > room or len(found) == MAX_SOURCE_FILES:
        limit = f"{MAX_SOURCE_BYTES >> 20} MB in {MAX_SOURCE_FILES} files"
        raise ProblemError(printable(f"{path}: a program's source may have at most {limit}"))
    found[path] = path.read_bytes()
