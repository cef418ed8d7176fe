"""The files that commands read: one file, standard input, a folder or a zip."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, BinaryIO

from casemill.cli.text import note
from casemill.errors import UsageError
from casemill.settings import Settings
from solvers.source import Source

if TYPE_CHECKING:
    from casemill_core.file_tree import FileTree, Opener


@dataclass(frozen=True, slots=True)
class Input:
    """`name` is for messages. `relative` is the path inside a test set, and None outside one."""

    name: str
    open: Opener
    relative: PurePosixPath | None = None
    #: The answer file that goes with this one in its test set.
    partner: Input | None = None

    def answer_path(self, folder: str) -> Path:
        """Where the output for this member of a test set goes, under `folder`."""
        from casemill_core.file_names import stem

        return Path(folder, f"{stem(str(self.relative))}.ans")


def single_input(path: str) -> Input:
    if path == "-":
        return Input("<stdin>", lambda: nullcontext(sys.stdin.buffer))
    return Input(path, partial(_open_file, Path(path)))


def inputs(path: str, *, tell_unanswered: bool | None = None) -> list[Input]:
    """The file itself, or the inputs of a folder or zip in natural order.

    What a test set passes over gets a note. By default inputs with no answer file get one only if
    others have theirs, since a set of inputs alone is usual.
    """
    tree = open_tree(path)
    if tree is None:
        return [single_input(path)]
    from casemill_core.problems.testsets.pairs import find_pairs, listing

    pairs = find_pairs(tree)
    for remark in pairs.remarks:
        note(remark)
    if tell_unanswered is None:
        tell_unanswered = any(pairs.answers.values())
    if tell_unanswered and pairs.unanswered:
        note(f"{path}: no answer file goes with: {listing(pairs.unanswered)}")
    return [
        member(tree, file, member(tree, answer) if answer else None)
        for file, answer in pairs.answers.items()
    ]


def open_tree(path: str) -> FileTree | None:
    """The files of a folder or zip; None for anything else."""
    if path != "-" and Path(path).is_dir():
        from casemill_core.file_tree import FileTree

        return FileTree.of_folder(Path(path), path)
    if path != "-" and is_zip(Path(path)):
        from casemill_core.zips import zip_tree

        return zip_tree(Path(path), path)
    return None


def member(tree: FileTree, path: str, partner: Input | None = None) -> Input:
    return Input(tree.place(path), tree.members[path].open, PurePosixPath(path), partner)


@contextmanager
def open_source(file: Input, settings: Settings, *, raw: bool = False) -> Iterator[Source]:
    with file.open() as stream:
        yield Source(stream, file.name, max_bytes=settings.max_bytes, note=note, raw=raw)


def _open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error


def is_zip(path: Path) -> bool:
    # Only regular files: peeking at a pipe would eat its first bytes.
    if not path.is_file():
        return False
    with _open_file(path) as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
