"""What a class handed in: a folder or zip in which each entry is one person's program.

An entry is only ever read as source files, and only from its own files. Whatever is wrong with it
becomes its `fault`, and does not touch the others.
"""

from __future__ import annotations

import io
import posixpath
import re
import unicodedata
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from casemill_core.bundles import require_safe_path
from casemill_core.errors import CoreError, FileError, SourceError
from casemill_core.execution.languages import language_named, language_of
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sources import MAX_SOURCE_BYTES, MAX_SOURCE_FILES, SOURCE_LIMIT
from casemill_core.file_names import natural
from casemill_core.file_tree import FileTree, Hazard, Member
from casemill_core.problems.testsets.pairs import listing
from casemill_core.zips import zip_tree
from solvers.errors import printable

# What systems, editors and build tools leave among a person's files.
_LITTER = re.compile(
    r"(^|/)(\.[^./][^/]*|__MACOSX|Thumbs\.db|desktop\.ini)(/|$)"
    r"|/(__pycache__|venv|node_modules|CMakeFiles|target/(debug|release))(/|$)"
    r"|/tempCodeRunnerFile\."
)
_UNIT_TEST = re.compile(r"(^|/)(tests?/|test_[^/]*$)|(_test|Tests?|\.test)\.\w+$")
# Exports with no folders put the person in front of each file's name.
_FLAT_EXPORTS = (
    re.compile(r"(?P<who>.+_\d+_assignsubmission_[a-z]+)_(?P<file>.+)"),  # Moodle
    re.compile(r"(?P<who>.+_attempt_\d{4}(-\d\d){5})_?(?P<file>.+)"),  # Blackboard
    re.compile(r"(?P<who>[^\d\s]+_\d+)_\d{5,}_(?P<file>.+)"),  # Canvas
)
_RESUBMITTED = re.compile(r"-\d(?=\.\w+$)")
_MOODLE_FOLDER = "_assignsubmission_"
_NO_TEXT = (b"\x7fELF", b"PK\x03\x04", b"PK\x05\x06")
_ZIPS_DEEP = 3
_ENTRIES_OF_A_ZIP = 50_000
# A larger file that is no source, such as a report, is not taken along.
_OTHER_FILE_BYTES = 256 << 10


class HandIn(NamedTuple):
    """It has a `program`, or else a `fault` that says why not."""

    name: str
    program: SourceCode | None
    fault: str | None = None


def read_hand_ins(place: Path, language: str | None = None) -> list[HandIn]:
    """In natural order. `language` is for the entries that it fits. Raises FileError."""
    if language:
        language_named(language)
    if place.is_file():
        if place.suffix.lower() != ".zip" and not zipfile.is_zipfile(place):
            raise FileError("is neither a folder nor a zip", file=str(place))
        tree = zip_tree(place, str(place), untrusted=True, links=False)
    else:
        tree = FileTree.of_folder(place, links=False, ignore=_is_litter)
    if not (entries := _people(tree, is_zip=place.is_file())):
        raise FileError("holds no entry to judge", file=str(place))
    found: dict[str, HandIn] = {}
    for entry in sorted(entries, key=natural):
        name = printable(unicodedata.normalize("NFC", entry))
        while name in found:  # Two spellings of one accent are still two entries.
            name += "'"
        found[name] = _hand_in(name, entries[entry], language)
    return list(found.values())


def _people(tree: FileTree, *, is_zip: bool) -> dict[str, FileTree]:
    """Each person's files. A lone folder only wraps them, unless it looks like a program."""
    entries = _entries(tree)
    if len(entries) == 1 and (name := next(iter(entries))) in tree.folders:
        inside = tree.under(name)
        has_source = any("/" not in path and language_of(path) for path in inside.members)
        if _MOODLE_FOLDER not in name and (is_zip or not has_source):
            wrapped = _people(inside, is_zip=is_zip)
            return wrapped if len(wrapped) > 1 else entries
    return _regrouped(entries) or entries


def _entries(tree: FileTree) -> dict[str, FileTree]:
    """By the first part of their paths, which they keep."""
    entries: dict[str, FileTree] = {}

    def entry(path: str) -> FileTree:
        name = path.lstrip("/").partition("/")[0]
        return FileTree(name) if _is_litter(path) else entries.setdefault(name, FileTree(name))

    for folder in tree.folders:
        entry(folder).folders.append(folder)
    for path, member in tree.members.items():
        entry(path).members[path] = member
    for omission in tree.omissions:
        entry(omission.path).omissions.append(omission)
    return entries


def _regrouped(entries: dict[str, FileTree]) -> dict[str, FileTree] | None:
    """The files by person, under their own names, if all are named as one course system does."""
    if any(entry.folders for entry in entries.values()):
        return None
    for pattern in _FLAT_EXPORTS:
        matches = [match for name in entries if (match := pattern.fullmatch(name))]
        if len(matches) < len(entries):
            continue
        people: dict[str, FileTree] = defaultdict(lambda: FileTree(""))
        for match in matches:
            person, entry = people[match["who"]], entries[match[0]]
            file = _RESUBMITTED.sub("", match["file"])
            file = match[0] if file in person.members else file
            person.members.update((file, member) for member in entry.members.values())
            person.omissions.extend(entry.omissions)
        return people
    return None


def _hand_in(name: str, files: FileTree, language: str | None) -> HandIn:
    try:
        return HandIn(name, _program(name, files, language, _ZIPS_DEEP))
    except CoreError as error:
        return HandIn(name, None, str(error))


def _program(name: str, tree: FileTree, language: str | None, zips_left: int) -> SourceCode:
    for path, reason, hazard in tree.omissions:
        if hazard is not Hazard.HARMLESS and not _is_litter(f"./{path}"):
            raise FileError(reason, file=path)
    members = {path: each for path, each in tree.members.items() if not _is_litter(f"./{path}")}
    sources = list(filter(language_of, members))
    zips = [path for path in members if path.lower().endswith(".zip")]
    if zips and not sources:
        if zips[1:]:
            raise SourceError(f"there are several zips, {listing(zips)}; keep the one to judge")
        if not zips_left:
            raise SourceError(f"{zips[0]} lies within {_ZIPS_DEEP} other zips; unpack it first")
        packed = io.BytesIO(_read({zips[0]: members[zips[0]]}).popitem()[1])
        inner = zip_tree(
            packed, zips[0], untrusted=True, links=False, max_entries=_ENTRIES_OF_A_ZIP
        )
        return _program(name, inner, language, zips_left - 1)
    if language and not sources and len(members) == 1:
        sources = list(members)
    elif language and not any(p.endswith(language_named(language).endings) for p in sources):
        language = None
    if not sources:
        found = listing(map(posixpath.basename, members))
        raise SourceError(f"there is no source file{found and ', only '}{found}")
    root = posixpath.commonpath(map(posixpath.dirname, sources))
    own = {p for p in sources if not _UNIT_TEST.search(p.removeprefix(root))} or set(sources)
    others = (p for p in members.keys() - sources if members[p].size <= _OTHER_FILE_BYTES)
    files = _read({path: members[path] for path in sorted([*own, *others])})
    main = next(filter(language_of, files), next(iter(files))) if len(own) == 1 else None
    if main and files[main].startswith(_NO_TEXT):
        raise SourceError(f"{main} is a compiled program or a zip, and no source file")
    label = posixpath.basename(main) if main else re.sub(r"\W", "_", name)
    return SourceCode.from_files(label, files, language, lenient=True)


def _read(members: dict[str, Member]) -> dict[str, bytes]:
    """By paths from the lowest folder that holds them all, in a spelling that can be stored."""
    if len(members) > MAX_SOURCE_FILES or sum(m.size for m in members.values()) > MAX_SOURCE_BYTES:
        raise SourceError(f"it is too large: {SOURCE_LIMIT}")
    root, files = posixpath.commonpath(map(posixpath.dirname, members)), {}
    for path, member in members.items():
        stored = re.sub(r"[\\\ud800-\udfff]", "_", path.removeprefix(root).lstrip("/"))
        require_safe_path(stored)
        with member.open() as stream:
            files[stored] = stream.read(member.size)
    return files


def _is_litter(path: str) -> bool:
    return _LITTER.search(path) is not None
