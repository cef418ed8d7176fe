"""PostgreSQL's side of the store."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, event, text

from db.errors import StoreError, UnreachableError

_SCHEMA_LOCK = int.from_bytes(b"casemill") >> 1
_WORKER = "casemill worker"
# Without these, a server that vanishes is waited for until the kernel gives up, hours later.
_PATIENCE = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
_END_STALLED = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user"
    " AND application_name = :name AND state = 'active'"
    " AND wait_event IN ('ClientRead', 'ClientWrite')"
    " AND query_start < statement_timestamp() - make_interval(secs => :seconds)"
)


class Postgres:
    def __init__(self, url: URL, lease_seconds: float, *, for_worker: bool) -> None:
        self.place = url.set(query={}).render_as_string(hide_password=True)
        self._lease_seconds = lease_seconds
        self._for_worker = for_worker
        query = {**_PATIENCE, **url.query, "client_encoding": "utf8"}
        query["application_name"] = _WORKER if for_worker else "casemill"
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=query),
            # `writing` begins its own transactions, so that a lone statement is one round trip.
            isolation_level="AUTOCOMMIT",
            # Workers try again anyway, and would pay for the ping with every task.
            pool_pre_ping=not for_worker,
            pool_size=10,
            max_overflow=10,
            pool_use_lifo=True,
        )
        event.listen(self.engine, "connect", self._configure)

    @contextmanager
    def writing(self, *, durable: bool) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            if durable:
                self.make_durable(connection)
            yield connection

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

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

    def end_stalled_sessions(self) -> None:
        """A worker frozen in mid-statement is not idle, so no timeout would free its locks."""
        with self.engine.begin() as connection:
            connection.execute(_END_STALLED, {"name": _WORKER, "seconds": self._lease_seconds})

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
        passing = (
            psycopg.OperationalError,
            psycopg.InterfaceError,
            psycopg.errors.IdleInTransactionSessionTimeout,
            psycopg.errors.ReadOnlySqlTransaction,
        )
        if isinstance(error, passing):
            return UnreachableError(f"cannot reach the database {self.place}: {cause}")
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return StoreError(f"the database {self.place} refuses: {cause}")
        return None

    def _configure(self, driver: psycopg.Connection[Any], _record: object) -> None:
        # A process frozen inside a transaction must not keep its locks past its lease.
        # Other processes cannot try again, so they get more time.
        idle = round(1000 * max(self._lease_seconds, 1 if self._for_worker else 10))
        driver.execute(f"SET idle_in_transaction_session_timeout = {idle}")
        # Every query has an index that gives its order. Statistics know nothing of a new job, so
        # left to itself the planner would read and sort a million rows to return ten.
        driver.execute("SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off")
        if self._for_worker:
            # A result that a crash takes back is solved again, so workers need not wait for disk.
            driver.execute("SET synchronous_commit = off")
