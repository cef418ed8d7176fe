"""What the PROBLEM argument means: an installed name, or else a file or a folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from casemill.errors import BadProblemError, UsageError
from casemill.settings import Settings
from casemill_core.errors import UnknownEndingError
from solvers.builtin import recognise
from solvers.errors import ProblemError
from solvers.problem import Problem
from solvers.source import Source

if TYPE_CHECKING:
    from casemill_core.execution.program import Program

_MANIFEST = "problem.toml"


def is_pack_folder(word: str) -> bool:
    """True for a word that stands for a path, whether or not a pack is there."""
    if "/" in word or word == ".":
        return True
    manifest = word if word == _MANIFEST else f"{word}/{_MANIFEST}"
    return bool(word) and _is_file(manifest) and not _is_installed(word, Settings.from_env())


def choose_problem(
    word: str,
    settings: Settings,
    source: Source | None = None,
    *,
    published: Callable[[str], Problem | None] | None = None,
) -> Problem:
    """The problem that the PROBLEM argument means. `auto` peeks at `source`.

    A published name is tried last: with `published`, or else as a pack that runs in the sandbox.
    """
    if word == "auto":
        if source is None:
            raise UsageError("`auto` needs a file to look at; name the problem")
        return recognise(source)
    from casemill_core.problems.registry import get_problem, load_pack

    try:
        if is_pack_folder(word):
            return load_pack(Path(word))
        return get_problem(word, settings.packs_folder)
    except ProblemError:
        if not (is_pack_folder(word) or _is_file(word)):
            pack = published(word) if published else _sandboxed_pack(word, settings)
            if pack:
                return pack
        _refuse_solution(word)
        raise


def solver_code(
    word: str, settings: Settings, language: str | None = None, tests: Iterable[str] = ()
) -> Program | None:
    """The source file or executable that the PROBLEM argument names, if it names no problem."""
    if not _is_file(word) or Path(word).name == _MANIFEST or _is_installed(word, settings):
        return None
    from casemill_core.execution.executable import StartError
    from casemill_core.execution.program import program_from

    try:
        return program_from(word if "/" in word else f"./{word}", language, tests=tests)
    except (StartError, UnknownEndingError) as error:
        if os.access(word, os.X_OK):
            raise
        raise BadProblemError(
            f"{word} is not an executable, and its ending names no language. PROBLEM comes before "
            "the input file; for a source file with another ending, give --language"
        ) from error


def _sandboxed_pack(name: str, settings: Settings) -> Problem | None:
    if settings.server_url or not settings.has_database:
        return None
    from casemill.service.jobs import Service

    with Service(settings) as service:
        return service.sandboxed_pack(name)


def _is_installed(word: str, settings: Settings) -> bool:
    from casemill_core.problems.registry import is_installed

    return word == "auto" or ("/" not in word and is_installed(word, settings.packs_folder))


def _refuse_solution(word: str) -> None:
    """Say what is wrong with a word that was meant as a source file."""
    from casemill_core.execution.languages import language_of

    if Path(word).name == _MANIFEST or os.path.isdir(word):  # noqa: PTH112 (as in `_is_file`)
        return
    if _is_file(word):
        raise BadProblemError(
            f"{word} is a file, but this command needs a problem's name or a pack. "
            f"`casemill init {word} FILE` writes a pack, and `casemill split FILE` shows the format"
        ) from None
    if language_of(word):
        raise BadProblemError(f"{word}: there is no such file") from None


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113 (Path.is_file raises for an overlong name)
