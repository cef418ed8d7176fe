"""The keys of problem.toml, read and checked."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casemill_core.errors import SourceError, UnknownEndingError
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import SourceCode
from casemill_core.formats.expression import NAME
from casemill_core.formats.grammar import GrammarError
from casemill_core.formats.style import NUMBER, NUMBER_FIELD, Style
from casemill_core.formats.text_format import TextFormat
from casemill_core.options import OPTIONS
from casemill_core.problems.packs.manifest_file import KeyTypes, ManifestFile

_TEXT_KEYS = (
    *("name", "title", "cases", "preamble", "layout", "source", "language", "python"),
    *("label", "separator", "header", "footer", "checker_style", "tests"),
    *("command", "build", "checker", "interactor", "generator"),
)
_TYPES: KeyTypes = {
    **dict.fromkeys(_TEXT_KEYS, ((str,), "text in quotes")),
    "sources": ((list,), 'a list of files, as in ["solver.cpp"]'),
    "tolerance": ((int, float), "a number, as in 1e-6"),
    **dict.fromkeys(("ignore_case", "tokens", "share"), ((bool,), "true or false")),
}
_RULE_KEYS = ("tolerance", "ignore_case", "tokens", "checker_style")


@dataclass(frozen=True, slots=True)
class Manifest:
    """At most one of `source`, `command` and `python` is set."""

    folder: Path
    name: str
    title: str
    version: str
    format: TextFormat
    source: SourceCode | None
    command: Executable | None
    #: The module, as a dotted name inside the folder, and the function.
    python: tuple[str, str] | None
    share: bool
    build: Executable | None
    #: The keys that say what counts as right, as far as they are given.
    rules: Mapping[str, Any]
    checker: Executable | None
    interactor: Executable | None
    generator: Executable | None
    tests: Path | None


def read_manifest(folder: Path, *, confined: bool = False) -> Manifest:
    """Runs nothing. With `confined`, for an upload, it also reads nothing outside the folder.

    Raises ProblemError.
    """
    keys = _Keys(folder, confined)
    format = keys.format()
    keys.require_one_solver()
    python, source = keys.python(), keys.source()
    return Manifest(
        folder=keys.folder,
        name=keys.name(),
        title=keys.values.get("title", ""),
        version=keys.version(python[0] if python else None, source),
        format=format,
        source=source,
        command=keys.program("command"),
        python=python,
        share=keys.values.get("share", False) and format.framing.kind != "one",
        build=keys.program("build"),
        rules=keys.rules(),
        checker=keys.program("checker"),
        interactor=keys.program("interactor"),
        generator=keys.program("generator"),
        tests=keys.tests(),
    )


class _Keys(ManifestFile):
    def __init__(self, folder: Path, confined: bool) -> None:
        super().__init__(folder, _TYPES)
        self._confined = confined

    def name(self) -> str:
        name = self.required("name", '"my-problem"')
        with self.about("name"):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
                raise ValueError("must be up to 64 letters, digits and - _ . with no space")
            if name == "auto":
                raise ValueError("cannot be auto, which means a recognised problem")
        return name

    def format(self) -> TextFormat:
        values = self.values
        only_tests = "tests" in values and not values.keys() & {"cases", "layout", "preamble"}
        cases = "one" if only_tests else self.required("cases", '"count"')
        try:
            format = TextFormat.parse(
                cases, values.get("layout", ""), values.get("preamble", ""), self._style()
            )
        except GrammarError as error:
            if error.row is None:
                raise self.error(f"`{error.key}` {error}", self.line_of(error.key)) from None
            line = self.line_within(error.key, error.row)
            raise self.error(f"in `{error.key}`: {error}", line) from None
        if format.framing.kind != "one":
            self.required("layout", '"n a[n]"')
        with self.about("layout"):
            if values.get("layout") == "":
                raise ValueError("is empty")
        return format

    def require_one_solver(self) -> None:
        given = [key for key in ("python", "source", "command") if key in self.values]
        if len(given) > 1:
            with self.about(given[0]):
                raise ValueError(f"and `{given[1]}` both name the solver; keep one")
        if given and "interactor" in self.values:
            with self.about(given[0]):
                raise ValueError(
                    "names a solver, but a pack with an interactor is for `judge` only"
                )

    def program(self, key: str) -> Executable | None:
        with self.about(key):
            return Executable.parse(self.values[key], self.folder) if key in self.values else None

    def source(self) -> SourceCode | None:
        if "source" not in self.values:
            with self.about("language"):
                if "language" in self.values:
                    raise ValueError("is that of `source`, which is missing")
            return None
        with self.about("source"):
            name = self._relative(self.values["source"])
            if not os.path.isfile(self.folder / name):  # noqa: PTH113 (false for an overlong name)
                raise ValueError(f"names {name}, but the pack's folder has no such file")
            within = self.folder if self._confined else None
            try:
                return SourceCode.open(self.folder / name, self.values.get("language"), within)
            except UnknownEndingError as error:
                raise ValueError(f"cannot be used: {error.reason}. Add `language`") from None
            except SourceError as error:
                raise ValueError(f"cannot be used: {error}") from None

    def python(self) -> tuple[str, str] | None:
        if "python" not in self.values:
            return None
        with self.about("python"):
            found = re.fullmatch(rf"([\w-]+(?:\.[\w-]+)*):({NAME})", self.values["python"])
            if not found or found[1].endswith(".py"):
                raise ValueError('must be "module:function", as in "solver:solve" for solver.py')
            if not self._module_files(found[1]) and "build" not in self.values:
                raise ValueError(f"names the module {found[1]}, which is not in the pack's folder")
        return found[1], found[2]

    def rules(self) -> dict[str, Any]:
        rules = {key: self.values[key] for key in _RULE_KEYS if key in self.values}
        for key, value in rules.items():
            with self.about(key):
                OPTIONS[key].checked(value)
        return rules

    def tests(self) -> Path | None:
        if "tests" not in self.values:
            return None
        with self.about("tests"):
            name = self.values["tests"]
            path = self.folder if name == "." else self.folder / self._relative(name)
            if not os.path.isdir(path):  # noqa: PTH112 (false for an overlong name)
                raise ValueError(f"names {name}, but the pack has no such folder")
        return path

    def version(self, module: str | None, source: SourceCode | None) -> str:
        """The same on every machine, also where a checkout has changed the line ends."""
        digest = hashlib.sha256(self.text.encode())

        def add(name: str, content: bytes) -> None:
            content = content.replace(b"\r\n", b"\n")
            digest.update(b"\0%a %d\0%b" % (name, len(content), content))

        with self.about("sources"):
            files = {path for name in self.values.get("sources", []) for path in self._files(name)}
            for path in sorted(files.union(self._module_files(module) if module else ())):
                try:
                    add(str(path.relative_to(self.folder)), path.read_bytes())
                except OSError as error:
                    raise ValueError(f"has {path.name}: {error.strerror}") from None
        for name, content in sorted(source.files.items()) if source else ():
            add(name, content)
        return digest.hexdigest()[:16]

    def _style(self) -> Style:
        label = self.values.get("label", "")
        with self.about("label"):
            if label and len(NUMBER_FIELD.findall(label)) != 1:
                raise ValueError(f'must hold {NUMBER} once, as in "Case #{NUMBER}: "')
            if "\n" in label.rstrip():
                raise ValueError("can have a line end only at its end")
        header, footer = (_as_lines(self.values.get(key, "")) for key in ("header", "footer"))
        return Style(label, self.values.get("separator", ""), header, footer)

    def _relative(self, name: object) -> str:
        if not isinstance(name, str) or not Path(name).parts or Path(name).is_absolute():
            raise ValueError("must list files by their path from the pack's folder")
        if self._confined and ".." in Path(name).parts:
            raise ValueError(f"names {name}, which is outside the pack's folder")
        return name

    def _files(self, name: object) -> list[Path]:
        name = self._relative(name)
        paths = [self.folder / name] if (self.folder / name).exists() else self.folder.glob(name)
        if not (files := [path for path in paths if path.is_file()]):
            raise ValueError(f"lists {name}, but the pack's folder has no such file")
        return files

    def _module_files(self, module: str) -> list[Path]:
        base = self.folder.joinpath(*module.split("."))
        return [path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()]


def _as_lines(text: str) -> str:
    """A header or footer gets its final line end, unless it ends in a space, as a prompt does."""
    return text if text.endswith(("\n", " ")) or not text else text + "\n"
