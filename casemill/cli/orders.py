"""What a command hands to a backend beside its files, and whether that can leave this machine."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from casemill_core.execution.program import Program, SourceCode

ONLY_SOURCE_TRAVELS = "only source files travel to other machines"


@dataclass(frozen=True, kw_only=True)
class Order:
    """`problem` is a name, `auto` or a pack's folder. Code that `travels` is stored or sent."""

    problem: str | None = None
    solver: Program | None = None
    program: Program | None = None
    checker: Program | None = None
    uploaded: bool = False
    private: bool = False

    @property
    def code(self) -> list[Program]:
        return list(filter(None, (self.solver, self.program, self.checker)))


def source_of(word: str, code: Program) -> SourceCode | None:
    """The code as it can travel, or None for a command. `word` is what the user typed for it.

    A source file that is executable is run here as a command, but still travels as source.
    """
    from casemill_core.execution.languages import language_of
    from casemill_core.execution.program import SourceCode

    if isinstance(code, SourceCode):
        return code
    if os.path.isfile(word) and language_of(word):  # noqa: PTH113 (false for an overlong word)
        return SourceCode.open(Path(word))
    return None
