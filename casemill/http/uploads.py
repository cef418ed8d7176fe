"""From a request to a stored job.

The reader blocks, so it runs in a thread that pulls the body from the event loop. A small file is
received whole before it gets one, and large files have threads of their own: a slow client can
hold up nothing but other large uploads. A file's size is judged once it is unpacked.
"""

import io
import math
from collections.abc import Callable, Coroutine
from typing import BinaryIO, cast

from anyio import CancelScope, CapacityLimiter, current_time, from_thread, to_thread
from starlette.requests import Request

from casemill.error_mapping import public_errors
from casemill.errors import QueueFullError, TooLargeError, UnavailableError
from casemill.http.bodies import BodyTooLargeError, UploadedFile
from casemill.options import JobOptions
from casemill.records import JobRecord
from casemill.service.jobs import Service
from solvers.builtin import recognise
from solvers.errors import InputError, printable
from solvers.registry import get_problem
from solvers.source import Source

_PIECE_BYTES = 1 << 20
_SMALL_AT_ONCE = 4
_LARGE_AT_ONCE = 8


class Uploads:
    def __init__(self, service: Service, stall_seconds: float) -> None:
        self._service = service
        self._settings = service.settings
        self._stall_seconds = stall_seconds
        self._small = CapacityLimiter(_SMALL_AT_ONCE)
        self._large = CapacityLimiter(_LARGE_AT_ONCE)
        self._under_way = 0
        self._deadline = math.inf
        self._receiving: set[CancelScope] = set()

    def close_in(self, seconds: float) -> None:
        """Uploads that are not whole by then are cleared away, and told to come again."""
        self._deadline = current_time() + seconds
        for scope in self._receiving:
            scope.deadline = self._deadline

    async def accept(
        self,
        request: Request,
        problem: str,
        filename: str | None,
        options: JobOptions,
        note: Callable[[str], None],
    ) -> JobRecord:
        file = UploadedFile(request, self._settings.max_bytes, self._stall_seconds)

        def name() -> str:
            return filename or file.name or options.name or "<upload>"

        def store(head: bytes) -> JobRecord:
            stream = cast("BinaryIO", _Pulled(file, head, self._take))
            source = Source(stream, name(), max_bytes=self._settings.max_bytes, note=note)
            with public_errors():
                folder = self._settings.packs_folder
                chosen = recognise(source) if problem == "auto" else get_problem(problem, folder)
            return self._service.submit(chosen, source, options)

        try:
            head = await self._take(file)
            small = file.ended and await to_thread.run_sync(_is_small_unpacked, head)
            return await self._in_turn(lambda: store(head), options, small=small)
        except BodyTooLargeError:
            raise TooLargeError(
                f"{printable(name())}: the input is larger than the limit of "
                f"{self._settings.max_bytes:,} bytes\n"
                "  Split the file, or raise the limit (CASEMILL_MAX_BYTES)."
            ) from None

    async def _take(self, file: UploadedFile) -> bytes:
        with CancelScope(deadline=self._deadline) as scope:
            self._receiving.add(scope)
            try:
                return await file.take(_PIECE_BYTES)
            finally:
                self._receiving.discard(scope)
        raise UnavailableError("the server stopped before the upload was whole; send it again")

    async def _in_turn(
        self, store: Callable[[], JobRecord], options: JobOptions, *, small: bool
    ) -> JobRecord:
        # Uploads under way count as queued, or a burst of them would all see room.
        ahead = self._under_way
        self._under_way += 1
        try:
            await to_thread.run_sync(self._check_room, ahead, options.idempotency_key)
            return await to_thread.run_sync(store, limiter=self._small if small else self._large)
        finally:
            self._under_way -= 1

    def _check_room(self, ahead: int, key: str | None) -> None:
        most = self._settings.max_queued_jobs
        if self._service.backlog().jobs + ahead < most:
            return
        if key is None or not self._service.knows_idempotency_key(key):
            raise QueueFullError(
                f"the queue is full: its limit of unfinished jobs is {most:,}. "
                "Try again later, add workers, or raise CASEMILL_MAX_QUEUED_JOBS"
            )


def _is_small_unpacked(whole: bytes) -> bool:
    """Unpacks no more than a small file's worth. A damaged file is small: it is soon refused."""
    try:
        return len(Source(io.BytesIO(whole), raw=True).peek(_PIECE_BYTES + 1)) <= _PIECE_BYTES
    except InputError:
        return True


class _Pulled:
    """A file that a thread reads while it still arrives."""

    def __init__(
        self,
        file: UploadedFile,
        head: bytes,
        take: Callable[[UploadedFile], Coroutine[None, None, bytes]],
    ) -> None:
        self._file = file
        self._take = take
        self._held = io.BytesIO(head)

    def read(self, size: int) -> bytes:
        if (data := self._held.read(size)) or self._file.ended:
            return data
        self._held = io.BytesIO(from_thread.run(self._take, self._file))
        return self._held.read(size)
