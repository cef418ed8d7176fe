"""PostgreSQL's side of the store."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import sql
from sqlalchemy import Connection, create_engine, exc, text
from sqlalchemy.schema import CreateSchema

from db.errors import BadUrlError, PrivilegeError, StoreError, UnreachableError, UnstorableError
from db.notifications import Channel
from db.postgres_sessions import PostgresSessions, is_pooled
from db.postgres_url import PostgresUrl

#: The server encodings that hold any text. SQL_ASCII stores UTF-8 as it comes.
WHOLE_ENCODINGS = ("UTF8", "SQL_ASCII")

_SCHEMA_LOCK = int.from_bytes(b"casemill") >> 1
_WORKER = "casemill worker"
# How libpq and psycopg refuse an option's value, before they connect.
_BAD_OPTION = re.compile(r"invalid \w+ value|bad value for|invalid integer value|could not match")
_COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
_END_STALLED = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user"
    " AND application_name = :name AND state = 'active'"
    " AND wait_event IN ('ClientRead', 'ClientWrite')"
    " AND query_start < statement_timestamp() - make_interval(secs => :seconds)"
)


class Postgres:
    def __init__(self, address: str, lease_seconds: float, *, for_worker: bool) -> None:
        parsed = PostgresUrl.parse(address)
        self.place = parsed.place
        self._schema = parsed.schema
        self._lease_seconds = lease_seconds
        name = _WORKER if for_worker else "casemill"
        try:
            self.engine = create_engine(
                parsed.url.update_query_dict({"client_encoding": "utf8", "application_name": name}),
                # `writing` begins its own transactions, so that a lone statement is one round trip.
                isolation_level="AUTOCOMMIT",
                # Workers try again anyway, and would pay for the ping with every task.
                pool_pre_ping=not for_worker,
                pool_size=10,
                max_overflow=10,
                pool_use_lifo=True,
                use_native_hstore=False,
            )
        except exc.ArgumentError:
            raise BadUrlError("its `host` and `port` options do not fit each other") from None
        self._sessions = PostgresSessions(self.engine, self._settings(for_worker=for_worker))

    @contextmanager
    def writing(self, *, durable: bool) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            self._sessions.begin(connection)
            if durable:
                self.make_durable(connection)
            yield connection

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

    def prepare_for_tables(self, connection: Connection) -> None:
        """Create the schema that the URL names. IF NOT EXISTS would need the privilege anyway."""
        known = text("SELECT 1 FROM pg_namespace WHERE nspname = :name")
        if self._schema is not None and not connection.scalar(known, {"name": self._schema}):
            connection.execute(CreateSchema(self._schema))

    def can_store(self, connection: Connection, text: str) -> bool:
        if encoding_of(connection) in WHOLE_ENCODINGS:
            return True
        # Only the server knows its conversion tables exactly.
        try:
            connection.exec_driver_sql("SELECT %s::text IS NULL", (text,))
        except exc.DataError:
            return False
        return True

    def make_durable(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET LOCAL synchronous_commit = on")

    def insert_cases(
        self,
        connection: Connection,
        shared: Mapping[str, int],
        names: Sequence[str],
        values: list[Any],
    ) -> None:
        width = len(names)
        answers = values[width - 1 :: width]
        if any(map("".join(answers).__contains__, map(chr, _COPY_ESCAPES))):
            values[width - 1 :: width] = [answer.translate(_COPY_ESCAPES) for answer in answers]
        row = "\t".join([*map("{:d}".format, shared.values()), *["%d"] * (width - 1), "%s\n"])
        rows = row * len(answers) % tuple(values)
        driver: Any = connection.connection.driver_connection
        statement = f"COPY cases ({','.join([*shared, *names])}) FROM STDIN"
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.write(rows)

    def notify(self, channel: Channel) -> None:
        with self.engine.begin() as connection:
            connection.exec_driver_sql(f"NOTIFY {channel}")

    def listen(self, channel: Channel) -> Iterator[None]:
        """Not through a pooler, which would lend the listening session to others."""
        with self.engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            if not is_pooled(driver):
                connection.detach()
                try:
                    driver.execute(f"LISTEN {channel}")
                    for _ in driver.notifies():
                        yield
                finally:
                    # Or else the pool would try to reset a lost connection, and log a traceback.
                    connection.invalidate()

    def end_stalled_sessions(self) -> None:
        """A worker frozen in mid-statement is not idle, so no timeout would free its locks."""
        with self.engine.begin() as connection:
            connection.execute(_END_STALLED, {"name": _WORKER, "seconds": self._lease_seconds})

    def require_room(self, connection: Connection) -> None:
        """The server's disk cannot be seen from here."""

    def make_room(self) -> None:
        """None is held back."""

    def release_space(self) -> None:
        """Autovacuum does it."""

    def explain(self, error: BaseException) -> StoreError | None:
        if not isinstance(error, psycopg.Error):
            return None
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, psycopg.errors.DiskFull):
            return StoreError(
                f"the disk of the database {self.place} is full. Earlier jobs are whole; "
                "free some space, or remove jobs with `casemill prune`"
            )
        if isinstance(error, psycopg.errors.UntranslatableCharacter):
            return UnstorableError(
                f"the database {self.place} cannot store this text: {cause}. "
                "Create it with the encoding UTF8"
            )
        if isinstance(error, psycopg.errors.ProgramLimitExceeded):
            return UnstorableError(f"the database {self.place} cannot store this value: {cause}")
        if error.sqlstate is None and _BAD_OPTION.search(cause):
            return BadUrlError(cause.removeprefix("connection is bad: "))
        passing = (
            psycopg.OperationalError,
            psycopg.InterfaceError,
            psycopg.errors.IdleInTransactionSessionTimeout,
            psycopg.errors.ReadOnlySqlTransaction,
        )
        if isinstance(error, passing):
            return UnreachableError(f"cannot reach the database {self.place}: {cause}")
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return PrivilegeError(f"the database {self.place} refuses: {cause}")
        if isinstance(error, psycopg.errors.InvalidSchemaName):
            return PrivilegeError(
                f"the database {self.place} has no schema that this user may create tables in"
            )
        return None

    def _settings(self, *, for_worker: bool) -> dict[str, str]:
        # A process frozen inside a transaction must not keep its locks past its lease.
        # Other processes cannot try again, so they get more time.
        idle_ms = round(1000 * max(self._lease_seconds, 1 if for_worker else 10))
        settings = {"idle_in_transaction_session_timeout": str(idle_ms)}
        # Every query has an index that gives its order. Statistics know nothing of a new job, so
        # left to itself the planner would read and sort a million rows to return ten.
        settings |= dict.fromkeys(("enable_seqscan", "enable_bitmapscan", "jit"), "off")
        if for_worker:
            # A result that a crash takes back is solved again, so workers need not wait for disk.
            settings["synchronous_commit"] = "off"
        if self._schema is not None:
            settings["search_path"] = sql.Identifier(self._schema).as_string()
        return settings


def encoding_of(connection: Connection) -> str:
    driver: Any = connection.connection.driver_connection
    return str(driver.info.parameter_status("server_encoding"))
