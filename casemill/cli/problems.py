"""What the PROBLEM argument means."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from casemill.errors import UsageError
from casemill.settings import Settings
from solvers.errors import ProblemError
from solvers.problem import Problem
from solvers.source import Source

if TYPE_CHECKING:
    from solvers.execution.code import Code


def is_pack_folder(word: str) -> bool:
    return "/" in word or word == "."


def choose_problem(word: str, settings: Settings, source: Source | None = None) -> Problem:
    """The problem that the PROBLEM argument means. `auto` peeks at `source`."""
    if word == "auto":
        from solvers.builtin import recognise

        if source is None:
            raise UsageError("`auto` needs a file to look at; name the problem")
        return recognise(source)
    from solvers.registry import get_problem, load_pack

    if is_pack_folder(word):
        return load_pack(Path(word))
    return get_problem(word, settings.packs_folder)


def solver_code(word: str, settings: Settings, language: str | None = None) -> Code | None:
    """The source file or executable that the PROBLEM argument names, if it names no problem."""
    path = Path(word)
    if word == "auto" or path.name == "problem.toml" or not os.path.isfile(path):  # noqa: PTH113
        return None
    if "/" not in word:
        with suppress(ProblemError):
            choose_problem(word, settings)
            return None
    from solvers.execution.code import code_from

    return code_from(word if "/" in word else f"./{word}", language)
