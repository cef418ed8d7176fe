"""SQLite's side of the store: one writer at a time, across threads and processes."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler

from db.errors import BadUrlError, DiskFullError, StoreError, UnreachableError, UnstorableError
from db.notifications import Channel, listen_on_pipe, notify_pipes
from db.sqlite_space import DiskSpace

_BUSY_SECONDS = 30
# The first with RETURNING.
_OLDEST_VERSION = (3, 35)
# Far below the 32,766 bound variables that every supported SQLite takes.
_ROWS_PER_INSERT = 500
_PAGES_PER_VACUUM = 512
_SIZE = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
_PASSING = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL}


class _HintingCompiler(SQLiteCompiler):
    """Lets `with_hint` write INDEXED BY."""

    def get_from_hint_text(self, table: object, text: str | None) -> str | None:
        return text


class Sqlite:
    def __init__(self, url: URL) -> None:
        if not url.database or url.database == ":memory:" or url.query:
            raise BadUrlError("SQLite needs a plain file that workers can share: sqlite:///PATH")
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            found = ".".join(map(str, sqlite3.sqlite_version_info))
            raise StoreError(
                f"this Python has SQLite {found}, and casemill needs 3.35 or later, for RETURNING. "
                "Use a newer Python or SQLite, or set CASEMILL_DATABASE_URL to a PostgreSQL"
            )
        path = Path(url.database).expanduser().resolve()
        self.place = str(path)
        self._space = DiskSpace(path)
        self._listeners = Path(f"{path}-listeners")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot create the folder {path.parent}: {error.strerror}") from error
        self.engine = create_engine(
            url.set(database=self.place),
            connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS},
            max_overflow=-1,
        )
        self.engine.dialect.statement_compiler = _HintingCompiler
        event.listen(self.engine, "connect", self._configure)

    @contextmanager
    def writing(self, *, durable: bool) -> Iterator[Connection]:
        with self.engine.connect() as connection, self._write_lock():
            driver = _driver(connection)
            driver.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with connection.begin():
                # A reader that turns into a writer would fail at once instead of waiting.
                driver.execute("BEGIN IMMEDIATE")
                yield connection

    def lock_schema(self, connection: Connection) -> None:
        """Every write is alone already."""

    def prepare_for_tables(self, connection: Connection) -> None:
        """Opening the file has created it."""

    def can_store(self, connection: Connection, text: str) -> bool:
        return True

    def make_durable(self, connection: Connection) -> None:
        """SQLite cannot change its mind inside a transaction; what is lost is solved again."""

    def insert_cases(
        self,
        connection: Connection,
        shared: Mapping[str, int],
        names: Sequence[str],
        values: list[Any],
    ) -> None:
        row = f"({','.join([*map('{:d}'.format, shared.values()), *'?' * len(names)])})"
        head = f"INSERT INTO cases ({','.join([*shared, *names])}) VALUES "
        step = len(names) * _ROWS_PER_INSERT
        whole = len(values) - len(values) % step
        if whole:
            groups = [tuple(values[at : at + step]) for at in range(0, whole, step)]
            connection.exec_driver_sql(head + ",".join([row] * _ROWS_PER_INSERT), groups)
        if rest := tuple(values[whole:]):
            connection.exec_driver_sql(head + ",".join([row] * (len(rest) // len(names))), rest)

    def notify(self, channel: Channel) -> None:
        notify_pipes(self._listeners, channel)

    def listen(self, channel: Channel) -> Iterator[None]:
        return listen_on_pipe(self._listeners, channel)

    def end_stalled_sessions(self) -> None:
        """A file lock cannot be taken from a frozen process."""

    def require_room(self, connection: Connection) -> None:
        size = _driver(connection).execute(_SIZE).fetchone()[0]
        if not self._space.allows_growth(size):
            raise self._full()

    def make_room(self) -> None:
        self._space.release_reserve()
        with self.engine.connect() as connection, self._write_lock():
            _fold_log(_driver(connection))

    def release_space(self) -> None:
        """In steps, since pages that are moved pass through the log first."""
        pages = _PAGES_PER_VACUUM
        while pages:
            with self.engine.connect() as connection, self._write_lock():
                driver = _driver(connection)
                free = driver.execute("PRAGMA freelist_count").fetchone()[0]
                try:
                    driver.executescript(f"PRAGMA incremental_vacuum({pages})")
                    pages = min(2 * pages, _PAGES_PER_VACUUM)
                except sqlite3.OperationalError as error:
                    if not isinstance(self.explain(error), DiskFullError):
                        raise
                    pages //= 8
                    _fold_log(driver)
                    continue
                if driver.execute("PRAGMA freelist_count").fetchone()[0] in (0, free):
                    _fold_log(driver)
                    return

    def explain(self, error: BaseException) -> StoreError | None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _PASSING:
            return self._busy()
        if code == sqlite3.SQLITE_FULL:
            return self._full()
        if code == sqlite3.SQLITE_TOOBIG:
            return UnstorableError(f"{self.place} cannot hold so large a value: {error}")
        if code == sqlite3.SQLITE_IOERR:
            return DiskFullError(f"cannot write {self.place}: {error}. Is its disk full?")
        if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            return StoreError(f"{self.place} is damaged, or is not casemill's database: {error}")
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            return StoreError(f"cannot use {self.place}: {error}. Check its permissions")
        return None

    def _configure(self, driver: sqlite3.Connection, _record: object) -> None:
        driver.execute("PRAGMA foreign_keys = ON")
        # Debian turns it on, and then a delete writes as much as it frees.
        driver.execute("PRAGMA secure_delete = OFF")
        driver.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        if driver.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            with self._write_lock():
                # These take effect only on a new file.
                driver.execute("PRAGMA page_size = 16384")
                driver.execute("PRAGMA auto_vacuum = INCREMENTAL")
                driver.execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """Our own lock, on top of SQLite's.

        SQLite naps for up to 100 ms between tries, which idles workers. And since checkpoints run
        inside a commit, this keeps them from running beside a write, which SQLite before 3.51.3
        can get wrong.
        """
        try:
            lock = os.open(f"{self.place}-lock", os.O_RDONLY | os.O_CREAT, 0o666)
        except OSError as error:
            raise StoreError(f"cannot write beside {self.place}: {error.strerror}") from error
        try:
            started = time.monotonic()
            while not _try_lock(lock):
                waited = time.monotonic() - started
                if waited > _BUSY_SECONDS:
                    raise self._busy()
                time.sleep(min(0.0002 + waited / 20, 0.005))
            yield
        finally:
            os.close(lock)

    def _full(self) -> DiskFullError:
        return DiskFullError(
            f"the disk that holds {self.place} is full. Earlier jobs are whole; "
            "free some space, or remove jobs with `casemill prune`"
        )

    def _busy(self) -> UnreachableError:
        return UnreachableError(f"{self.place} is locked by another process; is one suspended?")


def _fold_log(driver: sqlite3.Connection) -> None:
    """Copy the log into the file and empty it, if that is possible without waiting for readers."""
    driver.execute("PRAGMA busy_timeout = 0")
    with suppress(sqlite3.OperationalError):
        driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    driver.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection
