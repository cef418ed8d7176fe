"""One poller for all long polls and event streams, so that waiting costs no thread or query."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from anyio import CapacityLimiter, to_thread

from casemill.records import ENDED_STATES, JobRecord
from casemill.service.callers import Caller
from casemill.service.jobs import Service
from worker.logs import Outage

_PERIOD_SECONDS = 0.05


class Watch:
    """One request's view of a job. It is over once the job ends or goes, the caller's token is
    revoked, or the server stops.
    """

    def __init__(self, job: JobRecord, caller: Caller, *, only_end: bool) -> None:
        self.job = job
        self.only_end = only_end
        self.caller = caller
        self.deleted = False
        self.revoked = False
        self._over = asyncio.Event()

    @property
    def ended(self) -> bool:
        return self.job["state"] in ENDED_STATES

    @property
    def is_over(self) -> bool:
        return self._over.is_set()

    async def is_over_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._over.wait()
        return self._over.is_set()

    def see(self, job: JobRecord | None) -> None:
        if self._over.is_set():
            return
        self.job, self.deleted = job or self.job, job is None
        if self.deleted or self.ended:
            self.end()

    def end(self) -> None:
        self._over.set()


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._watches: set[Watch] = set()
        self._polling: asyncio.Task[None] | None = None
        self._own_thread = CapacityLimiter(1)
        self._closed = False

    def __len__(self) -> int:
        return sum(not watch.is_over for watch in self._watches)

    @contextmanager
    def watch(self, job: JobRecord, caller: Caller, *, only_end: bool = False) -> Iterator[Watch]:
        """`job` is what the service gave that caller. With `only_end` it stays so until it ends."""
        watch = Watch(job, caller, only_end=only_end)
        self._watches.add(watch)
        if self._closed or watch.ended:
            watch.end()
        elif self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            yield watch
        finally:
            self._watches.discard(watch)

    def close(self) -> None:
        """Let every waiting request answer now, so that none holds up a shutdown."""
        self._closed = True
        for watch in self._watches:
            watch.end()

    async def _poll(self) -> None:
        outage = Outage("watching jobs")
        # A copy, since a watch that begins during a query may know more than its result.
        while watches := [watch for watch in self._watches if not watch.is_over]:
            started = time.monotonic()
            try:
                found, valid = await to_thread.run_sync(
                    self._fetch, watches, limiter=self._own_thread
                )
            except Exception as error:
                outage.goes_on(error)
                await asyncio.sleep(0.5)
                continue
            outage.is_over()
            for watch in watches:
                if watch.caller.token_hash and watch.caller not in valid:
                    watch.revoked = True
                    watch.end()
                watch.see(found.get((watch.caller, watch.job["id"])))
            await asyncio.sleep(min(max(_PERIOD_SECONDS, 8 * (time.monotonic() - started)), 0.5))

    def _fetch(
        self, watches: list[Watch]
    ) -> tuple[dict[tuple[Caller, str], JobRecord], set[Caller]]:
        """The watched jobs as each caller sees them, and the named callers whose tokens stand."""
        # A record costs far more than a state, and a client may wait for a thousand jobs.
        unchanged = self._service.unfinished({each.job["id"] for each in watches if each.only_end})
        found: dict[tuple[Caller, str], JobRecord] = {}
        wanted = defaultdict(set)
        for watch in watches:
            if watch.only_end and watch.job["id"] in unchanged:
                found[watch.caller, watch.job["id"]] = watch.job
            else:
                wanted[watch.caller].add(watch.job["id"])
        for caller, ids in wanted.items():
            fresh = self._service.acting_for(caller).jobs_with_ids(ids)
            found |= {(caller, job["id"]): job for job in fresh}
        hashes = {watch.caller.token_hash for watch in watches if watch.caller.token_hash}
        valid = self._service.tokens.holders(hashes) if hashes else []
        return found, set(valid)
