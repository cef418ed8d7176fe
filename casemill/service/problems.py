"""The problems that are installed here or published, as records."""

from __future__ import annotations

from typing import TYPE_CHECKING

from casemill.records import ProblemRecord
from casemill.settings import Settings
from casemill_core.problems.packs.base import BasePack
from casemill_core.problems.registry import OnError, all_problems
from solvers.problem import Problem

if TYPE_CHECKING:
    from db.problems import Publication

_VERSION_LENGTH = 16


def problem_records(settings: Settings, on_error: OnError | None = None) -> list[ProblemRecord]:
    return [_record(problem) for problem in all_problems(settings.packs_folder, on_error)]


def _record(problem: Problem) -> ProblemRecord:
    kind = "plug-in" if problem.version else "built-in"
    kind = "pack" if isinstance(problem, BasePack) else kind
    return {
        "name": problem.name,
        "title": problem.title,
        "kind": kind,
        "version": problem.version,
        "can_solve": problem.can_solve,
        "families": list(problem.families),
        "published": False,
        "tests": 0,
    }


def published_record(publication: Publication) -> ProblemRecord:
    details = publication.details
    return {
        "name": publication.name,
        "title": details["title"],
        "kind": details["kind"],
        "version": publication.bundle[:_VERSION_LENGTH],
        "can_solve": details["can_solve"],
        "families": [],
        "published": True,
        "tests": details["tests"],
    }


def with_published(
    installed: list[ProblemRecord], published: list[ProblemRecord]
) -> list[ProblemRecord]:
    """An installed name hides a published one."""
    taken = {each["name"] for each in installed}
    return installed + [each for each in published if each["name"] not in taken]
