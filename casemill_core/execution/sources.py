"""A program's source files: which they are, and in which one it starts."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from posixpath import basename, dirname, normpath
from typing import Self

from casemill_core import file_names
from casemill_core.errors import SourceError, UnknownEndingError
from casemill_core.execution.languages import Language, language_named, language_of, languages
from casemill_core.execution.syntax.decoding import decoded
from casemill_core.execution.syntax.includes import HEADER_ENDINGS

MAX_SOURCE_BYTES = 64 << 20
MAX_SOURCE_FILES = 2000
SOURCE_LIMIT = (
    f"a program's source may have at most {MAX_SOURCE_BYTES >> 20} MB in {MAX_SOURCE_FILES} files"
)
_SEVERAL = "Name the main file, or judge each as a program of its own with `judge --each`"
_SEVERAL_OF_ONE_PERSON = "Only one that is called `main` can be chosen"


@dataclass(frozen=True)
class SourceFiles:
    """Source files by relative path. It is plain data, so it can travel to other machines.

    The main file is the one called `name`, if there is one. All that makes one raises SourceError.
    """

    name: str
    language: str
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    #: Why each file that was included was not taken, to explain a compile error.
    refused: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        for file in self.files:
            parts = file.split("/")
            too_long = any(len(part.encode(errors="replace")) > 240 for part in parts)
            if {"", ".", ".."} & set(parts) or "\0" in file or too_long:
                raise SourceError(f"{self.name}: {file!r} cannot name a source file")

    @classmethod
    def open(
        cls,
        path: Path,
        language: str | None = None,
        within: Path | None = None,
        tests: Iterable[str | os.PathLike[str]] = (),
    ) -> Self:
        """Read a file with the local files that it includes, or all of a folder.

        Nothing is taken from outside `within`, nor from the files and folders of `tests`.
        """
        path = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would rename a link)
        try:
            if path.is_dir():
                reader = _Reader(path, within, tests)
                reader.read_folder()
                return cls.from_files(path.name, reader.files(path), language)
            reader = _Reader(path.parent, within, tests)
            chosen = _choose(path.name, language, [path.name])
            reader.read_with_includes(path, chosen)
        except OSError as error:
            raise SourceError(f"{error.filename or path}: {error.strerror}") from None
        return cls(path.name, chosen.name, reader.files(), tuple(reader.refused))

    @classmethod
    def from_files(
        cls,
        name: str,
        files: Mapping[str, bytes],
        language: str | None = None,
        *,
        lenient: bool = False,
    ) -> Self:
        """The language is by default that of `name`, or else of the files.

        Unrelated programs are refused. With `lenient`, for files known to be one person's, those
        beside a file called `main` are left out instead.
        """
        # A compiled program is often called as its folder is, and must not pass for the main file.
        built = [file for file in _named(name, files) if "\0" in decoded(files[file][:1024])]
        if built and not language_of(name) and any(map(language_of, files)):
            files = {file: content for file, content in files.items() if file not in built}
        paths = sorted(files)
        mains = [file for file in paths if lenient and _is_main(file) and language_of(file)]
        telling = [name] if language_of(name) and _named(name, paths) else mains or paths
        advice = _SEVERAL_OF_ONE_PERSON if lenient else _SEVERAL
        code = cls(name, _choose(name, language, telling, advice).name, files)
        if len(files) == 1 or _named(name, paths) or not code.sources:
            return code
        main = code.sources[0]
        if _is_main(main) and not language_named(code.language).includes:
            return code  # Nothing tells which of the others it uses.
        rivals = [file for file in code._starts if main not in (file, *code._includes[file])]
        main_wins = lenient and (not rivals or (main in mains and set(mains).isdisjoint(rivals)))
        rivals += [file for file in paths if file.lower().endswith(".zip")]
        if rivals and not main_wins:
            shown = ", ".join([main, *rivals[:3]]) + (", ..." if rivals[3:] else "")
            raise SourceError(f"{name} holds several programs: {shown}. {advice}")
        return replace(code, files={file: files[file] for file in paths if file not in rivals})

    @cached_property
    def digest(self) -> str:
        # A single file's name changes nothing that it does, so it may be renamed.
        names = sorted(self.files)
        contents = [hashlib.sha256(self.files[name]).hexdigest() for name in names]
        described = (self.language, contents, names if len(names) > 1 else [])
        return hashlib.sha256(ascii(described).encode()).hexdigest()

    @cached_property
    def sources(self) -> list[str]:
        """The files to give the compiler, the main one first."""
        if len(self.files) == 1:
            return list(self.files)
        language = language_named(self.language)
        included = set().union(*self._includes.values())

        def rank(file: str) -> tuple[bool, bool, bool, int]:
            return not _is_main(file), file in included, file not in self._starts, file.count("/")

        own = sorted(file for file in self.files if file.endswith(language.endings))
        if not (candidates := _named(self.name, self.files) or own):
            return []
        main = min(candidates, key=rank)
        others = [file for file in own if file != main]
        if language.includes == "c":  # The preprocessor pastes these in; twice would not link.
            others = [file for file in others if file not in included]
        elif language.syntax.is_program(self.files[main]) and language.includes:
            # A neighbour that is a program itself may have been taken for its name alone.
            others = [file for file in others if not language.syntax.is_program(self.files[file])]
        if language.includes == "go":  # It takes one package, and finds the rest by itself.
            package = (file for file in others if dirname(file) == dirname(main))
            others = [file for file in package if not file.endswith("_test.go")]
        return [main, *others]

    @cached_property
    def _includes(self) -> dict[str, set[str]]:
        """For each source file, the others that it names."""
        syntax = language_named(self.language).syntax
        return {
            file: {
                normpath(folder / path)
                for path in syntax.included_by(file, content)
                for folder in PurePosixPath(file).parents
            }
            - {file}
            for file, content in self.files.items()
            if is_source(file)
        }

    @cached_property
    def _starts(self) -> list[str]:
        """The files that are programs of their own, and that no other includes."""
        language = language_named(self.language)
        return [
            file
            for file in sorted(set(self._includes).difference(*self._includes.values()))
            if file.endswith(language.endings) and language.syntax.is_program(self.files[file])
        ]


def is_source(name: str) -> bool:
    return name.lower().endswith(HEADER_ENDINGS) or language_of(name) is not None


def _named(name: str, files: Iterable[str]) -> list[str]:
    return [file for file in files if basename(file) == name]


def _is_main(file: str) -> bool:
    return PurePosixPath(file).stem.lower().strip("_") == "main"


def _choose(name: str, language: str | None, files: list[str], advice: str = _SEVERAL) -> Language:
    if language:
        return language_named(language)
    found = {each.name: each for each in map(language_of, files) if each}
    if found.keys() == {"c", "cpp"}:
        return found["cpp"]
    if len(found) == 1:
        return found.popitem()[1]
    if found:
        titles = " and ".join(each.title for each in found.values())
        raise SourceError(f"{name} holds programs in {titles}. {advice}")
    endings = " ".join(dict.fromkeys(each.endings[0] for each in languages().values()))
    reason = f"the known endings are {endings}"
    raise UnknownEndingError(f"cannot tell the language of {name}: {reason}")


class _Reader:
    """Takes a program's files from the disk.

    This happens before any sandbox, and what is taken may be sent to a server. So each file is
    judged twice: by the path that names it, and by where its links lead.
    """

    def __init__(
        self, folder: Path, within: Path | None, tests: Iterable[str | os.PathLike[str]]
    ) -> None:
        self.refused: dict[str, None] = {}
        self._found: dict[Path, bytes] = {}
        self._room = MAX_SOURCE_BYTES
        self._folder, self._real_folder = folder, _real(folder)
        self._within = within and _real(within)
        self._tests = list(map(_real, tests))

    def files(self, root: Path | None = None) -> dict[str, bytes]:
        """Paths are from `root`, or else from the lowest folder that holds all the files."""
        root = root or Path(os.path.commonpath([path.parent for path in self._found]))
        return {str(path.relative_to(root)): content for path, content in self._found.items()}

    def read_folder(self) -> None:
        for parent, folders, names in os.walk(self._folder):
            folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
            for path in (Path(parent, name) for name in sorted(names)):
                if not file_names.is_litter(str(path.relative_to(self._folder))):
                    self._take(path)

    def read_with_includes(self, main: Path, language: Language) -> None:
        # The user chose this name, but a link that someone handed in chose its own target.
        is_link = main.is_symlink() and (self._within or is_source(main.name))
        if is_link and (why := self._fault(main)):
            raise SourceError(f"{main.name} is a link to {why}")
        self._read(main)
        root = self._project(language.syntax.project) or self._folder
        queue = [main]
        for file in queue:
            for relative in language.syntax.included_by(file.name, self._found[file]):
                matches = (list(_matches(folder, relative)) for folder in (file.parent, root))
                paths = next(filter(None, matches), [])
                queue += [path for path in paths if path not in self._found and self._take(path)]

    def _project(self, name: str) -> Path | None:
        """The nearest folder that has a file of this name, which is taken."""
        folders = (self._folder, *self._folder.parents) if name else ()
        return next((folder for folder in folders if self._take(folder / name, name)), None)

    def _take(self, path: Path, project: str = "") -> bool:
        if not os.path.isfile(path):  # noqa: PTH113 (also false for an overlong name)
            return False
        relative = os.path.relpath(path, self._folder)
        why = "a hidden file" if file_names.is_hidden(relative) else self._fault(path, project)
        if why:
            self.refused[f"{relative} is {why}, so it is not included"] = None
        else:
            self._read(path)
        return not why

    def _fault(self, link: Path, project: str = "") -> str | None:
        """What the file is, if no program may have it."""
        path, folder = _real(link), self._real_folder
        relative = os.path.relpath(path, folder)
        is_code = is_source(path.name) or path.name == project
        if self._within and not path.is_relative_to(self._within):
            return "a file outside the program's folder"
        if file_names.is_hidden(relative):
            return "a hidden file"
        # A program that lies among the tests, as in a package, has its code there too.
        places = (each for each in self._tests if not (is_code and folder.is_relative_to(each)))
        if any(map(path.is_relative_to, places)):
            return "a file among the tests"
        if is_code:
            return None
        if file_names.role(relative) or file_names.is_number(relative):
            return "a file named like a test"
        return None if path.is_relative_to(folder) else "a file outside its folder, and no source"

    def _read(self, path: Path) -> None:
        if path.stat().st_size > self._room or len(self._found) == MAX_SOURCE_FILES:
            raise SourceError(f"{path}: {SOURCE_LIMIT}")
        self._found[path] = path.read_bytes()
        self._room -= len(self._found[path])


def _real(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(path))


def _matches(folder: Path, relative: str) -> Iterator[Path]:
    path = Path(normpath(folder / relative))
    if path.name == "*.go":
        yield from sorted(path.parent.glob(path.name))
    elif os.path.isfile(path):  # noqa: PTH113 (also false for an overlong name)
        yield path
