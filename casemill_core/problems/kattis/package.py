"""A package's programs: its output validators and its example submissions."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from casemill_core.execution.languages import language_of, languages
from casemill_core.execution.program import MAX_SOURCE_BYTES, SourceCode
from casemill_core.file_tree import FileTree
from casemill_core.problems.kattis import metadata as problem_yaml
from casemill_core.problems.kattis.metadata import Metadata
from casemill_core.problems.kattis.promises import Promise, matching_entries, promise_for
from casemill_core.problems.kattis.scripts import SCRIPTS, ScriptedCode
from casemill_core.problems.kattis.yaml_file import YamlMap
from solvers.errors import InputError, InputTooLargeError

_VALIDATOR, _VALIDATORS = "output_validator", "output_validators"
# The format's names for languages, where casemill has others.
_LANGUAGE_NAMES = {"python3": "python", "pypy3": "pypy", "cppgmp": "cpp", "cgmp": "c"}
_INCLUDE_FOLDERS = {"python": "python3", "pypy": "python3"}
_PYTHON_2 = re.compile(rb"#![^\n]*\b(?:python2|pypy2)")


class ExampleSubmission(NamedTuple):
    """`name` is its path under submissions/."""

    name: str
    code: SourceCode
    promise: Promise


def is_package(tree: FileTree) -> bool:
    folders = {path.partition("/")[0] for path in tree.members if "/" in path}
    has_yaml = problem_yaml.FILE_NAME in tree.members
    return "data" in folders and (has_yaml or "submissions" in folders)


@dataclass(frozen=True, slots=True)
class Package:
    """It only reads: nothing here builds or runs a program."""

    tree: FileTree
    metadata: Metadata

    def judging_files(self) -> list[str]:
        """The paths, other than tests, that a copy needs in order to judge as this one does."""
        named = (problem_yaml.FILE_NAME, *problem_yaml.TIME_LIMIT_FILES)
        folders = (f"{_VALIDATOR}/", f"{_VALIDATORS}/", "include/")
        return [
            path
            for path in filter(_counts, self.tree.members)
            if path.startswith(folders) or (path.startswith("data/") and path.endswith(".yaml"))
        ] + [path for path in named if path in self.tree.members]

    def validators(self) -> dict[str, SourceCode | ScriptedCode]:
        """By path. All must accept an output; with none, the default validator must.

        Raises InputError.
        """
        if self.metadata.legacy and not self.metadata.custom_validation:
            return {}
        programs = self._programs(_VALIDATORS)
        if inside := self._programs(_VALIDATOR):
            # Drafts of the current format kept the program in a folder within this one.
            is_nested = len(inside) == 1 and inside.keys().isdisjoint(self.tree.members)
            programs = inside if is_nested else {_VALIDATOR: self._paths(_VALIDATOR)}
        found: dict[str, SourceCode | ScriptedCode] = {}
        for place, paths in programs.items():
            name, files = place.rpartition("/")[2], self._read(place, paths)
            if not SCRIPTS.isdisjoint(files) and place not in self.tree.members:
                found[place] = ScriptedCode(name, files)
            elif language := _language(files):
                found[place] = SourceCode(name, language, files)
            elif not place.lower().endswith((".h", ".hpp", ".md", ".txt", "/readme")):
                raise InputError("is in no known language", file=self.tree.place(place))
        if self.metadata.custom_validation and not found:
            reason = f"asks for custom validation, but {_VALIDATORS}/ holds no program"
            raise InputError(reason, file=self.tree.place(problem_yaml.FILE_NAME))
        return found

    def submissions(
        self, python: str | None = None
    ) -> tuple[list[ExampleSubmission], dict[str, list[str]]]:
        """Those that have a promise and a known language, and the names of the rest by reason.

        `python` is the language to take for Python 3.
        """
        settings = YamlMap.read(self.tree, "submissions/submissions.yaml")
        found, skipped = [], defaultdict(list)
        folders = [name for name in self._programs("submissions") if name not in self.tree.members]
        for place, paths in (each for name in folders for each in self._programs(name).items()):
            name = place.removeprefix("submissions/")
            if (promise := promise_for(name, settings)) is None:
                skipped["its folder promises no verdict"].append(name)
                continue
            files = self._read(place, paths)
            stated = {
                key: "".join(entry.words(key))
                for _, entry in matching_entries(name, settings)
                for key in ("language", "entrypoint")
                if key in entry
            }
            language = _LANGUAGE_NAMES.get(stated.get("language", ""), stated.get("language"))
            language = language or _language(files)
            if python and language == "python":
                language = python
            if language is None or language not in languages():
                skipped["its language is not installed"].append(name)
                continue
            main = _entry_point(stated.get("entrypoint"), files) or name.rpartition("/")[2]
            found.append(ExampleSubmission(name, SourceCode(main, language, files), promise))
        return found, skipped

    def with_includes(self, code: SourceCode) -> SourceCode:
        """A submission with the files that the package adds to all of its language."""
        for name in (_INCLUDE_FOLDERS.get(code.language, code.language), "default"):
            if paths := self._paths(folder := f"include/{name}"):
                added = self._read(folder, paths)
                drivers = (f for f in added if f.lower().startswith("main.") and language_of(f))
                return replace(code, name=next(drivers, code.name), files={**code.files, **added})
        return code

    def _paths(self, folder: str) -> list[str]:
        return sorted(p for p in self.tree.members if p.startswith(f"{folder}/") and _counts(p))

    def _programs(self, folder: str) -> dict[str, list[str]]:
        """Each file or folder directly in `folder`, with the paths of its files."""
        programs = defaultdict(list)
        for path in self._paths(folder):
            programs["/".join(path.split("/")[: folder.count("/") + 2])].append(path)
        return programs

    def _read(self, place: str, paths: list[str]) -> dict[str, bytes]:
        if sum(self.tree.members[path].size for path in paths) > MAX_SOURCE_BYTES:
            reason = f"a program may have at most {MAX_SOURCE_BYTES >> 20} MB"
            raise InputTooLargeError(reason, file=self.tree.place(place))
        files = {}
        for path in paths:
            name = path.rpartition("/")[2] if path == place else path.removeprefix(f"{place}/")
            with self.tree.members[path].open() as stream:
                files[name] = self.metadata.with_constants(stream.read())
        return files


def _counts(path: str) -> bool:
    """The format has tools ignore names that start with a dot or a dash."""
    return not any(part[0] in ".-" or part == "__pycache__" for part in path.split("/"))


def _language(files: Mapping[str, bytes]) -> str | None:
    """By the endings and, for Python, the first line. None if there is not exactly one."""
    names = {language.name for language in map(language_of, files) if language}
    names |= {"python" for name in files if name.endswith(".py3")}
    if names == {"c", "cpp"}:
        return "cpp"
    if names == {"python"} and any(map(_PYTHON_2.match, files.values())):
        return "python2" if "python2" in languages() else None
    return names.pop() if len(names) == 1 else None


def _entry_point(stated: str | None, files: Mapping[str, bytes]) -> str | None:
    """The name of the file that `stated` means, which in Java is a class."""
    names = (path.rpartition("/")[2] for path in files)
    return next((name for name in names if stated in (name, name.rpartition(".")[0])), None)
