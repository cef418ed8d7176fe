"""The settings of CMS, Hydro and DMOJ beside a set of tests. They are noticed, but not obeyed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from casemill_core.file_names import is_hidden
from casemill_core.file_tree import FileTree
from casemill_core.problems.yaml_file import YamlMap
from solvers.errors import InputError, printable


class Need(NamedTuple):
    """Something that decides verdicts, and the options of which any can stand in for it."""

    what: str
    remedy: str
    options: tuple[str, ...] = ("checker", "interactor")


class ForeignSettings(NamedTuple):
    place: str
    judge: str
    needs: list[Need]

    @property
    def remark(self) -> str:
        unread = f"{self.judge}'s limits, file names and scores are not read"
        return f"{self.place}: {unread}; give --time-limit and --memory-limit"

    def require_met(self, given: Collection[str]) -> None:
        """`given` has the names of the options that were set. Raises InputError."""
        for what, remedy, options in self.needs:
            if not any(option in given for option in options):
                reason = printable(f"{self.judge}'s settings ask for {what}, which is not used")
                raise InputError(reason, file=self.place, hint=printable(remedy))


_Reader = Callable[[Mapping[Any, Any], list[str]], Iterator[Need]]

_CMS_PROGRAM = re.compile(r"(check|cor|sol)/(checker|correttore|manager|grader|stub)(\.\w+)?")
_GRADER = "Put it in a folder with each program, and give the --checker that judges their output."
# A file with none of these is some other tool's.
_TELLING_KEYS = {
    *("time_limit", "memory_limit", "n_input", "score_type", "infile"),
    *("time", "memory", "subtasks", "cases", "checker", "checker_type", "interactor", "filename"),
    *("test_cases", "interactive", "custom_judge", "signature_grader"),
}


def foreign_settings(tree: FileTree) -> Iterator[ForeignSettings]:
    for path in tree.members:
        folder, name = posixpath.split(path)
        if name in _READERS and not is_hidden(path):
            settings, (judge, reader) = YamlMap.read(tree, path).values, _READERS[name]
            needs = list(reader(settings, list((tree.under(folder) if folder else tree).members)))
            if needs or not _TELLING_KEYS.isdisjoint(settings):
                yield ForeignSettings(tree.place(path), judge, needs)


def _checker(name: object, style: str = "") -> Need:
    option = f" --checker-style {style}" if style in ("cms", "kattis") else ""
    how = "" if style in ("cms", "kattis", "testlib") else ", once it is called as testlib's are"
    return Need(f"the checker {name}", f"Give --checker {name}{option}{how}.")


def _interactor(name: object) -> Need:
    remedy = f"Give --interactor {name}, if it is called as testlib's or Kattis's are."
    return Need(f"the interactor {name}", remedy, ("interactor",))


def _cms(settings: Mapping[Any, Any], paths: list[str]) -> Iterator[Need]:
    """CMS finds a task's programs by their names."""
    for found in filter(None, map(_CMS_PROGRAM.fullmatch, sorted(paths, reverse=True))):
        if found[2] == "manager":
            yield _interactor(found[0])
        elif found[1] == "sol":
            yield Need(f"the grader {found[0]}", _GRADER)
        else:
            yield _checker(found[0], "cms")


def _hydro(settings: Mapping[Any, Any], paths: list[str]) -> Iterator[Need]:
    def file(key: str) -> object:
        value = settings.get(key)
        return value.get("file") if isinstance(value, dict) else value

    style = str(settings.get("checker_type") or "default")
    if name := file("interactor") or file("manager"):
        yield _interactor(name)
    if file("checker") or style != "default":
        yield _checker(file("checker") or style, style)
    if "compile.sh" in str(settings.get("user_extra_files")):
        yield Need("a grader, in user_extra_files", _GRADER)


def _dmoj(settings: Mapping[Any, Any], paths: list[str], depth: int = 0) -> Iterator[Need]:
    def files(value: object) -> object:
        return value.get("files", value.get("name")) if isinstance(value, dict) else value

    for key in ("interactive", "communication"):
        if settings.get(key):
            yield _interactor(files(settings[key]) or f"in `{key}`")
    for key in ("custom_judge", "signature_grader"):
        if settings.get(key):
            yield Need(f"a grader, in `{key}`", _GRADER)
    checker = settings.get("checker")
    name = files(checker) or "standard"
    if str(name) in ("floats", "floatsabs", "floatsrel"):
        remedy = "Give --tolerance, as in --tolerance 1e-6."
        yield Need(f"the checker {name}", remedy, ("tolerance", "checker", "interactor"))
    elif name != "standard":
        bridged = files(checker.get("args")) if isinstance(checker, dict) else None
        yield _checker(bridged or name)
    # A batch, and a test in it, may have a checker of its own.
    inner = settings.get("batched" if depth else "test_cases")
    for each in inner if isinstance(inner, list) and depth < 2 else ():
        if isinstance(each, dict):
            yield from _dmoj(each, paths, depth + 1)


_READERS: Mapping[str, tuple[str, _Reader]] = {
    "task.yaml": ("CMS", _cms),
    "config.yaml": ("Hydro", _hydro),
    "config.yml": ("Hydro", _hydro),
    "init.yml": ("DMOJ", _dmoj),
}
