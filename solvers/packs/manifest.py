"""Reads and checks problem.toml. Every mistake is named by line."""

from __future__ import annotations

import hashlib
import math
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from solvers.errors import ProblemError, printable
from solvers.execution.program import Program
from solvers.formats.expression import NAME
from solvers.formats.framing import Framing
from solvers.formats.layout import Block, LayoutError, ends_at_blank_line, parse_layout
from solvers.formats.style import NUMBER, Style

FILE_NAME = "problem.toml"

_TEXT_KEYS = ("name", "title", "cases", "layout", "python", "label", "separator")
_COMMAND_KEYS = ("command", "build", "checker", "generator")
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(_TEXT_KEYS + _COMMAND_KEYS, ((str,), "text in quotes")),
    "sources": ((list,), 'a list of files, as in ["solver.cpp"]'),
    "tolerance": ((int, float), "a number, as in 1e-6"),
    "ignore_case": ((bool,), "true or false"),
}


@dataclass(frozen=True, slots=True)
class Manifest:
    folder: Path
    name: str
    title: str
    version: str
    framing: Framing
    layout: Block
    style: Style
    command: Program | None
    #: The module, as a dotted name inside the folder, and the function.
    python: tuple[str, str] | None
    build: Program | None
    tolerance: float | None
    ignore_case: bool
    checker: Program | None
    generator: Program | None


def read_manifest(folder: Path) -> Manifest:
    """Raises ProblemError."""
    file = _File(folder)
    layout = file.layout()
    with file.about("cases"):
        framing = Framing.parse(file.required("cases", '"count"'), ends_at_blank_line(layout))
    if framing.kind != "one":
        file.required("layout", '"n a[n]"')
    python = file.python()
    return Manifest(
        folder=file.folder,
        name=file.name(),
        title=file.values.get("title", ""),
        version=file.digest(python[0] if python else None),
        framing=framing,
        layout=layout,
        style=file.style(),
        command=file.program("command"),
        python=python,
        build=file.program("build"),
        tolerance=file.tolerance(),
        ignore_case=file.values.get("ignore_case", False),
        checker=file.program("checker"),
        generator=file.program("generator"),
    )


class _File:
    def __init__(self, folder: Path) -> None:
        if folder.name == FILE_NAME and folder.is_file():
            folder = folder.parent
        self.folder = folder.resolve()
        self._shown = printable(str(folder / FILE_NAME))
        self._text = self._read()
        self.values = self._parse()
        for key, value in self.values.items():
            if key not in _TYPES:
                close = get_close_matches(key.lower(), _TYPES, n=1)
                hint = f"Did you mean `{close[0]}`?" if close else f"Keys: {', '.join(_TYPES)}"
                raise self._error(f"unknown key `{key}`. {hint}", self._line_of(key))
            with self.about(key):
                if type(value) not in _TYPES[key][0]:
                    raise ValueError(f"must be {_TYPES[key][1]}")
                if isinstance(value, str) and "\0" in value:
                    raise ValueError("holds a NUL character")

    @contextmanager
    def about(self, key: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self._error(f"`{key}` {error}", self._line_of(key)) from None

    def required(self, key: str, example: str) -> str:
        if key not in self.values:
            raise self._error(f"`{key}` is missing. Add a line such as {key} = {example}", None)
        return str(self.values[key])

    def name(self) -> str:
        name = self.required("name", '"my-problem"')
        with self.about("name"):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
                raise ValueError("must be up to 64 letters, digits and - _ . with no space")
            if name == "auto":
                raise ValueError("cannot be auto, which means a recognised problem")
        return name

    def layout(self) -> Block:
        try:
            return parse_layout(self.values["layout"]) if "layout" in self.values else ()
        except LayoutError as error:
            line = self._line_of("layout")
            if line and (opening := re.search("('''|\"\"\")(.*)", self._lines[line - 1])):
                # TOML drops a line end that directly follows the opening quotes.
                line += 0 if "\\n" in opening[2] else error.row + (not opening[2])
            raise self._error(f"in `layout`: {error}", line) from None

    def style(self) -> Style:
        label = self.values.get("label", "")
        with self.about("label"):
            if label and label.count(NUMBER) != 1:
                raise ValueError(f'must hold {NUMBER} once, as in "Case #{NUMBER}: "')
            if "\n" in label.rstrip():
                raise ValueError("can have a line end only at its end")
        return Style(label, self.values.get("separator", ""))

    def program(self, key: str) -> Program | None:
        with self.about(key):
            return Program.parse(self.values[key], self.folder) if key in self.values else None

    def python(self) -> tuple[str, str] | None:
        if "python" not in self.values:
            return None
        with self.about("python"):
            if "command" in self.values:
                raise ValueError("and `command` both name the solver; keep one")
            found = re.fullmatch(rf"([\w-]+(?:\.[\w-]+)*):({NAME})", self.values["python"])
            if not found or found[1].endswith(".py"):
                raise ValueError('must be "module:function", as in "solver:solve" for solver.py')
            if not self._module_files(found[1]) and "build" not in self.values:
                raise ValueError(f"names the module {found[1]}, which is not in the pack's folder")
        return found[1], found[2]

    def tolerance(self) -> float | None:
        with self.about("tolerance"):
            if not 0 <= self.values.get("tolerance", 0) < math.inf:
                raise ValueError("must be 0 or more, and finite")
        return self.values.get("tolerance")

    def digest(self, module: str | None) -> str:
        """The same on every machine, also where a checkout has changed the line ends."""
        digest = hashlib.sha256(self._text.encode())
        with self.about("sources"):
            files = {path for name in self.values.get("sources", []) for path in self._files(name)}
            for path in sorted(files.union(self._module_files(module) if module else ())):
                try:
                    content = path.read_bytes().replace(b"\r\n", b"\n")
                except OSError as error:
                    raise ValueError(f"has {path.name}: {error.strerror}") from None
                digest.update(b"\0%a %d\0" % (str(path.relative_to(self.folder)), len(content)))
                digest.update(content)
        return digest.hexdigest()[:16]

    def _files(self, name: object) -> list[Path]:
        if not isinstance(name, str) or not Path(name).parts or Path(name).is_absolute():
            raise ValueError("must list files by their path from the pack's folder")
        paths = [self.folder / name] if (self.folder / name).exists() else self.folder.glob(name)
        if not (files := [path for path in paths if path.is_file()]):
            raise ValueError(f"lists {name}, but the pack's folder has no such file")
        return files

    def _module_files(self, module: str) -> list[Path]:
        base = self.folder.joinpath(*module.split("."))
        return [path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()]

    def _read(self) -> str:
        try:
            data = (self.folder / FILE_NAME).read_bytes()
            wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            return data.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n")
        except OSError as error:
            hint = f"A PROBLEM with a / in it means a folder that holds a {FILE_NAME}"
            raise ProblemError(f"{self._shown}: {error.strerror}. {hint}") from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ProblemError(f"{self._shown}:{line}: the file is not UTF-8") from None

    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self._text)
        except ValueError as error:
            reason, _, place = str(error).partition(" (at ")
            found = re.match(r"line (\d+)", place)
            line = int(found[1]) if found else self._line_left_open()
            raise self._error(f"not valid TOML: {reason}", line) from None

    @property
    def _lines(self) -> list[str]:
        return self._text.split("\n")

    def _line_left_open(self) -> int:
        """The line after the longest part that is valid."""
        return next(n for n in range(len(self._lines), 0, -1) if self._starts_statement(n))

    def _line_of(self, key: str) -> int | None:
        start = re.compile(rf"""\s*\[*\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
        numbers = (number for number, line in enumerate(self._lines, 1) if start.match(line))
        return next(filter(self._starts_statement, numbers), None)

    def _starts_statement(self, line: int) -> bool:
        try:
            tomllib.loads("\n".join(self._lines[: line - 1]))
        except ValueError:
            return False
        return True

    def _error(self, reason: str, line: int | None) -> ProblemError:
        if line is None:
            return ProblemError(f"{self._shown}: {printable(reason, 300)}")
        excerpt = printable(self._lines[line - 1].strip(), 80)
        return ProblemError(f"{self._shown}:{line}: {printable(reason, 300)}\n  | {excerpt}")
