"""The languages that casemill can build: those in languages.toml, and the user's own."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from casemill_core.errors import SourceError
from casemill_core.execution.syntax.includes import SYNTAXES, UNKNOWN, Syntax

PLACEHOLDER = re.compile(r"\{(main|sources|program|folder|class)\}")

_COMMANDS = ("build", "run", "memory", "locate")
_TEXTS = ("title", "includes", "test", "no_retry", "precompile")
_LISTS = ("endings", "needs", "retry_with")
_FLAGS_OF = {"build": "retry_with", "run": "memory"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Language:
    """How to build and run one language. docs/languages.md explains each field."""

    name: str
    title: str
    endings: tuple[str, ...]
    run: tuple[str, ...]
    build: tuple[str, ...] = ()
    retry_with: tuple[str, ...] = ()
    no_retry: str = ""
    precompile: str = ""
    memory: tuple[str, ...] = ()
    locate: tuple[str, ...] = ()
    includes: str = ""
    needs: tuple[str, ...] = ()
    test: str = ""
    #: It is Python with the built-in commands, which a sandbox's warm interpreter can stand in for.
    warm: bool = False

    @property
    def syntax(self) -> Syntax:
        return SYNTAXES.get(self.includes, UNKNOWN)

    @property
    def tools(self) -> tuple[str, ...]:
        """The programs that must be installed."""
        firsts = (command[0] for command in (self.build, self.run) if command)
        return tuple(dict.fromkeys(word for word in firsts if not PLACEHOLDER.search(word)))

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(tool for tool in self.tools if shutil.which(tool) is None)

    @property
    def installed(self) -> bool:
        return not self.missing


def languages() -> Mapping[str, Language]:
    """All languages by name. Raises SourceError for a bad CASEMILL_LANGUAGES file."""
    if not (name := os.environ.get("CASEMILL_LANGUAGES")):
        return _read("")
    try:
        return _read(Path(name).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        reason = error.strerror or str(error)
    except ValueError as error:
        reason = str(error)
    raise SourceError(f"{name} (CASEMILL_LANGUAGES): {reason}")


def language_named(name: str) -> Language:
    """Raises SourceError."""
    known = languages()
    if name not in known:
        raise SourceError(f"no language is called {name!r}; there are {', '.join(known)}")
    return known[name]


def language_of(file_name: str | PurePath) -> Language | None:
    """The first language that has this file's ending."""
    ending = PurePath(file_name).suffix
    for wanted in (ending, ending.lower()):
        for language in languages().values():
            if wanted in language.endings:
                return language
    return None


@lru_cache(maxsize=4)
def _read(additions: str) -> dict[str, Language]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    warm = {"python"}
    for name, table in tomllib.loads(additions).items():
        if not isinstance(table, dict):
            raise ValueError(f"`{name}` must be under a language's name, such as [cpp]")
        # Flags belong to the command that they were written for.
        outdated = {_FLAGS_OF[command] for command in _FLAGS_OF.keys() & table.keys()}
        kept = {key: value for key, value in tables.get(name, {}).items() if key not in outdated}
        tables[name] = kept | table
        warm -= {name} if outdated or "memory" in table else set()
    return {name: _language(name, table, name in warm) for name, table in tables.items()}


def _language(name: str, table: dict[str, Any], warm: bool) -> Language:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_+.-]{0,31}", name):
        raise ValueError(f"[{name}]: a name has up to 32 small letters, digits and _ + . -")
    fields: dict[str, Any] = {"title": name, "warm": warm}
    for key, value in table.items():
        try:
            fields[key] = _field(key, value)
        except ValueError as error:
            raise ValueError(f"[{name}]: `{key}` {error}") from None
    for key in ("endings", "run"):
        if not fields.get(key):
            raise ValueError(f"[{name}] needs `{key}`")
    return Language(name=name, **fields)


def _field(key: str, value: object) -> str | tuple[str, ...]:
    if key in _LISTS:
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise ValueError("must be a list of strings")
        start = {"endings": ".", "needs": "/"}.get(key, "")
        if not all(each.startswith(start) for each in value):
            raise ValueError(f"must hold strings that start with `{start}`")
        return tuple(value)
    if key not in _COMMANDS + _TEXTS:
        raise ValueError(f"is no key; there are {', '.join(sorted(_COMMANDS + _TEXTS + _LISTS))}")
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("must be a string")
    if key == "includes" and value and value not in SYNTAXES:
        raise ValueError(f"must be one of {', '.join(SYNTAXES)}")
    if key == "no_retry":
        try:
            re.compile(value)
        except re.error as error:
            raise ValueError(f"is no regular expression: {error}") from None
    if key in _TEXTS:
        return value
    try:
        words = shlex.split(value)
    except ValueError as error:
        raise ValueError(f"cannot be split into words: {str(error).lower()}") from None
    for word in words:
        if re.fullmatch(r"\{\w+\}", word) and not PLACEHOLDER.fullmatch(word):
            raise ValueError(
                f"has {word}; there are {{main}}, {{sources}}, {{program}}, {{folder}}, {{class}}"
            )
    return tuple(words)
