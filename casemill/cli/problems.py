"""What the PROBLEM argument means."""

from __future__ import annotations

from pathlib import Path

from casemill.errors import UsageError
from casemill.settings import Settings
from solvers.problem import Problem
from solvers.source import Source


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
