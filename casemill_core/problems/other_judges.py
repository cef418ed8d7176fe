"""The settings of CMS, Hydro and DMOJ beside a set of tests. They are noticed, but not obeyed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from casemill_core.file_names import is_hidden
from casemill_core.file_tree import FileTree, disk_member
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


def settings_beside(archive: Path) -> list[ForeignSettings]:
    """DMOJ keeps a problem's tests in a zip, and the init.yml that names it outside."""
    file = archive.parent / "init.yml"
    if not (archive.is_file() and file.is_file()):
        return []
    tree = FileTree(str(file.parent), {file.name: disk_member(file, file.stat())})
    is_its_own = YamlMap.read(tree, file.name).values.get("archive") == archive.name
    return list(foreign_settings(tree)) if is_its_own else []


def _checker(name: str, style: str = "") -> Need:
    option = f" --checker-style {style}" if style in ("cms", "kattis") else ""
    how = "" if style in ("cms", "kattis", "testlib") else ", once it is called as testlib's are"
    return Need(f"the checker {name}", f"Give --checker {name}{option}{how}.")


def _interactor(name: str) -> Need:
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
    style = _named(settings.get("checker_type")) or "default"
    if name := _named(settings.get("interactor") or settings.get("manager")):
        yield _interactor(name)
    if (name := _named(settings.get("checker"))) or style != "default":
        yield _checker(name or style, style)
    if "compile.sh" in _named(settings.get("user_extra_files")):
        yield Need("a grader, in user_extra_files", _GRADER)


def _dmoj(settings: Mapping[Any, Any], paths: list[str]) -> Iterator[Need]:
    for key in ("interactive", "communication"):
        if settings.get(key):
            yield _interactor(_named(settings[key]) or f"in `{key}`")
    for key in ("custom_judge", "signature_grader"):
        if settings.get(key):
            yield Need(f"a grader, in `{key}`", _GRADER)
    # A batch, and a test in it, may have a checker of its own.
    batches = _maps_under("test_cases", [settings])
    for each in (settings, *batches, *_maps_under("batched", batches)):
        checker = each.get("checker")
        if (name := _named(checker) or "standard").startswith("floats") and "." not in name:
            remedy = "Give --tolerance, as in --tolerance 1e-6."
            yield Need(f"the checker {name}", remedy, ("tolerance", "checker", "interactor"))
        elif name != "standard":
            yield _checker((isinstance(checker, dict) and _named(checker.get("args"))) or name)


def _named(value: object) -> str:
    """A file or a few, however they are given. YAML's aliases can make a whole value immense."""
    if isinstance(value, dict):
        value = value.get("file") or value.get("files") or value.get("name")
    names = value[:20] if isinstance(value, list) else [value]
    return " ".join(name[:200] for name in names if isinstance(name, str))


def _maps_under(key: str, maps: Iterable[Mapping[Any, Any]]) -> list[Mapping[Any, Any]]:
    """Those in the lists under `key`. A list that has several aliases counts once."""
    lists = {id(each): each for outer in maps if isinstance(each := outer.get(key), list)}
    return [item for each in lists.values() for item in each if isinstance(item, dict)]


_READERS: Mapping[str, tuple[str, _Reader]] = {
    "task.yaml": ("CMS", _cms),
    "config.yaml": ("Hydro", _hydro),
    "config.yml": ("Hydro", _hydro),
    "init.yml": ("DMOJ", _dmoj),
}
