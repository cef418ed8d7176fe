"""Delivers the ends of jobs to their webhooks, signed as Standard Webhooks specifies.

It runs in a thread of its own and takes no slot, so a slow receiver holds up no job.
"""

import asyncio
import json
import random
import ssl
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import NamedTuple

import httpx
from standardwebhooks import Webhook

from db import events
from db.database import Database
from db.errors import StoreError
from db.events import JobEvent
from db.jobs import JobRow
from solvers.errors import printable
from worker import webhook_hosts
from worker.logs import Outage, log

ANSWER_SECONDS = 10.0
MOST_ATTEMPTS = 100

# A try, and the time to store how it went.
_CLAIM_SECONDS = ANSWER_SECONDS + 5
_POLL_SECONDS = 0.25
_ROUND_SECONDS = 3
_MOST_AT_ONCE = 64
# So that a receiver which hangs leaves room for the others.
_MOST_FOR_ONE_ORIGIN = 8
_FIRST_PAUSE_SECONDS = 0.5
_PAUSE_GROWTH = 1.3
_LONGEST_PAUSE_SECONDS = 3600


class _Miss(NamedTuple):
    """A try that failed. `pause` is the least that the receiver asks for; None means never."""

    error: str
    pause: float | None = 0


class WebhookSender:
    """`body_of` gives the JSON to send. Raises ValueError for a secret that cannot sign."""

    def __init__(
        self,
        hosts: Collection[str],
        secret: str,
        body_of: Callable[[JobEvent, JobRow], Mapping[str, object]],
    ) -> None:
        try:
            self._signer = Webhook(secret)
        except Exception:
            # Its errors differ between releases, and may quote the secret.
            raise ValueError("the secret is not base64") from None
        self._hosts = hosts
        self._body_of = body_of

    def run(self, database: Database) -> None:
        """Deliver events for ever."""
        asyncio.run(self._deliver(database, None))

    def deliver_due(self, database: Database) -> None:
        """Deliver the events that are due, but begin none after a few seconds."""
        asyncio.run(self._deliver(database, _ROUND_SECONDS))

    async def _deliver(self, database: Database, seconds: float | None) -> None:
        """Given `seconds`, claim events only for that long, and return once idle."""
        outage = Outage("delivering webhooks")
        under_way: dict[asyncio.Task[None], str] = {}
        # No proxy from the environment, and no redirects: only listed hosts are called.
        async with httpx.AsyncClient(
            trust_env=False,
            follow_redirects=False,
            verify=ssl.create_default_context(),
            timeout=None,
            headers={"Content-Type": "application/json", "User-Agent": "casemill"},
        ) as http:
            started = time.monotonic()
            while True:
                claimed, busy = [], Counter(under_way.values())
                try:
                    if seconds is None or time.monotonic() - started < seconds:
                        claimed = await asyncio.to_thread(_claim, database, busy)
                        outage.is_over()
                except Exception as error:
                    outage.goes_on(error)
                for event, job in claimed:
                    task = asyncio.create_task(self._attempt(http, database, event, job))
                    under_way[task] = webhook_hosts.origin_of(job.webhook or "")
                if under_way:
                    await asyncio.wait(
                        under_way, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
                    )
                    under_way = {task: to for task, to in under_way.items() if not task.done()}
                elif seconds is not None:
                    return
                else:
                    await asyncio.sleep(_POLL_SECONDS)

    async def _attempt(
        self, http: httpx.AsyncClient, database: Database, event: JobEvent, job: JobRow
    ) -> None:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                miss = await self._post(http, event, job)
        except TimeoutError:
            miss = _Miss(f"no answer within {ANSWER_SECONDS:g} s")
        except Exception as error:
            miss = _Miss(f"cannot reach the receiver: {str(error) or type(error).__name__}")
        try:
            await asyncio.to_thread(_record, database, event, job, miss)
        except StoreError as error:
            log.warning("a webhook will be sent again", exc_info=error, extra={"job": job.id})

    async def _post(self, http: httpx.AsyncClient, event: JobEvent, job: JobRow) -> _Miss | None:
        url = job.webhook or ""
        # Again here, since the list may have changed since the job was submitted.
        if refusal := webhook_hosts.refusal(url, self._hosts):
            return _Miss(refusal)
        body, now = json.dumps(self._body_of(event, job)), datetime.now(UTC)
        message_id = f"msg_{job.id}_{event.id}"
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body),
        }
        # Built apart from the client, which would add the cookies of another job's receiver.
        request = httpx.Request("POST", url, content=body, headers={**http.headers, **headers})
        response = await http.send(request, stream=True)
        await response.aclose()
        if response.is_success:
            return None
        error = f"the receiver answered {response.status_code}"
        if response.status_code == HTTPStatus.GONE:
            return _Miss(error, None)
        if response.is_redirect:
            return _Miss(f"{error}, and redirects are not followed")
        asked = response.headers.get("retry-after", "")
        return _Miss(error, float(asked) if asked.isascii() and asked.isdigit() else 0)


def pause_after(attempts: int) -> float:
    """Seconds until the next try. They grow slowly at first, since most failures are brief."""
    return min(_FIRST_PAUSE_SECONDS * _PAUSE_GROWTH ** (attempts - 1), _LONGEST_PAUSE_SECONDS)


def _claim(database: Database, under_way: Counter[str]) -> list[tuple[JobEvent, JobRow]]:
    room = _MOST_AT_ONCE - under_way.total()
    full = [origin for origin, count in under_way.items() if count >= _MOST_FOR_ONE_ORIGIN]
    chosen = []
    for event, url in events.due(database, room, full) if room else ():
        under_way[origin := webhook_hosts.origin_of(url)] += 1
        if under_way[origin] <= _MOST_FOR_ONE_ORIGIN:
            chosen.append(event)
    return events.claim(database, chosen, _CLAIM_SECONDS) if chosen else []


def _record(database: Database, event: JobEvent, job: JobRow, miss: _Miss | None) -> None:
    if miss is None:
        events.mark_delivered(database, event)
        log.info("the webhook was delivered", extra={"job": job.id})
        return
    pause = None
    if miss.pause is not None and event.attempts < MOST_ATTEMPTS:
        # Spread out, so that events which failed together do not return together.
        spread = pause_after(event.attempts) * random.uniform(0.9, 1.1)
        pause = max(spread, min(miss.pause, _LONGEST_PAUSE_SECONDS))
    error = printable(miss.error, 300).encode("ascii", "backslashreplace").decode()
    events.mark_failed(database, event, error, pause)
    outlook = "giving up" if pause is None else f"trying again in {pause:.1f} s"
    log.warning("the webhook failed: %s; %s", error, outlook, extra={"job": job.id})
