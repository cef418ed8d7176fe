"""From a request to a stored job, or a published problem.

The reader blocks, so it runs in a thread that pulls the body from the event loop. A small file is
received whole before it gets one, and large files have threads of their own: a slow client can
hold up nothing but other large uploads. A file's size is judged once it is unpacked.

A form with more than an input file is received whole first, into temporary files.
"""

import io
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from functools import partial
from typing import BinaryIO, TypeVar, cast

from anyio import CancelScope, CapacityLimiter, current_time, from_thread, to_thread
from starlette.requests import Request

from casemill.errors import TooLargeError, UnavailableError
from casemill.http import job_forms
from casemill.http.bodies import Body, BodyTooLargeError, SentFile, no_room, spool
from casemill.http.job_forms import JobParameters
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill.service.requests import Note
from casemill.service.submission import NoSolverError
from casemill.settings import Settings
from solvers.errors import InputError, printable
from solvers.source import Source

Value = TypeVar("Value")

_PIECE_BYTES = 1 << 20
_SMALL_AT_ONCE = 4
_LARGE_AT_ONCE = 8


class Uploads:
    def __init__(self, settings: Settings, stall_seconds: float) -> None:
        self._settings = settings
        self.stall_seconds = stall_seconds
        self._small = CapacityLimiter(_SMALL_AT_ONCE)
        self._large = CapacityLimiter(_LARGE_AT_ONCE)
        self._large_of: dict[str, CapacityLimiter] = {}
        self._under_way: Counter[str | None] = Counter()
        self._deadline = math.inf
        self._receiving: set[CancelScope] = set()

    def close_in(self, seconds: float) -> None:
        """Uploads that are not whole by then are cleared away, and told to come again."""
        self._deadline = current_time() + seconds
        for scope in self._receiving:
            scope.deadline = self._deadline

    async def accept(
        self, service: Service, request: Request, asked: JobParameters, note: Note
    ) -> JobRecord:
        with closing(Body(request, self._settings.max_bytes, self.stall_seconds)) as body:
            try:
                head = await self._take(body)
                async with self._place_in_queue(service, asked.options.idempotency_key):
                    return await self._store(service, asked, body, head, note)
            except BodyTooLargeError:
                name = asked.filename or body.name or asked.options.name or "<upload>"
                what = (
                    "the form is" if body.has_other_fields else f"{printable(name)}: the input is"
                )
                raise TooLargeError(
                    f"{what} larger than the limit of {self._settings.max_bytes:,} bytes\n"
                    "  Split the file, or raise the limit (CASEMILL_MAX_BYTES)."
                ) from None

    async def publish(
        self, service: Service, request: Request, store: Callable[[dict[str, SentFile]], Value]
    ) -> Value:
        """A zip can only be read once it is whole. A body that is no form is the field `tests`."""
        body = Body(request, self._settings.max_bytes, self.stall_seconds)
        with closing(body), spool() as kept:
            while not body.ended:
                piece = await self._take(body)
                try:
                    kept.write(piece)
                except OSError as error:
                    raise no_room(error) from error
            files = body.form.files() if body.form else {"tests": SentFile(None, kept)}
            return await self._in_thread(service, partial(store, files), small=False)

    async def _store(
        self, service: Service, asked: JobParameters, body: Body, head: bytes, note: Note
    ) -> JobRecord:
        submit, form = partial(job_forms.submit, service, asked, note=note), body.form
        if form is None or (asked.fits_a_lone_file and not body.has_other_fields):
            small = body.ended and await to_thread.run_sync(_is_small_unpacked, head)
            file = SentFile(body.name, cast("BinaryIO", _Pulled(body, head, self._take)))
            # What is yet to come of a form may turn the job into a check.
            with suppress(*() if form is None or body.ended else (_OtherFieldError, NoSolverError)):
                return await self._in_thread(service, partial(submit, {"file": file}), small=small)
        assert form is not None
        small = body.ended and not any(map(_is_packed, form.files().values()))
        while not body.ended:
            await self._take(body)
        return await self._in_thread(service, partial(submit, form.files()), small=small)

    async def _take(self, body: Body) -> bytes:
        with CancelScope(deadline=self._deadline) as scope:
            self._receiving.add(scope)
            try:
                return await body.take(_PIECE_BYTES)
            finally:
                self._receiving.discard(scope)
        raise UnavailableError("the server stopped before the upload was whole; send it again")

    @asynccontextmanager
    async def _place_in_queue(self, service: Service, key: str | None) -> AsyncIterator[None]:
        # Uploads under way count as queued, or a burst of them would all see room.
        owner = service.caller.name
        ahead = self._under_way.total(), self._under_way[owner]
        self._under_way[owner] += 1
        try:
            await to_thread.run_sync(service.check_room, *ahead, key)
            yield
        finally:
            self._under_way[owner] -= 1

    async def _in_thread(
        self, service: Service, store: Callable[[], Value], *, small: bool
    ) -> Value:
        owner = service.caller.name
        async with nullcontext() if small or owner is None else self._share_of(owner):
            return await to_thread.run_sync(store, limiter=self._small if small else self._large)

    def _share_of(self, owner: str) -> CapacityLimiter:
        """Half of the threads for large files, so that one owner's slow uploads stop nobody."""
        return self._large_of.setdefault(owner, CapacityLimiter(_LARGE_AT_ONCE // 2))


def _is_small_unpacked(whole: bytes) -> bool:
    """Unpacks no more than a small file's worth. A damaged file is small: it is soon refused."""
    try:
        return len(Source(io.BytesIO(whole), raw=True).peek(_PIECE_BYTES + 1)) <= _PIECE_BYTES
    except InputError:
        return True


def _is_packed(file: SentFile) -> bool:
    return file.stream.read(2) in (b"\x1f\x8b", b"PK")


class _OtherFieldError(Exception):
    """The form has more than the input file, so what was stored of that is taken back."""


class _Pulled:
    """A file that a thread reads while it still arrives. It ends only when the body has."""

    def __init__(
        self, body: Body, head: bytes, take: Callable[[Body], Coroutine[None, None, bytes]]
    ) -> None:
        self._body = body
        self._take = take
        self._held = io.BytesIO(head)

    def read(self, size: int) -> bytes:
        while not (data := self._held.read(size)) and not self._body.ended:
            self._held = io.BytesIO(from_thread.run(self._take, self._body))
            if self._body.has_other_fields:
                raise _OtherFieldError
        return data
