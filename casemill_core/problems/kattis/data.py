"""A package's data/ folder: its tests, each with the settings of the folders above it."""

from __future__ import annotations

from collections.abc import Iterable

from casemill_core.file_names import stem
from casemill_core.file_tree import FileTree
from casemill_core.problems.entries import Entry
from casemill_core.problems.kattis.metadata import Metadata
from casemill_core.problems.testsets.pairs import find_pairs, listing
from casemill_core.problems.yaml_file import YamlMap, read_small
from solvers.errors import InputError

#: The keys with which the legacy format scores a group.
LEGACY_KEYS = ("on_reject", "grading", "grader_flags", "accept_score", "reject_score", "range")
SCORE_KEYS = ("max_score", "score_aggregation", "require_pass")
INVALID_INPUT = ("data/invalid_input/", "data/invalid_inputs/")
INVALID_OUTPUT = ("data/invalid_output/", "data/invalid_outputs/")
VALID_OUTPUT = ("data/valid_output/", "data/valid_outputs/")

_JUDGED = ("data/sample/", "data/secret/")
_PROBES = (*INVALID_INPUT, *INVALID_OUTPUT, *VALID_OUTPUT)
_GROUP_FILES = ("test_group.yaml", "testdata.yaml")
_TEST_KEYS = (
    *("args", "input_validator_args", "output_validator_args", "full_feedback", "hint"),
    *("input_validator_flags", "output_validator_flags", "description", "answer_validator_args"),
    *("input_visualizer_args", "output_visualizer_args"),
)
_GROUP_KEYS = (*_TEST_KEYS, *SCORE_KEYS, *LEGACY_KEYS, "scoring")
_STATIC_KEYS = ("static_validation_score", "static_validator_args")


class Data:
    """Its methods raise InputError."""

    def __init__(self, tree: FileTree, metadata: Metadata) -> None:
        self._tree = tree
        self._metadata = metadata
        self._read: dict[str, YamlMap] = {}
        paths = [path for path in tree.members if path.startswith("data/") and counts(path)]
        self._files_folders = {p.partition(".files/")[0] for p in paths if ".files/" in p}
        self._paths = [path for path in paths if ".files/" not in path]

    def tests(self) -> tuple[list[Entry], list[str]]:
        """In the format's order, and remarks."""
        tree, inputs = self._tree, [path for path in self._paths if path.endswith(".in")]
        if not inputs:
            raise InputError("has no test, such as data/secret/1.in", file=tree.name)
        judged = _JUDGED if any(path.startswith(_JUDGED) for path in inputs) else ("data/",)
        paths = (p for p in self._paths if p.startswith(judged) and not p.startswith(_PROBES))
        members = {path: tree.members[path] for path in paths}
        pairs = find_pairs(FileTree(tree.name, members, tree.within(*judged).omissions))
        remarks = pairs.remarks
        if others := {_top(path) for path in inputs if not path.startswith(judged + _PROBES)}:
            listed = listing(others)
            remarks.append(f"{tree.name}: only sample/ and secret/ are judged, not {listed}")
        return [self._entry(file, pairs.answers[file]) for file in _ordered(pairs.answers)], remarks

    def entries_in(self, folders: tuple[str, ...]) -> list[Entry]:
        """For the folders that try the validators."""
        files = (path for path in self._paths if path.startswith(folders) and path.endswith(".in"))
        return [self._entry(file, self.beside(file, ".ans")) for file in _ordered(files)]

    def beside(self, file: str, ending: str) -> str | None:
        return path if (path := stem(file) + ending) in self._tree.members else None

    def settings_files(self) -> list[str]:
        return [path for path in self._paths if path.endswith(".yaml")]

    def groups(self) -> dict[str, YamlMap]:
        """The settings of each folder that has any."""
        paths = (path for path in self._paths if path.rpartition("/")[2] in _GROUP_FILES)
        return {path.rpartition("/")[0]: self._settings(path, _GROUP_KEYS) for path in paths}

    def nearest(self, path: str, *keys: str) -> tuple[YamlMap, str]:
        """The settings that give a test, or a folder/, one of the keys; and which key."""
        parts = path.split("/")
        folders = ("/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1))
        files = {f"{folder}/{name}": _GROUP_KEYS for folder in folders for name in _GROUP_FILES}
        own = {} if self._metadata.legacy else {f"{stem(path)}.yaml": _TEST_KEYS}
        found = [self._settings(*each) for each in (own | files).items() if self._has(each[0])]
        given = ((settings, key) for settings in found for key in keys if key in settings)
        return next(given, (YamlMap("", {}), keys[0]))

    def input_arguments(self, entry: Entry, validator: str) -> tuple[str, ...]:
        """For the input validator at this path."""
        settings, key = self.nearest(entry.file, "input_validator_args", "input_validator_flags")
        if not isinstance(settings.values.get(key), dict):
            return settings.words(key) + entry.arguments
        by_name, name = settings.map(key), validator.rpartition("/")[2]
        if "flags" in by_name:
            by_name = YamlMap(by_name.place, {by_name.values.get("name"): by_name.values["flags"]})
        return (by_name.words(name) or by_name.words(name.rpartition(".")[0])) + entry.arguments

    def _entry(self, file: str, answer: str | None) -> Entry:
        settings, key = self.nearest(file, "output_validator_args", "output_validator_flags")
        if isinstance(settings.values.get(key), dict):
            settings, key = settings.map(key), "flags"
        return Entry(
            file,
            answer,
            flags=self._metadata.validator_flags + settings.words(key),
            arguments=self.nearest(file, "args")[0].words("args"),
            sample=file.startswith("data/sample/"),
            files=f"{stem(file)}.files" if stem(file) in self._files_folders else None,
        )

    def _has(self, path: str) -> bool:
        return path in self._tree.members

    def _settings(self, path: str, keys: tuple[str, ...]) -> YamlMap:
        if path not in self._read:
            text = self._metadata.with_constants(read_small(self._tree, path))
            settings = YamlMap.read(self._tree, path, text)
            if key := next(filter(settings.__contains__, _STATIC_KEYS), None):
                raise settings.error(key, "asks for a static validator, which casemill cannot run")
            settings.require_known(keys)
            self._read[path] = settings
        return self._read[path]


def counts(path: str) -> bool:
    """The format has tools ignore names that start with a dot or a dash."""
    return not any(part[0] in ".-" or part == "__pycache__" for part in path.split("/"))


def _ordered(files: Iterable[str]) -> list[str]:
    return sorted(files, key=lambda file: stem(file).split("/"))


def _top(path: str) -> str:
    parts = path.split("/")
    return path if len(parts) == 2 else f"data/{parts[1]}/"
