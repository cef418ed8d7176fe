"""Where `/run_code` requests wait for their jobs. One query serves all, when any job has ended."""

import asyncio
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from anyio import CapacityLimiter, to_thread

from casemill.errors import UnavailableError
from casemill.service.callers import Caller
from casemill.service.code_runs import CodeRuns
from db.transient import Ending
from worker.logs import Outage

#: Trainers wait this long beyond a request's time limits, and try again only after a 504.
QUEUE_SECONDS = 10
_POLL_SECONDS = 0.05
_SUBMISSIONS_AT_ONCE = 2


class RunTimeoutError(UnavailableError):
    code = "run-timeout"
    status = 504


class _Waiting(NamedTuple):
    ending: asyncio.Future[Ending]
    start_by: float
    end_by: float


class RunWaiter:
    def __init__(self, runs: CodeRuns) -> None:
        self._runs = runs
        self._waiting: dict[str, _Waiting] = {}
        self._news = asyncio.Event()
        self._ends_heard = 0
        self._polling: asyncio.Task[None] | None = None
        self._submitting = CapacityLimiter(_SUBMISSIONS_AT_ONCE)
        self._own_thread = CapacityLimiter(1)
        self._closing_at = math.inf

    def close_in(self, seconds: float) -> None:
        """Requests that still wait by then get their 504."""
        self._closing_at = time.monotonic() + seconds

    async def run(
        self, request: Mapping[str, Any], caller: Caller, seconds: float
    ) -> Ending | None:
        """None if no worker has the language. `seconds` is how long the job may take once started.

        Raises RunTimeoutError.
        """
        start_by = time.monotonic() + QUEUE_SECONDS
        heard = self._ends_heard
        submit = partial(self._submit, request, caller, start_by)
        if (job_id := await to_thread.run_sync(submit, limiter=self._submitting)) is None:
            return None
        loop = asyncio.get_running_loop()
        if self._polling is None:
            self._runs.on_any_end(partial(loop.call_soon_threadsafe, self._hear))
            self._polling = asyncio.create_task(self._poll())
        waiting = _Waiting(loop.create_future(), start_by, start_by + seconds)
        self._waiting[job_id] = waiting
        if heard != self._ends_heard:  # Its own end may have been among them.
            self._news.set()
        if (ending := await waiting.ending) == Ending():
            raise RunTimeoutError("no worker had room for this run in time; send it again")
        return ending

    def _hear(self) -> None:
        self._ends_heard += 1
        self._news.set()

    def _submit(self, request: Mapping[str, Any], caller: Caller, start_by: float) -> str | None:
        if time.monotonic() >= start_by:
            raise RunTimeoutError("the server is too busy to queue this run; send it again")
        try:
            return self._runs.submit(request, caller)
        except UnavailableError as error:
            raise RunTimeoutError(f"{error}; send it again") from error

    async def _poll(self) -> None:
        outage = Outage("waiting for runs of code")
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._news.wait()
            self._news.clear()
            if not (waiting := dict(self._waiting)):
                continue
            now = time.monotonic()
            late = {job for job, each in waiting.items() if now >= each.start_by}
            expired = {
                j for j, each in waiting.items() if now >= min(each.end_by, self._closing_at)
            }
            try:
                take = partial(self._runs.take, waiting, late, expired)
                endings = await to_thread.run_sync(take, limiter=self._own_thread)
            except Exception as error:
                outage.goes_on(error)
                endings = dict.fromkeys(late | expired, Ending())
            else:
                outage.is_over()
            for job_id, ending in endings.items():
                if not (future := self._waiting.pop(job_id).ending).cancelled():
                    future.set_result(ending)
