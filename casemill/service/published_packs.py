"""A published pack as a server or a command knows it: by its stored details, without its code."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from casemill.errors import BadProblemError
from casemill_core.problems.packs.base import BasePack
from db.problems import Publication
from worker.spec import CodeRef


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
