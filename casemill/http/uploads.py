"""From a request to a stored job.

The reader blocks, so it runs in a thread that pulls the body from the event loop. A small file is
received whole before it gets one, and large files have threads of their own: a slow client can
hold up nothing but other large uploads. A file's size is judged once it is unpacked.
"""

import io
import math
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import BinaryIO, cast

from anyio import CancelScope, CapacityLimiter, current_time, from_thread, to_thread
from starlette.requests import Request

from casemill.error_mapping import public_errors
from casemill.errors import TooLargeError, UnavailableError
from casemill.http.bodies import BodyTooLargeError, UploadedFile
from casemill.options import JobOptions
from casemill.records import JobRecord
from casemill.service.jobs import Service
from casemill.settings import Settings
from solvers.builtin import recognise
from solvers.errors import InputError, printable
from solvers.registry import get_problem
from solvers.source import Source

_PIECE_BYTES = 1 << 20
_SMALL_AT_ONCE = 4
_LARGE_AT_ONCE = 8


class Uploads:
    def __init__(self, settings: Settings, stall_seconds: float) -> None:
        self._settings = settings
        self._stall_seconds = stall_seconds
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
        self,
        service: Service,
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
            return service.submit(chosen, source, options)

        try:
            head = await self._take(file)
            small = file.ended and await to_thread.run_sync(_is_small_unpacked, head)
            return await self._in_turn(service, lambda: store(head), options, small=small)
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
        self, service: Service, store: Callable[[], JobRecord], options: JobOptions, *, small: bool
    ) -> JobRecord:
        # Uploads under way count as queued, or a burst of them would all see room.
        owner = service.caller.name
        ahead = self._under_way.total(), self._under_way[owner]
        self._under_way[owner] += 1
        try:
            await to_thread.run_sync(service.check_room, *ahead, options.idempotency_key)
            async with nullcontext() if small or owner is None else self._share_of(owner):
                return await to_thread.run_sync(
                    store, limiter=self._small if small else self._large
                )
        finally:
            self._under_way[owner] -= 1

    def _share_of(self, owner: str) -> CapacityLimiter:
        """Half of the threads for large files, so that one owner's slow uploads stop nobody."""
        return self._large_of.setdefault(owner, CapacityLimiter(_LARGE_AT_ONCE // 2))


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
