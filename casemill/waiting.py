"""Waiting for jobs to end, for the commands and the client alike."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from casemill.errors import NotFoundError, UnavailableError
from casemill.paging import MOST_IDS
from casemill.records import ENDED_STATES, JobRecord
from casemill.retrying import with_retries

#: Gives the jobs with these ids once all have ended, or after so many seconds.
Poll = Callable[[Sequence[str], float], list[JobRecord]]


def watch(
    poll: Poll,
    ids: Iterable[str],
    period: float,
    timeout: float | None = None,
    patience: float = math.inf,
    on_outage: Callable[[UnavailableError], None] | None = None,
) -> Iterator[list[JobRecord]]:
    """News of the jobs, at least once a `period`, until all have ended or `timeout` has passed.

    A round asks about the first jobs that have not ended, so it costs the same for any number.
    Raises UnavailableError after an outage of `patience` seconds, or one that lasts to the end.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    moving = dict.fromkeys(ids)

    def left(most: float) -> float:
        return max(0, min(most, deadline - time.monotonic()))

    def ask(some: list[str]) -> list[JobRecord]:
        return poll(some, left(period))

    while asked := list(islice(moving, MOST_IDS)):
        found = with_retries(partial(ask, asked), seconds=left(patience), on_outage=on_outage)
        if gone := set(asked).difference(job["id"] for job in found):
            raise NotFoundError(f"there is no job '{min(gone)}'")
        yield found
        for job in filter(has_ended, found):
            del moving[job["id"]]
        if not left(period) and not all(map(has_ended, found)):
            return


def has_ended(job: JobRecord) -> bool:
    return job["state"] in ENDED_STATES
