"""Waiting as a command does: with progress, and a word on each outage or hold-up."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from casemill import retrying
from casemill.cli.backend import Backend
from casemill.cli.progress import Bar
from casemill.cli.text import note
from casemill.records import JobRecord
from casemill.waiting import watch

Value = TypeVar("Value")

# Short before the first contact, when a mistyped address is likelier than an outage.
_FIRST_PATIENCE_SECONDS = 20
PATIENCE_SECONDS = 600
_NOTICE_SECONDS = 1.5


def with_retries(ask: Callable[[], Value], seconds: float | None = None) -> Value:
    patience = _FIRST_PATIENCE_SECONDS if seconds is None else seconds
    return retrying.with_retries(ask, seconds=patience, on_outage=partial(_tell, note, patience))


def wait(store: Backend, ids: Sequence[str], timeout: float | None = None) -> list[JobRecord]:
    """The jobs once all have ended, or as they are after `timeout` seconds."""
    latest: dict[str, JobRecord] = {}
    notices: dict[str, float] = {}
    # News takes time from the cases, and only a bar or a notice needs it before the end.
    period = 0.2 if sys.stderr.isatty() else 30 if store.own_workers else 0.5
    with closing(Bar(len(ids))) as bar:
        poll, tell = store.jobs_once_ended, partial(_tell, bar.say, PATIENCE_SECONDS)
        for news in watch(poll, ids, period, timeout, PATIENCE_SECONDS, tell):
            latest.update((job["id"], job) for job in news)
            bar.show(list(latest.values()))
            if store.own_workers is None:
                notices = _tell_notices(news, notices, bar)
    return [latest[job_id] for job_id in ids]


def _tell(say: Callable[[str], None], patience: float, outage: Exception) -> None:
    say(f"{outage}; trying again for {patience:.0f} s")


def _tell_notices(jobs: list[JobRecord], due: dict[str, float], bar: Bar) -> dict[str, float]:
    """Say once why a job is not moving, if that lasts. Returns when each notice is next due."""
    now = time.monotonic()
    current = {n: due.get(n, now + _NOTICE_SECONDS) for job in jobs if (n := job["notice"])}
    for notice, due_at in current.items():
        if now >= due_at:
            bar.say(f"waiting: {notice}")
            current[notice] = math.inf
    return current
