"""A published pack as a server or a command knows it: by its stored details, without its code."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

from casemill.errors import BadProblemError
from casemill.settings import Settings
from casemill_core.parts import ComposedProblem, Parts
from casemill_core.problems.registry import get_problem
from db.database import Database
from db.problems import Publication
from solvers.batch import Batch
from solvers.errors import ProblemError
from solvers.limits import NO_LIMITS, Limits
from solvers.problem import Problem
from solvers.source import Source
from worker.catalog import Catalog
from worker.spec import CodeRef


def named_problem(database: Database, settings: Settings, name: str) -> Problem:
    """An installed name wins over a published one. Raises ProblemError."""
    try:
        return get_problem(name, settings.packs_folder)
    except ProblemError:
        if pack := find(database, name):
            return pack
        raise


def find(database: Database, name: str) -> PublishedPack | None:
    from casemill.service import publishing

    publication = publishing.find(database, name)
    return PublishedPack(publication) if publication else None


def in_sandbox(database: Database, settings: Settings, pack: PublishedPack) -> Problem:
    """The pack itself, fetched to this machine, for a command that is allowed to run it."""
    from casemill.service.sandboxes import command_sandbox

    sandbox = command_sandbox(settings, pack.name, pack.ref.languages)
    return Catalog(database, (), (), sandbox).problem(pack.ref)


def pack_ref(name: str, bundle: str, details: Mapping[str, Any]) -> CodeRef:
    return CodeRef(name, bundle, bundle=bundle, needs=tuple(details["languages"]))


class PublishedPack(ComposedProblem):
    """It reads files and says which parts it has. Only a worker's sandbox can run those parts."""

    start_up_seconds = 0.0

    def __init__(self, publication: Publication) -> None:
        from casemill_core.formats.text_format import TextFormat

        self._details = details = publication.details
        if details["kind"] != "pack":
            raise BadProblemError(
                f"{publication.name} holds only tests, with no format or solver for a file; "
                "a program can be judged on it"
            )
        self.name, self.title = publication.name, details["title"]
        self.version, self.can_solve = publication.bundle, details["can_solve"]
        self.ref = pack_ref(publication.name, publication.bundle, details)
        self._format = TextFormat.from_data(details["format"])

    @property
    def parts(self) -> Parts:
        details, refuse = self._details, self._refuse
        return Parts(
            format=self._format,
            solver=self if self.can_solve else None,
            shares=details["share"],
            program=refuse if details["has_program"] else None,
            checker=refuse if details["has_checker"] else None,
            interactor=refuse if details.get("has_interactor") else None,
            rules=details["rules"],
            audit=refuse if details["has_program"] else None,
        )

    def read(self, source: Source) -> Iterator[Batch]:
        return self._format.read(source)

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return self._format.write(cases, count)

    def solve(self, case: bytes) -> NoReturn:
        self._refuse()

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> NoReturn:
        self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        raise BadProblemError(f"{self.name} is published code, which runs only in a sandbox")
