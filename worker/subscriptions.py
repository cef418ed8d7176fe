"""The queues that one worker serves.

Those of its problems are known at the start. Jobs with uploaded code may need any set of languages
with any problem, which is too many queues to listen to, so one is added when a job appears on it.
"""

import time
from collections.abc import Iterable

from db import jobs
from db.database import Database
from solvers.problem import Problem
from worker.options import ReadySandbox
from worker.queues import SHARED, code_needs, code_queue, queue_of

_LOOK_SECONDS = 0.25


class Subscriptions:
    def __init__(
        self, database: Database, problems: Iterable[Problem], sandbox: ReadySandbox | None
    ) -> None:
        self._database = database
        self._sandbox = sandbox
        self._looked_at = 0.0
        self.queues = tuple(dict.fromkeys([SHARED, *map(queue_of, problems)]))
        if sandbox is not None:
            # Most jobs need one language, and these need not wait for the next look.
            self.queues += tuple(code_queue(SHARED, [name]) for name in sandbox.languages)

    def grow(self) -> list[str]:
        """Add the queues of unfinished jobs that this worker can serve. Returns the new ones."""
        if self._sandbox is None or time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return []
        self._looked_at = time.monotonic()
        new = [
            queue
            for queue in jobs.active_queues(self._database)
            if queue not in self.queues
            and (needs := code_needs(queue))
            and needs.are_met_by(self.queues, self._sandbox.languages)
        ]
        self.queues += tuple(new)
        return new
