"""The files under a folder or in a zip, listed once, with links followed."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from casemill_core.errors import FileError, FileTooLargeError
from casemill_core.file_names import is_litter

Opener = Callable[[], AbstractContextManager[BinaryIO]]

# Links to folders can make a small tree endless in effect, so even a local one has a bound.
MAX_ENTRIES = 1_000_000
MAX_DEPTH = 100


class Member(NamedTuple):
    size: int
    executable: bool
    open: Opener


class Hazard(Enum):
    """How much it matters that an entry was left out."""

    HARMLESS = auto()
    UNREADABLE = auto()
    UNSAFE = auto()


class Omission(NamedTuple):
    """An entry that is not among the members. `reason` reads on from its path."""

    path: str
    reason: str
    hazard: Hazard


class Unusable(NamedTuple):
    reason: str
    hazard: Hazard


LINK = Unusable("is a link, and none is followed here", Hazard.UNSAFE)


class Subfolder(NamedTuple):
    """A folder, by the names that lead to it without any link."""

    parts: tuple[str, ...]


class Lister(Protocol):
    """Lists one folder of a disk or of a zip."""

    root: Subfolder

    def entries(self, folder: Subfolder) -> Iterator[tuple[str, Member | Subfolder | Unusable]]: ...


@dataclass(frozen=True, slots=True)
class FileTree:
    """`name` is for messages. Paths are relative, with `/` between their parts."""

    name: str
    members: dict[str, Member] = field(default_factory=dict)
    omissions: list[Omission] = field(default_factory=list)
    #: All that were listed, the empty ones too.
    folders: list[str] = field(default_factory=list)

    @classmethod
    def of_folder(
        cls,
        folder: Path,
        name: str | None = None,
        *,
        confined: bool = False,
        links: bool = True,
        max_entries: int = MAX_ENTRIES,
        max_depth: int = MAX_DEPTH,
        ignore: Callable[[str], bool] | None = None,
    ) -> FileTree:
        """`confined` omits links that lead outside, and `links=False` all links.

        Paths that `ignore` names are never entered.
        """
        tree = cls(str(folder) if name is None else name)
        tree.fill(_Disk(folder, confined, links), max_entries, max_depth, ignore)
        return tree

    def place(self, path: str) -> str:
        """What messages call a member."""
        return f"{self.name.rstrip('/')}/{path}" if path else self.name

    def within(self, *prefixes: str) -> FileTree:
        """Only what has a path that starts with one of these."""
        members = {path: each for path, each in self.members.items() if path.startswith(prefixes)}
        omissions = [each for each in self.omissions if f"{each.path}/".startswith(prefixes)]
        return FileTree(self.name, members, omissions)

    def under(self, folder: str) -> FileTree:
        """What is inside `folder`, with paths from there."""
        prefix = f"{folder}/"
        members = {
            path.removeprefix(prefix): member
            for path, member in self.members.items()
            if path.startswith(prefix)
        }
        omissions = [
            omission._replace(path=omission.path.removeprefix(prefix))
            for omission in self.omissions
            if omission.path.startswith(prefix)
        ]
        folders = [path.removeprefix(prefix) for path in self.folders if path.startswith(prefix)]
        return FileTree(self.place(folder), members, omissions, folders)

    def fill(
        self,
        lister: Lister,
        max_entries: int,
        max_depth: int,
        ignore: Callable[[str], bool] | None = None,
    ) -> None:
        """Add all that `lister` holds. Raises FileError."""
        seen = 0
        pending: list[tuple[str, tuple[Subfolder, ...]]] = [("", (lister.root,))]
        while pending:
            prefix, trail = pending.pop()
            for name, entry in self._entries(lister, prefix, trail[-1]):
                path = prefix + name
                if ignore is not None and ignore(path):
                    continue
                if (seen := seen + 1) > max_entries:
                    raise too_many_entries(self.name, max_entries)
                if len(trail) > max_depth:
                    raise too_deep(self.place(path), max_depth)
                if isinstance(entry, Member):
                    self.members[path] = entry
                elif isinstance(entry, Unusable):
                    self.omissions.append(Omission(path, *entry))
                elif any(above.parts[: len(entry.parts)] == entry.parts for above in trail):
                    reason = "is a link to a folder that holds it"
                    self.omissions.append(Omission(path, reason, Hazard.HARMLESS))
                else:
                    self.folders.append(path)
                    pending.append((f"{path}/", (*trail, entry)))
        self.omissions.sort(key=lambda omission: omission.path)

    def _entries(
        self, lister: Lister, prefix: str, folder: Subfolder
    ) -> Iterator[tuple[str, Member | Subfolder | Unusable]]:
        try:
            yield from lister.entries(folder)
        except OSError as error:
            if not prefix:
                raise FileError(str(error.strerror), file=self.name) from error
            reason = f"is a folder that cannot be read ({error.strerror})"
            self.omissions.append(Omission(prefix.rstrip("/"), reason, Hazard.UNREADABLE))


def unwrapped(tree: FileTree) -> FileTree:
    """The inside of the one folder that holds everything, as a zip often has; else the tree."""
    tops = {path.partition("/")[:2] for path in tree.members if not is_litter(path)}
    if len(tops) == 1 and (top := tops.pop())[1]:
        return tree.under(top[0])
    return tree


def too_many_entries(name: str, limit: int) -> FileTooLargeError:
    return FileTooLargeError(f"holds more than the limit of {limit:,} entries", file=name)


def too_deep(name: str, limit: int) -> FileTooLargeError:
    return FileTooLargeError(f"is nested deeper than the limit of {limit} levels", file=name)


def disk_member(path: Path, status: os.stat_result) -> Member:
    return Member(status.st_size, bool(status.st_mode & stat.S_IXUSR), partial(_open, path))


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise FileError(str(error.strerror), file=str(path)) from error


class _Disk:
    def __init__(self, folder: Path, confined: bool, links: bool) -> None:
        self._real = Path(os.path.realpath(folder))
        self._confined = confined
        self._links = links
        self.root = Subfolder(self._real.parts)

    def entries(self, folder: Subfolder) -> Iterator[tuple[str, Member | Subfolder | Unusable]]:
        parent = Path(*folder.parts)
        with os.scandir(parent) as listing:
            for entry in listing:
                yield entry.name, self._examine(parent / entry.name, entry.is_symlink())

    def _examine(self, path: Path, is_link: bool) -> Member | Subfolder | Unusable:
        if is_link and not self._links:
            return LINK
        if is_link:
            path = Path(os.path.realpath(path))
            if self._confined and not path.is_relative_to(self._real):
                return Unusable("is a link that leads outside the folder", Hazard.UNSAFE)
        try:
            status = path.stat()
        except OSError as error:
            what = "is a broken link" if is_link else "cannot be read"
            return Unusable(f"{what} ({error.strerror})", Hazard.UNREADABLE)
        if stat.S_ISDIR(status.st_mode):
            return Subfolder(path.parts)
        if stat.S_ISREG(status.st_mode):
            return disk_member(path, status)
        return Unusable("is not a regular file", Hazard.HARMLESS)
