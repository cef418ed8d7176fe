"""Carries files into the sandbox, and a build's files out of it. No link is ever followed.

An archive is a file in memory: the contents, a marshalled list of (name, mode, offset, size) with
parents first, and the offset of that list. So nothing of the worker's disk is mounted inside.
"""

import fcntl
import marshal
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from casemill_core.execution.launcher.messages import SEALS
from casemill_core.execution.sandboxes.launcher_pool import memory_file

_MAX_DEPTH = 64


class _TreeEntry(NamedTuple):
    name: str
    mode: int
    size: int
    changed_ns: int


class MemoryArchive:
    """Closes its file once neither the cache nor a run needs it."""

    def __init__(self, members: Iterable[tuple[str, int, bytes | Path]]) -> None:
        self.file = memory_file()
        listing = []
        for name, mode, content in members:
            offset = self.file.tell()
            _append(self.file, content)
            listing.append((os.fsencode(name), mode, offset, self.file.tell() - offset))
        self.file.write(marshal.dumps(listing) + self.file.tell().to_bytes(8))
        self.file.flush()

    def __del__(self) -> None:
        self.file.close()


def archive_of_folder(folder: Path) -> MemoryArchive:
    """Kept for as long as the folder is unchanged, since most programs run many times."""
    return _archive_of_tree(folder, tuple(walk(folder)))


@lru_cache(maxsize=4)
def archive_of_sources(sources: tuple[tuple[str, bytes], ...]) -> MemoryArchive:
    members = ((f"work/{name}", stat.S_IFREG, content) for name, content in sources)
    return MemoryArchive([("work", stat.S_IFDIR, b""), *members])


def archive_of_files(
    files: Mapping[str, bytes | Path | None], links: Mapping[str, Path]
) -> MemoryArchive:
    """None is a folder. Those of the files that are in `links` are not copied."""
    return MemoryArchive(
        (name, stat.S_IFLNK, os.fsencode(links[name]))
        if name in links
        else (name, stat.S_IFDIR if content is None else stat.S_IFREG, content or b"")
        for name, content in files.items()
    )


def sealed_copy(stdin: Iterable[bytes] | Path) -> IO[bytes]:
    """Input that nothing can change. Code could open a real file again, through /proc, to write."""
    file = memory_file()
    for piece in [stdin] if isinstance(stdin, Path) else stdin:
        _append(file, piece)
    file.seek(0)
    fcntl.fcntl(file, fcntl.F_ADD_SEALS, SEALS)
    return file


def copy_out(built: Path, folder: Path, allowed_bytes: int) -> None:
    """Make `folder` hold what `built` does. No process may be left to change that meanwhile.

    Raises OSError, also for a build that holds too much by way of holes or hard links.
    """
    entries = list(walk(built))
    if sum(entry.size for entry in entries) > allowed_bytes + sum(e.size for e in walk(folder)):
        raise OSError(0, f"they hold more than {allowed_bytes >> 20} MB")
    for path in folder.iterdir():
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            shutil.rmtree(path)
    for entry in entries:
        source, path = built / entry.name, folder / entry.name
        if stat.S_ISDIR(entry.mode):
            path.mkdir()
        elif stat.S_ISREG(entry.mode):
            shutil.copyfile(source, path)
            path.chmod(0o755 if entry.mode & stat.S_IXUSR else 0o644)
        elif not (target := source.readlink()).is_absolute() and ".." not in target.parts:
            path.symlink_to(target)


@lru_cache(maxsize=4)
def _archive_of_tree(folder: Path, entries: tuple[_TreeEntry, ...]) -> MemoryArchive:
    def content(entry: _TreeEntry) -> bytes | Path:
        if stat.S_ISLNK(entry.mode):
            return os.fsencode((folder / entry.name).readlink())
        return folder / entry.name if stat.S_ISREG(entry.mode) else b""

    members = ((f"work/{entry.name}", entry.mode, content(entry)) for entry in entries)
    return MemoryArchive([("work", stat.S_IFDIR, b""), *members])


def walk(folder: PurePath | str, prefix: str = "") -> Iterator[_TreeEntry]:
    """Folders, plain files and links, parents first."""
    if prefix.count("/") > _MAX_DEPTH:
        raise OSError(0, f"folders are nested more than {_MAX_DEPTH} deep")
    for entry in list(os.scandir(folder)):
        status, name = entry.stat(follow_symlinks=False), prefix + entry.name
        if stat.S_ISDIR(status.st_mode):
            yield _TreeEntry(name, status.st_mode, 0, 0)
            yield from walk(entry.path, name + "/")
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield _TreeEntry(name, status.st_mode, status.st_size, status.st_ctime_ns)


def _append(file: IO[bytes], content: bytes | Path) -> None:
    if isinstance(content, Path):
        with content.open("rb") as source:
            shutil.copyfileobj(source, file)
    else:
        file.write(content)
