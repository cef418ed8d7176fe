"""Reads a zip as a FileTree. The zip is opened once, and stays open while a member is in use."""

from __future__ import annotations

import lzma
import stat
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from casemill_core.errors import FileError
from casemill_core.file_tree import (
    LINK,
    MAX_DEPTH,
    MAX_ENTRIES,
    FileTree,
    Hazard,
    Member,
    Omission,
    Subfolder,
    Unusable,
    too_deep,
    too_many_entries,
)

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)
_ENCRYPTED = 1
_UTF8_NAME = 1 << 11
_UNICODE_PATH_FIELD = 0x7075
# What Windows writes names in: in the west, and in Russia, China, Japan, Korea and Taiwan.
_CODE_PAGES = ("cp850", "cp866", "gb18030", "cp932", "cp949", "big5")
# zipfile bounds what one read unpacks only for these.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MAX_LINK_BYTES = 4096
# Names looked up for one link, which also ends a loop of links.
_MAX_LINK_STEPS = 100
# Generous for an entry of a zip's directory: 46 bytes, its path, and a few time stamps.
_DIRECTORY_BYTES_PER_ENTRY = 400
# Above what a reader of a member asks for.
_LEAST_READ_BYTES = 4 << 20

_OUTSIDE = Unusable("is a link that leads outside the zip", Hazard.UNSAFE)
_BROKEN = Unusable("is a broken link", Hazard.UNREADABLE)


def zip_tree(
    source: Path | BinaryIO,
    name: str,
    *,
    untrusted: bool = False,
    links: bool = True,
    max_entries: int = MAX_ENTRIES,
    max_depth: int = MAX_DEPTH,
) -> FileTree:
    """A stream must be seekable. `untrusted` refuses what could exhaust memory."""
    if untrusted and not isinstance(source, Path):
        source = cast("BinaryIO", _BoundedReads(source, name, max_entries))
    try:
        archive = zipfile.ZipFile(source)
    except (*_DAMAGE, ValueError) as error:
        raise FileError(f"is a damaged zip: {error}", file=name) from error
    except OSError as error:
        raise FileError(error.strerror or str(error), file=name) from error
    if len(archive.infolist()) > max_entries:
        raise too_many_entries(name, max_entries)
    tree = FileTree(name)
    _decode_names(archive.infolist())
    lister = _ZipLister(archive, tree, untrusted, links)
    for info in archive.infolist():
        lister.add(info, max_depth)
    tree.fill(lister, max_entries, max_depth)
    return tree


def _decode_names(entries: list[zipfile.ZipInfo]) -> None:
    """zipfile takes a name that is not marked as UTF-8 for code page 437, which few are in."""
    legacy = {}
    for info in entries:
        if not info.flag_bits & _UTF8_NAME and not info.orig_filename.isascii():
            name = info.orig_filename.encode("cp437")
            try:
                info.filename = (_unicode_path(info.extra) or name).decode()
            except UnicodeDecodeError:
                legacy[info] = name
    if legacy:
        import chardet

        found = chardet.detect(b"\n".join(legacy.values()), include_encodings=_CODE_PAGES)
        for info, name in legacy.items():
            with suppress(UnicodeDecodeError, LookupError):
                info.filename = name.decode(found["encoding"] or _CODE_PAGES[0])


def _unicode_path(extra: bytes) -> bytes | None:
    """The name in UTF-8, which some programs add after a version and a checksum."""
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH_FIELD:
            return extra[9 : 4 + size]
        extra = extra[4 + size :]
    return None


class _BoundedReads:
    """A stream that refuses a huge read, which is how zipfile takes in all entries at once."""

    def __init__(self, stream: BinaryIO, name: str, max_entries: int) -> None:
        self._stream = stream
        self._name = name
        self._max_entries = max_entries

    def __getattr__(self, attribute: str) -> object:
        return getattr(self._stream, attribute)

    def read(self, size: int = -1) -> bytes:
        if size > max(self._max_entries * _DIRECTORY_BYTES_PER_ENTRY, _LEAST_READ_BYTES):
            raise too_many_entries(self._name, self._max_entries)
        return self._stream.read(size)


class _ZipLister:
    root = Subfolder(())

    def __init__(
        self, archive: zipfile.ZipFile, tree: FileTree, untrusted: bool, links: bool
    ) -> None:
        self._archive = archive
        self._tree = tree
        self._untrusted = untrusted
        self._links = links
        #: What each folder holds. None stands for a folder.
        self._folders: defaultdict[tuple[str, ...], dict[str, zipfile.ZipInfo | None]]
        self._folders = defaultdict(dict)
        self._targets: dict[zipfile.ZipInfo, str] = {}

    def add(self, info: zipfile.ZipInfo, max_depth: int) -> None:
        path = info.filename.replace("\\", "/")
        parts = _parts(path)
        if path.startswith("/") or ".." in parts:
            self._omit(path, "leads outside the zip")
        elif len(parts) > max_depth:
            raise too_deep(self._tree.place(path), max_depth)
        elif parts:
            is_folder = path.endswith("/")
            for depth, part in enumerate(parts if is_folder else parts[:-1]):
                if self._folders[parts[:depth]].setdefault(part, None) is not None:
                    self._omit(path, "is inside something that is also a file")
                    return
            if not is_folder and self._folders[parts[:-1]].setdefault(parts[-1], info) is not info:
                self._omit("/".join(parts), "is the name of two files in the zip")

    def entries(self, folder: Subfolder) -> Iterator[tuple[str, Member | Subfolder | Unusable]]:
        for name in self._folders[folder.parts]:
            yield name, self._follow(folder.parts, name)

    def _follow(self, here: tuple[str, ...], name: str) -> Member | Subfolder | Unusable:
        """Look a name up as the kernel would, but with nothing above the zip's root."""
        ahead, steps = [name], 0
        while ahead:
            part, steps = ahead.pop(), steps + 1
            if part == "..":
                if not here:
                    return _OUTSIDE
                here = here[:-1]
            elif part not in self._folders[here] or steps > _MAX_LINK_STEPS:
                return _BROKEN
            elif (info := self._folders[here][part]) is None:
                here = (*here, part)
            elif stat.S_ISLNK(info.external_attr >> 16):
                if not self._links:
                    return LINK
                if (target := self._target(info)).startswith("/"):
                    return _OUTSIDE
                ahead += reversed(_parts(target))
            else:
                return _BROKEN if ahead else self._member(info)
        return Subfolder(here)

    def _target(self, link: zipfile.ZipInfo) -> str:
        if link not in self._targets:
            with self._open(link) as stream:
                self._targets[link] = stream.read(_MAX_LINK_BYTES).decode(errors="replace")
        return self._targets[link]

    def _member(self, info: zipfile.ZipInfo) -> Member:
        executable = bool(info.external_attr >> 16 & stat.S_IXUSR)
        return Member(info.file_size, executable, partial(self._open, info))

    @contextmanager
    def _open(self, info: zipfile.ZipInfo) -> Iterator[BinaryIO]:
        place = self._tree.place(info.filename)
        if info.flag_bits & _ENCRYPTED:
            raise FileError("is encrypted; unpack the zip first", file=place)
        if self._untrusted and info.compress_type not in _BOUNDED_METHODS:
            raise FileError("is not packed with deflate; pack it again with `zip`", file=place)
        try:
            stream = self._archive.open(info)
        except (*_DAMAGE, ValueError, OSError) as error:
            raise FileError(f"cannot be unpacked: {error}", file=place) from error
        try:
            with stream:
                yield cast("BinaryIO", stream)
        except _DAMAGE as error:
            raise FileError(f"cannot be unpacked: {error}", file=place) from error

    def _omit(self, path: str, reason: str) -> None:
        self._tree.omissions.append(Omission(path, reason, Hazard.UNSAFE))


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.split("/") if part not in ("", "."))
