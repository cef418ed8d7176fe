"""A folder or zip on this machine, as the files that are published or sent from it."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from casemill.errors import UsageError
from casemill_core.bundles import DEFAULT_LIMITS, Bundle, BundleLimits
from casemill_core.file_names import PACK_FILE
from casemill_core.file_tree import MAX_DEPTH, MAX_ENTRIES, unwrapped
from casemill_core.options import Options

if TYPE_CHECKING:
    from casemill_core.execution.sources import SourceFiles

_DATASET_ENDING = re.compile(r"\.(jsonl?|ndjson|parquet)(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class NewProblem:
    """What `publish` is asked to store."""

    #: A bundle, or a seekable zip.
    files: Bundle | BinaryIO
    #: By default a pack's own, or else the label's.
    name: str | None
    #: What messages call the files.
    label: str
    options: Options = field(default_factory=Options)
    #: A checker and an interactor, by role.
    judges: Mapping[str, SourceFiles] = field(default_factory=dict)
    open_tests: bool = False
    #: Whether it came to a server, which takes code only if it allows code.
    sent: bool = False


def bundle_at(place: str | Path, max_bytes: int = DEFAULT_LIMITS.max_bytes) -> Bundle:
    """A folder's hidden files are left out. Raises FileError or UsageError."""
    path, limits = Path(place), BundleLimits(max_bytes, MAX_ENTRIES, MAX_DEPTH)
    if path.is_dir():
        return Bundle.from_folder(path, limits, ignore=_is_private)
    if not path.exists():
        raise UsageError(f"{place}: No such file or directory")
    if path.is_file():
        with path.open("rb") as stream:
            if stream.read(2) == b"PK":
                return Bundle.from_zip(path, str(place), limits)
        if is_dataset(path.name):
            return Bundle.from_mapping({path.name: path}, limits, name=str(place))
    raise UsageError(f"{place}: is no folder, zip or data set (.jsonl, .json or .parquet)")


def is_dataset(name: str) -> bool:
    return _DATASET_ENDING.search(name) is not None


def is_published_name(word: str) -> bool:
    """Whether a word for a data set is to be taken so: it neither is a path nor looks like one."""
    return not (word == "-" or os.sep in word or is_dataset(word) or os.path.exists(word))  # noqa: PTH110


def stem_of(label: str) -> str:
    """The name that a folder, a zip or a data set is published under by default."""
    return _DATASET_ENDING.sub("", Path(label).name.removesuffix(".zip"))


def label_of(place: str | Path) -> str:
    """What messages call it, which has a name even if it was given as `.`."""
    path = Path(place)
    return str(place) if path.name not in ("", "..") else str(path.resolve())


def default_name(bundle: Bundle, label: str) -> str:
    """A pack's own name, or else the folder's. A faulty pack is left for its reader to refuse."""
    if manifest := unwrapped(bundle.tree(label)).members.get(PACK_FILE):
        with manifest.open() as stream, suppress(ValueError):
            if isinstance(
                name := tomllib.loads(stream.read().decode("utf-8-sig")).get("name"), str
            ):
                return name
    return stem_of(label)


def _is_private(path: str) -> bool:
    """Such as .git and .env. A package keeps its time limit in a hidden file."""
    name = path.rpartition("/")[2]
    return name == "__pycache__" or (name.startswith(".") and path != ".timelimit")
