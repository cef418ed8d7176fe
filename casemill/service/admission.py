"""Whether a job may be queued: room in the queue, its code, and its webhook's host."""

from casemill.errors import CodeNotAllowedError, QueueFullError, UsageError
from casemill.service.callers import Caller
from casemill.settings import Settings
from db import jobs
from db.database import Database
from worker import webhook_hosts


def check_room(
    database: Database, settings: Settings, caller: Caller, ahead: int, own_ahead: int
) -> None:
    """`ahead` counts the uploads under way, and `own_ahead` the caller's among them.

    A named owner may hold no more places than stay free, so one takes half of the queue at most.
    An owner's first job needs only a free place. The operator's jobs, which commands may store past
    the limit, take no more than half from the others either.
    """
    most, backlog = settings.max_queued_jobs, jobs.backlog(database)
    taken = min(backlog.jobs, backlog.owned + most // 2) if caller.name else backlog.jobs
    free = most - taken - ahead
    if free <= 0:
        raise QueueFullError(
            f"the queue is full: its limit of unfinished jobs is {most:,}. "
            "Try again later, add workers, or raise CASEMILL_MAX_QUEUED_JOBS"
        )
    held = jobs.backlog(database, caller.name).jobs + own_ahead if caller.name else 0
    if held and held + 1 > free - 1:
        raise QueueFullError(
            f"your share of the queue is full: {caller.name} has {held:,} unfinished, and the "
            "other places are kept for others. Try again when some of these jobs have ended"
        )


def check_code(settings: Settings, reason: str) -> None:
    """For a server, whenever a request has code or would set stored code running."""
    if not settings.allow_code:
        raise CodeNotAllowedError(
            f"{reason}, and this server does not allow code. To allow it, start the server and its "
            "workers with --allow-code, or with CASEMILL_ALLOW_CODE=1"
        )


def check_webhook(url: str | None, settings: Settings) -> None:
    if url is not None and (refusal := webhook_hosts.refusal(url, settings.webhook_hosts)):
        raise UsageError(refusal)
