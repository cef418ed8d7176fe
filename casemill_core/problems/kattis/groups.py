"""A package's tests, each with the settings that it inherits from the groups above it."""

from __future__ import annotations

from functools import cache

from casemill_core.file_tree import FileTree
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.metadata import Metadata
from casemill_core.problems.kattis.yaml_file import YamlMap, read_small
from casemill_core.problems.testsets.names import stem
from casemill_core.problems.testsets.pairs import find_pairs, listing
from solvers.errors import ProblemError, printable

_JUDGED = ("data/sample/", "data/secret/")
_GROUP_FILES = ("test_group.yaml", "testdata.yaml")


def read_tests(tree: FileTree, metadata: Metadata) -> tuple[list[Entry], list[str]]:
    """The tests in the format's order, and remarks. Raises InputError or ProblemError."""
    data = [path for path in tree.members if path.startswith("data/")]
    judged = _JUDGED if any(path.startswith(_JUDGED) for path in data) else ("data/",)
    if path := next((p for p in data if p.startswith(judged) and ".files/" in p), None):
        reason = "tests that give the program files of their own cannot be judged"
        raise ProblemError(printable(f"{tree.place(path)}: {reason}"))
    pairs = find_pairs(tree.within(*judged))
    remarks = pairs.remarks
    others = {_group(path) for path in data if path.endswith(".in") and not path.startswith(judged)}
    if others:
        remarks.append(f"{tree.name}: only sample/ and secret/ are judged, not {listing(others)}")

    @cache
    def settings(path: str) -> YamlMap:
        return YamlMap.read(tree, path, metadata.with_constants(read_small(tree, path)))

    def entry(file: str) -> Entry:
        parts = file.split("/")
        folders = ("/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1))
        paths = [f"{folder}/{name}" for folder in folders for name in _GROUP_FILES]
        own = [] if metadata.legacy else [f"{stem(file)}.yaml"]
        nearest_first = [settings(path) for path in (*own, *paths) if path in tree.members]
        flags = _inherited(nearest_first, "output_validator_args", "output_validator_flags")
        arguments = _inherited(nearest_first, "args")
        flags, sample = metadata.validator_flags + flags, file.startswith("data/sample/")
        return Entry(file, pairs.answers[file], flags, arguments, sample)

    return [entry(file) for file in sorted(pairs.answers, key=lambda p: p.split("/"))], remarks


def case_name(file: str) -> str:
    """What submissions.yaml calls a test."""
    return stem(file).removeprefix("data/")


def _group(path: str) -> str:
    parts = path.split("/")
    return path if len(parts) == 2 else f"data/{parts[1]}/"


def _inherited(nearest_first: list[YamlMap], *keys: str) -> tuple[str, ...]:
    for settings in nearest_first:
        for key in keys:
            if isinstance(settings.values.get(key), dict):
                return settings.map(key).words("flags")
            if key in settings:
                return settings.words(key)
    return ()
