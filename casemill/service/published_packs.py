"""A published pack as a server or a command knows it: by its stored details, without its code."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from casemill.errors import BadProblemError
from casemill.settings import Settings
from casemill_core.problems.packs.base import BasePack
from casemill_core.problems.registry import get_problem
from db.database import Database
from db.problems import Publication
from solvers.errors import ProblemError
from solvers.problem import Problem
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


class PublishedPack(BasePack):
    def __init__(self, publication: Publication) -> None:
        from casemill_core.formats.text_format import TextFormat

        details = publication.details
        if details["kind"] != "pack":
            raise BadProblemError(
                f"{publication.name} holds only tests, with no format or solver for a file; "
                "a program can be judged on it"
            )
        self.name, self.title = publication.name, details["title"]
        self.version, self.can_solve = publication.bundle, details["can_solve"]
        self.ref = pack_ref(publication.name, publication.bundle, details)
        self.format, self.share = TextFormat.from_data(details["format"]), details["share"]
        self.has_program, self.rules = details["has_program"], details["rules"]
        self.is_interactive = details.get("has_interactor", False)
