"""The jobs that exist for one caller: a member's own, or all of them for an admin.

This is the only way from a request to a stored job. Another's job is as unknown as a deleted one.
A job from here is `secret` only if its tests are hidden from this caller.
"""

import re
from collections.abc import Collection

from casemill.errors import NotFoundError
from casemill.records import WorkerRecord
from casemill.service import secrecy
from casemill.service.callers import Caller
from db import jobs
from db.database import Database
from db.jobs import Backlog, JobRow
from solvers.errors import printable

_ID_PREFIX = re.compile(r"[0-9a-f]{1,32}")
_ID_LENGTH = 12


class VisibleJobs:
    def __init__(self, database: Database, caller: Caller) -> None:
        self._database = database
        self._caller = caller
        self._owner = caller.sees_only

    def find(self, ref: str) -> JobRow:
        """The job with this id, or with a unique prefix of it."""
        found = self._starting_with(ref.lower())
        if not found:
            raise NotFoundError(f"there is no job '{printable(ref, 60)}'")
        if len(found) > 1:
            some = ", ".join(job.id for job in found)
            raise NotFoundError(f"'{ref}' is the start of several jobs' ids: {some}")
        return found[0]

    def with_ids(self, ids: Collection[str]) -> list[JobRow]:
        return self._seen(jobs.with_ids(self._database, ids, self._owner))

    def newest(
        self,
        state: str | None,
        before: int | None,
        limit: int,
        refs: Collection[str] | None,
        statuses: Collection[str] | None,
    ) -> list[JobRow]:
        ids = None if refs is None else [each for ref in refs for each in self._ids(ref.lower())]
        found = jobs.newest(self._database, state, before, limit, self._owner, ids, statuses)
        return self._seen(found)

    def on_tests(self, job: JobRow, before: int | None, limit: int) -> list[JobRow]:
        return self._seen(jobs.on_tests(self._database, job, before, limit, self._owner))

    def on_problem(self, name: str) -> list[JobRow]:
        return self._seen(jobs.on_problem(self._database, name, self._owner))

    def knows_key(self, idempotency_key: str) -> bool:
        stored = self._caller.own_key(idempotency_key)
        return jobs.with_idempotency_key(self._database, stored) is not None

    def backlog(self) -> Backlog:
        return jobs.backlog(self._database, self._owner)

    def with_visible_work(self, workers: list[WorkerRecord]) -> list[WorkerRecord]:
        """`busy` still counts every slot, so that a member can tell why their job waits."""
        if self._owner is None:
            return workers
        held = {held["job"] for worker in workers for held in worker["work"]}
        own = {job.id for job in self.with_ids(held)}
        return [
            {**worker, "work": [held for held in worker["work"] if held["job"] in own]}
            for worker in workers
        ]

    def _seen(self, found: list[JobRow]) -> list[JobRow]:
        admin = self._caller.admin
        return [job._replace(secret=False) if admin else secrecy.job(job) for job in found]

    def _starting_with(self, prefix: str) -> list[JobRow]:
        if not _ID_PREFIX.fullmatch(prefix):
            return []
        return self._seen(jobs.starting_with(self._database, prefix, self._owner))

    def _ids(self, ref: str) -> list[str]:
        """The id that `ref` stands for, if any. A whole id costs no query."""
        if len(ref) == _ID_LENGTH and _ID_PREFIX.fullmatch(ref):
            return [ref]
        found = self._starting_with(ref)
        return [found[0].id] if len(found) == 1 else []
