"""Opening the database, and its transactions. Every failure leaves as a StoreError."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, exc, make_url

from db.backend import DatabaseBackend
from db.errors import BadUrlError, DiskFullError, StoreError, UnreachableError
from db.notifications import Channel
from db.sqlite import Sqlite
from db.upgrade import ensure_schema

_LISTEN_AGAIN_SECONDS = 2


class Database:
    """Safe to share between threads and across a fork. The first use creates or upgrades it."""

    def __init__(self, url: str, lease_seconds: float = 15.0, *, for_worker: bool = False) -> None:
        self.lease_seconds = lease_seconds
        self.backend = _backend(url, lease_seconds, for_worker)
        self.is_sqlite = isinstance(self.backend, Sqlite)
        self._ready = False
        self._users = 0
        self._gate = threading.Condition()
        _open_databases.add(self)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement is a transaction of its own."""
        with self._in_use(), self.backend.engine.begin() as connection:
            yield connection

    @contextmanager
    def writing(self, *, durable: bool = False, grows: bool = False) -> Iterator[Connection]:
        """A durable commit survives a power cut. Others may be taken back, but only whole.

        One that `grows` the database is refused shortly before its disk is full.
        """
        with self._in_use(), self.backend.writing(durable=durable) as connection:
            if grows:
                self.backend.require_room(connection)
            yield connection

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        if not self._ready:
            try:
                self._open()
            except DiskFullError:
                self.make_room()
                self._open()
        with self._explaining():
            yield

    def _open(self) -> None:
        with self._explaining():
            ensure_schema(self.backend)
        self._ready = True

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Also holds off a fork."""
        with self._gate:
            self._users += 1
        try:
            yield
        except exc.TimeoutError as error:
            raise UnreachableError(f"the database {self.backend.place} is too busy") from error
        except Exception as error:
            cause = error.orig if isinstance(error, exc.DBAPIError) and error.orig else error
            if explained := self.backend.explain(cause):
                raise explained from error
            raise
        finally:
            with self._gate:
                self._users -= 1
                self._gate.notify_all()

    def can_store(self, text: str) -> bool:
        """False for text that the database's encoding lacks characters for."""
        if text.isascii():
            return True
        with self.reading() as connection:
            return self.backend.can_store(connection, text)

    def notify(self, channel: Channel) -> None:
        """After a commit that others wait for. They also poll, so this cannot fail."""
        with suppress(StoreError), self._in_use():
            self.backend.notify(channel)

    def listen(self, channel: Channel, callback: Callable[[], object]) -> None:
        """From now on, a thread calls back at each notification."""

        def receive() -> None:
            while True:
                with suppress(Exception):
                    for _ in self.backend.listen(channel):
                        callback()
                time.sleep(_LISTEN_AGAIN_SECONDS)

        threading.Thread(target=receive, name=channel, daemon=True).start()

    def end_stalled_sessions(self) -> None:
        with self._in_use():
            self.backend.end_stalled_sessions()

    def make_room(self) -> None:
        with self._explaining():
            self.backend.make_room()

    def release_space(self) -> None:
        with self._in_use():
            self.backend.release_space()

    def close(self) -> None:
        self.backend.engine.dispose()

    def _before_fork(self) -> None:
        self._gate.acquire()
        if self.is_sqlite:
            # A child that inherits an open SQLite file believes that it holds the parent's locks.
            self._gate.wait_for(lambda: self._users == 0)
            self.close()

    def _after_fork_in_child(self) -> None:
        self._gate, self._users = threading.Condition(), 0
        self.backend.engine.dispose(close=False)


def _backend(address: str, lease_seconds: float, for_worker: bool) -> DatabaseBackend:
    if address.partition("://")[0].partition("+")[0] in ("postgresql", "postgres"):
        from db.postgres import Postgres

        return Postgres(address, lease_seconds, for_worker=for_worker)
    expected = "sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME"
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise BadUrlError(f"is not a database URL; expected {expected}") from None
    if url.drivername not in ("sqlite", "sqlite+pysqlite"):
        raise BadUrlError(f"{url.drivername} is not supported; expected {expected}")
    return Sqlite(url)


_open_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_forking: list[Database] = []


def _before_fork() -> None:
    for database in list(_open_databases):
        _forking.append(database)
        database._before_fork()


def _after_fork_in_parent() -> None:
    while _forking:
        _forking.pop()._gate.release()


def _after_fork_in_child() -> None:
    while _forking:
        _forking.pop()._after_fork_in_child()


os.register_at_fork(
    before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
)
