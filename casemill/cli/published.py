"""Published problems, for the commands that otherwise need no database."""

from __future__ import annotations

from typing import TYPE_CHECKING

from casemill.cli.text import note
from casemill.errors import CasemillError
from casemill.settings import Settings

if TYPE_CHECKING:
    from casemill.records import ProblemRecord
    from solvers.problem import Problem


def published_records(settings: Settings) -> list[ProblemRecord]:
    if not _has_database(settings):
        return []
    from casemill.service.jobs import Service

    try:
        with Service(settings) as service:
            return service.published()
    except CasemillError as error:
        note(f"published problems are not listed: {error}")
        return []


def fetched_pack(name: str, settings: Settings) -> Problem | None:
    """The pack that is published under this name, with its code in this machine's sandbox."""
    if settings.server_url or not _has_database(settings):
        return None
    from casemill.service.jobs import Service

    with Service(settings) as service:
        return service.sandboxed_pack(name)


def _has_database(settings: Settings) -> bool:
    """None is made only to look into it."""
    return bool(settings.chosen_database_url) or (settings.home / "casemill.db").exists()
