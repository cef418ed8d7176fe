"""Applies casemill's settings to PostgreSQL connections, with or without a pooler in between.

A direct connection is set up once. A pooler such as PgBouncer lends each transaction any of its
server connections, which other clients use too. There the settings are made anew in each
transaction and end with it, and no statement is prepared under a name.
"""

from collections.abc import Mapping
from typing import Any

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Engine, event
from sqlalchemy.engine.interfaces import ExecutionContext

# Named, because a server's default may be stricter and then fails concurrent workers.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_ISOLATION = {"default_transaction_isolation": "read committed"}
# The server's default, pglz, would take most of the time of a large upload.
_QUICK_COMPRESSION = {"default_toast_compression": "lz4"}
_ABOUT_SERVER = (
    "SELECT pg_backend_pid(), EXISTS (SELECT FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals))"
)


class PostgresSessions:
    def __init__(self, engine: Engine, settings: Mapping[str, str]) -> None:
        self._settings = settings
        self._for_transaction = ""
        event.listen(engine, "connect", self._set_up)
        event.listen(engine, "do_execute", self._execute)

    def begin(self, connection: Connection) -> None:
        """Start a transaction, in one round trip."""
        if is_pooled(connection.connection.driver_connection):
            connection.exec_driver_sql(
                f"{_BEGIN}; {self._for_transaction}", execution_options={"no_parameters": True}
            )
        else:
            connection.exec_driver_sql("BEGIN")

    def _set_up(self, driver: psycopg.Connection[Any], _record: object) -> None:
        [(process, has_lz4)] = driver.execute(_ABOUT_SERVER).fetchall()
        settings = {**self._settings, **(_QUICK_COMPRESSION if has_lz4 else {})}
        # A pooler greets each client with a made-up process id, since it has no one server process.
        if process == driver.info.backend_pid:
            driver.execute(_selecting(settings | _ISOLATION, local=False))
        else:
            self._for_transaction = _selecting(settings, local=True)
            driver.prepare_threshold = None

    def _execute(
        self,
        cursor: psycopg.Cursor[Any],
        statement: str,
        parameters: Any,
        context: ExecutionContext | None,
    ) -> bool:
        """False leaves the statement to SQLAlchemy."""
        driver = cursor.connection
        if is_pooled(driver) and driver.info.transaction_status == TransactionStatus.IDLE:
            self._execute_alone(cursor, statement, parameters)
        elif context and context.execution_options.get("binary"):
            # For queries of large values, which as text would travel in hexadecimal.
            cursor.execute(statement, parameters, binary=True)
        else:
            return False
        return True

    def _execute_alone(self, cursor: psycopg.Cursor[Any], statement: str, parameters: Any) -> None:
        """Through a pooler, outside any transaction.

        One query string is one transaction and one round trip. So is a pipeline, but psycopg ends
        that with a Flush message, for which PgBouncer may lend a connection that it never gets
        back.
        """
        bound = psycopg.ClientCursor(cursor.connection).mogrify(statement, parameters)
        cursor.execute(f"{self._for_transaction}; {bound}").nextset()


def is_pooled(driver: Any) -> bool:
    """Whether a psycopg connection that has been set up goes through a pooler."""
    return driver.prepare_threshold is None


def _selecting(settings: Mapping[str, str], *, local: bool) -> str:
    call = sql.SQL("set_config({}, {}, {})")
    calls = (call.format(name, value, local).as_string() for name, value in settings.items())
    return f"SELECT {', '.join(calls)}"
