"""problem.toml as text and values. Every mistake in it is named by line."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from solvers.errors import InputError, ProblemError, printable
from solvers.source import Source

FILE_NAME = "problem.toml"
_MAX_BYTES = 16 << 20

#: For each key, the types that its value may have, and how to say so.
KeyTypes = Mapping[str, tuple[tuple[type, ...], str]]


class ManifestFile:
    """Raises ProblemError."""

    def __init__(self, folder: Path, types: KeyTypes) -> None:
        if folder.name == FILE_NAME and folder.is_file():
            folder = folder.parent
        self.folder = folder.resolve()
        self._shown = printable(str(folder / FILE_NAME))
        self.text = self._read()
        self.values = self._parse()
        for key, value in self.values.items():
            if key not in types:
                close = get_close_matches(key.lower(), types, n=1)
                hint = f"Did you mean `{close[0]}`?" if close else f"Keys: {', '.join(types)}"
                raise self.error(f"unknown key `{key}`. {hint}", self.line_of(key))
            with self.about(key):
                if type(value) not in types[key][0]:
                    raise ValueError(f"must be {types[key][1]}")
                if isinstance(value, str) and "\0" in value:
                    raise ValueError("holds a NUL character")

    @contextmanager
    def about(self, key: str) -> Iterator[None]:
        """Turn a ValueError into an error on this key's line."""
        try:
            yield
        except ValueError as error:
            raise self.error(f"`{key}` {error}", self.line_of(key)) from None

    def required(self, key: str, example: str) -> str:
        if key not in self.values:
            raise self.error(f"`{key}` is missing. Add a line such as {key} = {example}", None)
        return str(self.values[key])

    def line_within(self, key: str, row: int) -> int | None:
        """The line that holds this row of a key's text, counted from 0."""
        line = self.line_of(key)
        if line and (opening := re.search("('''|\"\"\")(.*)", self.lines[line - 1])):
            # TOML drops a line end that directly follows the opening quotes.
            line += 0 if "\\n" in opening[2] else row + (not opening[2])
        return line

    def _read(self) -> str:
        try:
            with (self.folder / FILE_NAME).open("rb") as file:
                text = b"".join(Source(file, max_bytes=_MAX_BYTES).chunks()).decode()
        except InputError as error:
            raise ProblemError(f"{self._shown}: {error.reason}") from None
        except OSError as error:
            hint = f"A PROBLEM with a / in it is a file, or a folder that holds a {FILE_NAME}"
            raise ProblemError(f"{self._shown}: {error.strerror}. {hint}") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ProblemError(f"{self._shown}:{line}: the file is not UTF-8") from None
        # Exactly this, and not `with_lf`: the text is part of versions that jobs have stored.
        return text.replace("\r\n", "\n")

    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except ValueError as error:
            reason, _, place = str(error).partition(" (at ")
            found = re.match(r"line (\d+)", place)
            line = int(found[1]) if found else self._line_left_open()
            raise self.error(f"not valid TOML: {reason}", line) from None

    @property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def _line_left_open(self) -> int:
        """The line after the longest part that is valid."""
        return next(n for n in range(len(self.lines), 0, -1) if self._starts_statement(n))

    def line_of(self, key: str) -> int | None:
        start = re.compile(rf"""\s*\[*\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
        numbers = (number for number, line in enumerate(self.lines, 1) if start.match(line))
        return next(filter(self._starts_statement, numbers), None)

    def _starts_statement(self, line: int) -> bool:
        try:
            tomllib.loads("\n".join(self.lines[: line - 1]))
        except ValueError:
            return False
        return True

    def error(self, reason: str, line: int | None) -> ProblemError:
        if line is None:
            return ProblemError(f"{self._shown}: {printable(reason, 300)}")
        excerpt = printable(self.lines[line - 1].strip(), 80)
        return ProblemError(f"{self._shown}:{line}: {printable(reason, 300)}\n  | {excerpt}")
