"""Reads a package in Kattis's format: its settings, its tests and its programs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from casemill_core.execution.languages import language_of, languages
from casemill_core.execution.program import Program, SourceCode
from casemill_core.file_tree import FileTree
from casemill_core.problems.kattis import data as folders
from casemill_core.problems.kattis.data import Data, counts
from casemill_core.problems.kattis.default_validator import DefaultValidator
from casemill_core.problems.kattis.groups import read_groups
from casemill_core.problems.kattis.metadata import (
    FILE_NAME,
    TIME_LIMIT_FILES,
    Metadata,
    read_metadata,
)
from casemill_core.problems.kattis.scripts import SCRIPTS, ScriptedCode
from casemill_core.problems.kattis.submissions import matching_entries, promise_for
from casemill_core.problems.package import (
    Example,
    InputProbe,
    InputValidator,
    OutputProbe,
    Package,
    Procedure,
    read_program,
)
from casemill_core.problems.promises import case_name, glob_pattern
from casemill_core.problems.yaml_file import YamlMap
from solvers.errors import InputError

_VALIDATOR, _VALIDATORS, _GRADERS = "output_validator", "output_validators", "graders"
_PROMISES = "submissions/submissions.yaml"
_INPUT_VALIDATORS = ("input_validators", "input_format_validators")
# The format's names for languages, where casemill has others.
_LANGUAGE_NAMES = {"python3": "python", "pypy3": "pypy", "cppgmp": "cpp", "cgmp": "c"}
_INCLUDE_FOLDERS = {"python": "python3", "pypy": "python3"}
_PYTHON_2 = re.compile(rb"#![^\n]*\b(?:python2|pypy2)")
_NO_PROGRAM = (".h", ".hpp", ".md", ".txt", ".yaml", "/readme", "/makefile", ".template")


def is_package(tree: FileTree) -> bool:
    tops = {path.partition("/")[0] for path in tree.members if "/" in path}
    if FILE_NAME in tree.members:
        return not tops.isdisjoint({"data", "submissions", _VALIDATOR, _VALIDATORS})
    return {"data", "submissions"} <= tops


def read_package(tree: FileTree) -> KattisPackage:
    """Raises InputError."""
    metadata = read_metadata(tree)
    data = Data(tree, metadata)
    entries, remarks = data.tests()
    scoring, entries = read_groups(tree, data, metadata, entries)
    return KattisPackage(
        tree=tree,
        title=metadata.title,
        entries=entries,
        remarks=metadata.remarks + remarks,
        limits=metadata.limits,
        output_mb=metadata.output_mb,
        time_rule=metadata.time_rule,
        procedure=Procedure(passes=metadata.passes, scoring=scoring),
        metadata=metadata,
        data=data,
    )


@dataclass(frozen=True, kw_only=True)
class KattisPackage(Package):
    metadata: Metadata
    data: Data

    def judging_files(self) -> list[str]:
        named = [path for path in (FILE_NAME, *TIME_LIMIT_FILES) if path in self.tree.members]
        programs = map(self._paths, (_VALIDATOR, _VALIDATORS, _GRADERS, "include"))
        return [*named, *self.data.settings_files(), *(p for paths in programs for p in paths)]

    def validators(self) -> Mapping[str, Program]:
        return {} if self.metadata.interactive else self._output_validators

    def interactor(self) -> Program | None:
        return next(iter(self._output_validators.values())) if self.metadata.interactive else None

    def group_grader(self) -> Program | None:
        groups = self.procedure.scoring.groups.values() if self.procedure.scoring else ()
        if all(group.aggregation != "custom" for group in groups):
            return None
        if len(found := self._known(self._programs(_GRADERS))) != 1:
            reason = f"asks for custom grading, so {_GRADERS}/ must hold one program"
            raise InputError(reason, file=self.tree.name)
        return found.popitem()[1]

    def with_includes(self, code: SourceCode) -> SourceCode:
        for name in (_INCLUDE_FOLDERS.get(code.language, code.language), "default"):
            if paths := self._paths(folder := f"include/{name}"):
                added = self._read(folder, paths)
                drivers = (f for f in added if f.lower().startswith("main.") and language_of(f))
                return replace(code, name=next(drivers, code.name), files={**code.files, **added})
        return code

    def examples(self) -> list[Example]:
        settings = YamlMap.read(self.tree, _PROMISES)
        tests = [case_name(entry.file) for entry in self.entries]
        found = []
        kinds = [name for name in self._programs("submissions") if name not in self.tree.members]
        for place, paths in (each for kind in kinds for each in self._programs(kind).items()):
            name, files = place.removeprefix("submissions/"), self._read(place, paths)
            stated = {
                key: "".join(entry.words(key))
                for _, entry in matching_entries(name, settings)
                for key in ("language", "entrypoint")
                if key in entry
            }
            language = stated.get("language") or _language(files) or ""
            language = _LANGUAGE_NAMES.get(language, language)
            main = _entry_point(stated.get("entrypoint"), files) or name.rpartition("/")[2]
            code = SourceCode(main, language, files) if language in languages() else None
            promise = promise_for(name, settings, tests, legacy=self.metadata.legacy)
            found.append(Example(name, place, code, promise))
        return found

    def stray_promises(self, names: Collection[str]) -> list[str]:
        settings = YamlMap.read(self.tree, _PROMISES)
        globs = (g for g in map(str, settings.values) if not any(map(glob_pattern(g).match, names)))
        return [str(settings.error(glob, "names no submission")) for glob in globs]

    def input_validators(self) -> list[InputValidator]:
        return [
            InputValidator(place, self._program(place, paths))
            for folder in _INPUT_VALIDATORS
            for place, paths in self._programs(folder).items()
        ]

    def input_probes(self) -> list[InputProbe]:
        valid = self.entries + self.data.entries_in(folders.INVALID_OUTPUT + folders.VALID_OUTPUT)
        places = [place for folder in _INPUT_VALIDATORS for place in self._programs(folder)]
        # A grammar takes no arguments.
        places = [place for place in places if not place.endswith(".ctd")]
        return [
            InputProbe(entry, is_valid, {p: self.data.input_arguments(entry, p) for p in places})
            for is_valid in (True, False)
            for entry in (valid if is_valid else self.data.entries_in(folders.INVALID_INPUT))
        ]

    def output_probes(self) -> list[OutputProbe]:
        if self.metadata.interactive or self.metadata.passes > 1:
            return []
        found = []
        for entry in self.data.entries_in(folders.INVALID_OUTPUT + folders.VALID_OUTPUT):
            if (output := self.data.beside(entry.file, ".out")) is None:
                raise InputError("has no .out file beside it", file=self.tree.place(entry.file))
            found.append(OutputProbe(entry, output, entry.file.startswith(folders.VALID_OUTPUT)))
        for entry in self.entries:
            if (output := self.data.beside(entry.file, ".out")) and output != entry.answer:
                found.append(OutputProbe(entry, output, valid=True))
        return found

    @cached_property
    def _output_validators(self) -> dict[str, Program]:
        metadata, programs = self.metadata, self._programs(_VALIDATORS)
        if inside := self._programs(_VALIDATOR):
            # Drafts of the current format kept the program in a folder within this one.
            is_nested = len(inside) == 1 and inside.keys().isdisjoint(self.tree.members)
            programs = inside if is_nested else {_VALIDATOR: self._paths(_VALIDATOR)}
        found = self._known(programs) if metadata.custom_validation or not metadata.legacy else {}
        reason, folder = None, _VALIDATORS if metadata.legacy else _VALIDATOR
        if metadata.custom_validation and not found:
            reason = f"needs an output validator, but {folder}/ holds no program"
        elif len(found) > 1 and (metadata.interactive or metadata.passes > 1):
            reason = f"is for one output validator, but {folder}/ holds {len(found)}"
        if reason:
            raise InputError(reason, file=self.tree.place(FILE_NAME))
        for flags, file in {} if found else {e.flags: e.file for e in self.entries}.items():
            try:
                DefaultValidator.from_flags(flags)
            except ValueError as error:
                raise InputError(str(error), file=self.tree.place(file)) from None
        return found

    def _known(self, programs: Mapping[str, list[str]]) -> dict[str, Program]:
        found = {}
        for place, paths in programs.items():
            if (program := self._program(place, paths)) is None:
                raise InputError("is in no known language", file=self.tree.place(place))
            found[place] = program
        return found

    def _program(self, place: str, paths: list[str]) -> Program | None:
        """Any but a submission."""
        name, files = place.rpartition("/")[2], self._read(place, paths)
        if not SCRIPTS.isdisjoint(files) and place not in self.tree.members:
            return ScriptedCode(name, files)
        if name.endswith(".ctd") and name in files:
            return _from_grammar(name, files[name], self.tree.place(place))
        language = _language(files)
        return SourceCode(name, language, files) if language else None

    def _paths(self, folder: str) -> list[str]:
        return sorted(p for p in self.tree.members if p.startswith(f"{folder}/") and counts(p))

    def _programs(self, folder: str) -> dict[str, list[str]]:
        """Each file or folder directly in `folder`, with the paths of its files."""
        programs = defaultdict(list)
        for path in self._paths(folder):
            place = "/".join(path.split("/")[: folder.count("/") + 2])
            is_note = place == path and path.lower().endswith(_NO_PROGRAM)
            if not (is_note or place.endswith(".disabled")):
                programs[place].append(path)
        return programs

    def _read(self, place: str, paths: list[str]) -> dict[str, bytes]:
        names = {p.removeprefix(f"{place}/") if p != place else p.split("/")[-1]: p for p in paths}
        files = read_program(self.tree, place, names)
        return {name: self.metadata.with_constants(text) for name, text in files.items()}


def _from_grammar(name: str, grammar: bytes, place: str) -> SourceCode:
    """A Checktestdata file, as a Python program."""
    from checktestdata.parser import parse
    from checktestdata.tokenizer import tokenize

    try:
        source = parse(tokenize(grammar)).python_code(standalone=True)
    except Exception as error:  # Its errors have no common class.
        raise InputError(f"is not Checktestdata: {error}", file=place) from None
    return SourceCode(f"{name}.py", "python", {f"{name}.py": source.encode()})


def _language(files: Mapping[str, bytes]) -> str | None:
    """By the endings and, for Python, the first line. None if there is not exactly one."""
    names = {language.name for language in map(language_of, files) if language}
    if names == {"c", "cpp"}:
        return "cpp"
    if names == {"python"} and any(map(_PYTHON_2.match, files.values())):
        return "python2" if "python2" in languages() else None
    return names.pop() if len(names) == 1 else None


def _entry_point(stated: str | None, files: Mapping[str, bytes]) -> str | None:
    """The name of the file that `stated` means, which in Java is a class."""
    names = (path.rpartition("/")[2] for path in files)
    return next((name for name in names if stated in (name, name.rpartition(".")[0])), None)
