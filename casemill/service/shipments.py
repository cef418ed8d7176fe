"""Storing a user's source files with their jobs, so that any worker with a sandbox can run them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from casemill.errors import UsageError
from db import bundles
from db.database import Database
from solvers.errors import printable
from worker.spec import CodeRef

if TYPE_CHECKING:
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import Program

_NAME_LENGTH = 300


def code_ref(code: Program) -> CodeRef:
    """Of a command, only the name of its program is kept: its arguments may be secrets."""
    language = getattr(code, "language", None)
    name = code.name if language else PurePath(code.name.split()[0]).name
    return CodeRef(printable(name, _NAME_LENGTH), code.digest, language)


class Shipment:
    """The bundles that new jobs bring with them."""

    def __init__(self) -> None:
        self._new: dict[str, Bundle] = {}

    def add(self, bundle: Bundle) -> str:
        self._new[bundle.digest] = bundle
        return bundle.digest

    def ref(self, code: Program) -> CodeRef:
        """Add the code. Raises UsageError for a command."""
        from casemill_core.bundles import Bundle
        from casemill_core.execution.program import SourceCode

        if isinstance(code, SourceCode):
            bundle = Bundle.from_mapping(code.files, name=code.name)
            return replace(code_ref(code), bundle=self.add(bundle))
        from casemill_core.execution.languages import language_of
        from casemill_core.problems.kattis.scripts import ScriptedCode

        if not isinstance(code, ScriptedCode):
            raise UsageError(f"{code.name} is a command; only source files travel to other workers")
        needs = tuple(sorted({each.name for each in map(language_of, code.files) if each}))
        return replace(code_ref(code), bundle=self.add(code.bundle), needs=needs)

    @contextmanager
    def stored(self, database: Database, used: Iterable[str]) -> Iterator[None]:
        """Store what is new, and keep all of `used` from removal while the jobs are made."""
        with (
            bundles.held(database, set(used) - self._new.keys()),
            bundles.stored(database, self._new.values()),
        ):
            yield
