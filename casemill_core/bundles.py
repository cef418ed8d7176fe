"""Bundles: sets of files, named by the digest of all of them, that travel to workers."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from casemill_core.errors import FileError, FileTooLargeError
from casemill_core.file_tree import (
    FileTree,
    Hazard,
    Member,
    Opener,
    disk_member,
    too_deep,
    too_many_entries,
)

CHUNK_BYTES = 1 << 20
GZIP_MAGIC = b"\x1f\x8b"
# What file systems take for one name, and a quarter of what they take for a path.
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 1024
_FORBIDDEN_IN_NAMES = re.compile(r"[\\\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class BundleLimits:
    """`max_bytes` is for all files together, once unpacked, from gzip too."""

    max_bytes: int = 2 << 30
    max_entries: int = 50_000
    max_depth: int = 16


DEFAULT_LIMITS = BundleLimits()


@dataclass(frozen=True, slots=True)
class BundleFile:
    """`digest` is the SHA-256 of the bytes, which are read from where they lie on each use."""

    path: str
    size: int
    executable: bool
    digest: str
    #: One for each chunk, so that no wrong chunk is ever stored under the bundle's digest.
    checksums: tuple[int, ...] = field(repr=False)
    open: Opener = field(compare=False, repr=False)

    def chunks(self) -> Iterator[bytes]:
        """The bytes in pieces. Raises FileError in place of one that has changed since."""
        with self.open() as stream:
            for checksum in self.checksums:
                if zlib.crc32(chunk := stream.read(CHUNK_BYTES)) != checksum:
                    raise FileError("the file changed while it was read", file=self.path)
                yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks())


class Bundle:
    """Files by relative path. Equal paths, bytes and executable bits give an equal `digest`.

    A bundle holds no links, and none of its paths leads outside the folder that it is unpacked
    into. The constructors raise FileError, or FileTooLargeError beyond their limits.
    """

    def __init__(self, files: Iterable[BundleFile]) -> None:
        self.files: Mapping[str, BundleFile] = {
            file.path: file for file in sorted(files, key=lambda file: file.path)
        }
        for path in self.files:
            require_safe_path(path)
            folder = path
            while folder := folder.rpartition("/")[0]:
                if folder in self.files:
                    raise FileError("is both a file and a folder", file=folder)
        self.size = sum(file.size for file in self.files.values())
        self.digest = digest_of((f.path, f.executable, f.digest) for f in self.files.values())

    @classmethod
    def from_folder(
        cls,
        folder: Path,
        limits: BundleLimits = DEFAULT_LIMITS,
        *,
        ignore: Callable[[str], bool] | None = None,
    ) -> Bundle:
        """Links become copies. One that leads outside the folder is refused."""
        tree = FileTree.of_folder(
            folder,
            confined=True,
            max_entries=limits.max_entries,
            max_depth=limits.max_depth,
            ignore=ignore,
        )
        return cls.from_tree(tree, limits)

    @classmethod
    def from_zip(
        cls, source: Path | BinaryIO, name: str = "<zip>", limits: BundleLimits = DEFAULT_LIMITS
    ) -> Bundle:
        """A stream must be seekable, and stay open for as long as the bundle is in use."""
        from casemill_core.zips import zip_tree

        tree = zip_tree(
            source, name, untrusted=True, max_entries=limits.max_entries, max_depth=limits.max_depth
        )
        return cls.from_tree(tree, limits)

    @classmethod
    def from_mapping(
        cls,
        files: Mapping[str, bytes | Path | Member],
        limits: BundleLimits = DEFAULT_LIMITS,
        *,
        executable: Collection[str] = (),
        name: str = "<files>",
    ) -> Bundle:
        """Only the paths in `executable` get that bit. A Path is read in pieces, when needed."""
        members = {
            path: _member(content)._replace(executable=path in executable)
            for path, content in files.items()
        }
        return cls.from_tree(FileTree(name, members), limits)

    @classmethod
    def from_tree(cls, tree: FileTree, limits: BundleLimits = DEFAULT_LIMITS) -> Bundle:
        for path, reason, hazard in tree.omissions:
            if hazard is not Hazard.HARMLESS:
                raise FileError(reason, file=tree.place(path))
        if len(tree.members) > limits.max_entries:
            raise too_many_entries(tree.name, limits.max_entries)
        room = limits.max_bytes - sum(member.size for member in tree.members.values())
        for member in tree.members.values():
            if room >= 0:
                room -= _growth(member, room)
        if room < 0:
            raise FileTooLargeError(
                f"its files are larger than the limit of {limits.max_bytes:,} bytes, once unpacked",
                file=tree.name,
                hint="Leave some out, or raise the limit (CASEMILL_MAX_BYTES).",
            )
        for path in tree.members:
            if path.count("/") >= limits.max_depth:
                raise too_deep(tree.place(path), limits.max_depth)
        return cls(_hashed(tree, path) for path in tree.members)

    def tree(self, name: str) -> FileTree:
        """These files, for what reads folders and zips. `name` is for messages."""
        members = {path: Member(f.size, f.executable, f.open) for path, f in self.files.items()}
        return FileTree(name, members)

    def unpack(self, folder: Path) -> None:
        """Write the files under `folder`, which must be new or empty."""
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FileExistsError(f"{folder} is not empty")
        for file in self.files.values():
            write_file(folder, file.path, file.executable, file.chunks())

    def write_zip(self, stream: BinaryIO) -> None:
        """Write a zip that `from_zip` reads as this same bundle."""
        import stat
        import zipfile

        with zipfile.ZipFile(stream, "w") as archive:
            for file in self.files.values():
                info = zipfile.ZipInfo(file.path)
                info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, file.size
                info.external_attr = (stat.S_IFREG | _mode(file.executable)) << 16
                with archive.open(info, "w") as packed:
                    packed.writelines(file.chunks())


def digest_of(files: Iterable[tuple[str, bool, str]]) -> str:
    """A bundle's digest, from each file's path, executable bit and SHA-256."""
    return hashlib.sha256(json.dumps(sorted(files)).encode()).hexdigest()


def require_safe_path(path: str) -> None:
    """Raises FileError unless `path` stays inside a folder, and any disk or database takes it."""
    parts = path.split("/")
    if any(part in ("", ".", "..") for part in parts):
        raise FileError("the name is not a plain path inside its folder", file=path)
    if _FORBIDDEN_IN_NAMES.search(path):
        raise FileError("the name holds a backslash, a NUL or what is not UTF-8", file=path)
    longest = max(len(part.encode()) for part in parts)
    if longest > _MAX_NAME_BYTES or len(path.encode()) > _MAX_PATH_BYTES:
        raise FileError("the name is too long", file=f"{path[:80]}...")


def write_file(folder: Path, path: str, executable: bool, chunks: Iterable[bytes]) -> str:
    """Create one file of a bundle under `folder`, and return its SHA-256."""
    require_safe_path(path)
    if "/" in path:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with open(f"{folder}/{path}", "xb", CHUNK_BYTES >> 4) as stream:  # noqa: PTH123 (Path is slow)
        for chunk in chunks:
            digest.update(chunk)
            stream.write(chunk)
        os.fchmod(stream.fileno(), _mode(executable))
    return digest.hexdigest()


def _mode(executable: bool) -> int:
    return 0o755 if executable else 0o644


def _member(content: bytes | Path | Member) -> Member:
    if isinstance(content, Member):
        return content
    if isinstance(content, bytes):
        return Member(len(content), False, partial(io.BytesIO, content))
    try:
        return disk_member(content, content.stat())
    except OSError as error:
        raise FileError(str(error.strerror), file=str(content)) from error


def _growth(member: Member, most: int) -> int:
    """What undoing gzip adds, counted until past `most`. Damage is left for its reader to name."""
    growth = -member.size
    with member.open() as stream:
        if stream.read(len(GZIP_MAGIC)) != GZIP_MAGIC:
            return 0
    with member.open() as stream, suppress(gzip.BadGzipFile, zlib.error, EOFError):
        unpacked = gzip.GzipFile(fileobj=stream, mode="rb")
        while growth <= most and (chunk := unpacked.read1(CHUNK_BYTES)):
            growth += len(chunk)
    return max(growth, 0)


def _hashed(tree: FileTree, path: str) -> BundleFile:
    member, digest, size = tree.members[path], hashlib.sha256(), 0
    checksums = []
    with member.open() as stream:
        while size <= member.size and (chunk := stream.read(CHUNK_BYTES)):
            digest.update(chunk)
            checksums.append(zlib.crc32(chunk))
            size += len(chunk)
    if size != member.size:
        reason = f"the file does not have the {member.size:,} bytes that were listed for it"
        raise FileError(reason, file=tree.place(path), hint="Is it still being written?")
    return BundleFile(path, size, member.executable, digest.hexdigest(), (*checksums,), member.open)
