"""The files that commands read: one file, standard input, a folder or a zip."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from casemill.cli.text import note
from casemill.errors import BadInputError, UsageError
from casemill.settings import Settings
from solvers.source import Source

Opener = Callable[[], AbstractContextManager[BinaryIO]]


@dataclass(frozen=True, slots=True)
class Input:
    """`name` is for messages. `relative` is the path inside a test set, and None outside one."""

    name: str
    open: Opener
    relative: PurePosixPath | None = None
    partner: Input | None = None

    def answers(self) -> Input | None:
        """The `.ans` or `.out` file beside this one in its test set."""
        return self.partner


def single_input(path: str) -> Input:
    if path == "-":
        return Input("<stdin>", lambda: nullcontext(sys.stdin.buffer))
    return Input(path, partial(_open_file, Path(path)))


def inputs(path: str) -> list[Input]:
    """The file itself, or every `*.in` of a folder or zip, in natural order."""
    if path != "-" and Path(path).is_dir():
        members: dict[str, Opener] = {
            file.relative_to(path).as_posix(): partial(_open_file, file)
            for file in Path(path).rglob("*")
            if file.is_file()
        }
    elif path != "-" and _is_zip(Path(path)):
        members = _zip_members(path)
    else:
        return [single_input(path)]

    def member(name: str, partner: Input | None = None) -> Input:
        return Input(f"{path.rstrip('/')}/{name}", members[name], PurePosixPath(name), partner)

    found = []
    for name in sorted(filter(_is_test_input, members), key=_natural):
        partners = [name[:-3] + end for end in (".ans", ".out", ".ANS", ".OUT")]
        found.append(member(name, next((member(p) for p in partners if p in members), None)))
    if not found:
        raise BadInputError(f"{path}: holds no *.in file")
    return found


@contextmanager
def open_source(file: Input, settings: Settings) -> Iterator[Source]:
    with file.open() as stream:
        yield Source(stream, file.name, max_bytes=settings.max_bytes, note=note)


def _open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error


def _is_test_input(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = "__MACOSX" in path.parts or path.name.startswith("._")
    return path.suffix.lower() == ".in" and not hidden


def _natural(name: str) -> list[tuple[str, int]]:
    """Sorts 2.in before 10.in."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d{0,18})", name)]


def _is_zip(path: Path) -> bool:
    # Only regular files: peeking at a pipe would eat its first bytes.
    if not path.is_file():
        return False
    with _open_file(path) as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _zip_members(path: str) -> dict[str, Opener]:
    import lzma
    import zipfile
    import zlib

    damage = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)

    @contextmanager
    def open_member(info: zipfile.ZipInfo) -> Iterator[BinaryIO]:
        if info.flag_bits & 1:
            raise BadInputError(f"{path}/{info.filename}: is encrypted; unpack the zip first")
        try:
            with zipfile.ZipFile(path) as archive, archive.open(info) as stream:
                yield cast("BinaryIO", stream)
        except (*damage, NotImplementedError) as error:
            raise BadInputError(f"{path}/{info.filename}: cannot be unpacked: {error}") from error

    try:
        with zipfile.ZipFile(path) as archive:
            entries = [info for info in archive.infolist() if not info.is_dir()]
    except damage as error:
        raise BadInputError(f"{path}: is a damaged zip: {error}") from error
    members: dict[str, Opener] = {}
    for info in entries:
        name = PurePosixPath(info.filename.replace("\\", "/"))
        if _is_test_input(str(name)):
            if name.is_absolute() or ".." in name.parts:
                raise BadInputError(f"{path}: the name {info.filename!r} leads outside the zip")
            if str(name) in members:
                raise BadInputError(f"{path}: holds two files named {info.filename!r}")
        members[str(name)] = partial(open_member, info)
    return members
