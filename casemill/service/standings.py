"""How each owner has done on a published problem, over all its versions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from casemill.records import StandingRecord
from casemill.service import output, publishing
from casemill.service.visibility import VisibleJobs
from casemill_core.file_names import natural
from casemill_core.grading.result import Verdict
from casemill_core.problems.entries import Entry
from casemill_core.problems.package import Procedure
from db.database import Database
from db.errors import JobGoneError
from db.jobs import JobRow
from db.schema import JobState


class Scoreboard(NamedTuple):
    """The standings by test. `verdicts` has a list for each row, with one for each of `tests`.

    That is None where the row's job has not ended, or had no test of that name.
    """

    tests: Sequence[Entry]
    rows: list[StandingRecord]
    verdicts: list[list[str | None]]

    @property
    def passed(self) -> list[int]:
        """For each test, how many of the rows it accepted."""
        columns = range(len(self.tests))
        return [sum(row[at] == Verdict.ACCEPTED for row in self.verdicts) for at in columns]


def standings(
    database: Database, visible: VisibleJobs, name: str, *, best: bool
) -> list[StandingRecord]:
    """In the order of the owners' names. A cancelled job does not count."""
    jobs = visible.on_problem(name) if publishing.is_name(name) else []
    if not (problem := publishing.find(database, name)) and not jobs:
        raise publishing.not_published(name)
    current = problem.edition if problem else jobs[-1].edition
    by_owner = defaultdict(list)
    for job in jobs:
        if job.state != JobState.CANCELLED:
            by_owner[job.owner or ""].append(job)

    def record(job: JobRow) -> StandingRecord:
        outline = None
        with suppress(JobGoneError):  # It is being retried or deleted.
            outline = output.outline(database, job)
        return {
            "owner": job.owner or "",
            "submissions": len(by_owner[job.owner or ""]),
            "job": job.id,
            "verdict": job.verdict,
            "accepted": job.done,
            "total": job.total,
            "score": outline["score"] if outline else None,
            "outdated": job.edition != current,
        }

    def chosen(own: list[JobRow]) -> StandingRecord:
        return record(max(own, key=lambda job: _merit(job, record(job))) if best else own[-1])

    return [chosen(by_owner[owner]) for owner in sorted(by_owner, key=natural)]


def scoreboard(
    database: Database, visible: VisibleJobs, name: str, tests: Sequence[Entry], *, best: bool
) -> Scoreboard:
    rows = standings(database, visible, name, best=best)
    known = {}
    for job in visible.with_ids([row["job"] for row in rows]):
        with suppress(JobGoneError):
            for test in output.report(database, job)["tests"] if job.verdict else ():
                known[job.id, test["file"]] = test["verdict"]
    verdicts = [[known.get((row["job"], test.file)) for test in tests] for row in rows]
    return Scoreboard(tests, rows, verdicts)


def _merit(job: JobRow, row: StandingRecord) -> tuple[float, ...]:
    """A result under today's tests and rules beats any other. Of equals, the first stands."""
    is_accepted = row["verdict"] == Verdict.ACCEPTED
    score = row["score"] or 0
    scoring = Procedure.from_data(job.spec.get("procedure", {})).scoring
    if scoring and scoring.lower_is_better:
        score = -math.inf if row["score"] is None else -score
    return row["verdict"] is not None, not row["outdated"], score, is_accepted, row["accepted"]
