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

# Named, because a server's default may be stricter and then fails concurrent workers.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"


class PostgresSessions:
    def __init__(self, engine: Engine, settings: Mapping[str, str]) -> None:
        self._for_session = _selecting(
            {**settings, "default_transaction_isolation": "read committed"}, local=False
        )
        self._for_transaction = _selecting(settings, local=True)
        event.listen(engine, "connect", self._set_up)
        event.listen(engine, "do_execute", self._execute_alone)

    def begin(self, connection: Connection) -> None:
        """Start a transaction, in one round trip."""
        if is_pooled(connection.connection.driver_connection):
            connection.exec_driver_sql(
                f"{_BEGIN}; {self._for_transaction}", execution_options={"no_parameters": True}
            )
        else:
            connection.exec_driver_sql("BEGIN")

    def _set_up(self, driver: psycopg.Connection[Any], _record: object) -> None:
        # A pooler greets each client with a made-up process id, since it has no one server process.
        if driver.execute("SELECT pg_backend_pid()").fetchone() == (driver.info.backend_pid,):
            driver.execute(self._for_session)
        else:
            driver.prepare_threshold = None

    def _execute_alone(
        self, cursor: psycopg.Cursor[Any], statement: str, parameters: Any, _context: object
    ) -> bool:
        """Run a statement that is outside any transaction, if it goes through a pooler.

        One query string is one transaction and one round trip. So is a pipeline, but psycopg ends
        that with a Flush message, for which PgBouncer may lend a connection that it never gets
        back. False leaves the statement to SQLAlchemy.
        """
        driver = cursor.connection
        if not is_pooled(driver) or driver.info.transaction_status != TransactionStatus.IDLE:
            return False
        bound = psycopg.ClientCursor(driver).mogrify(statement, parameters)
        cursor.execute(f"{self._for_transaction}; {bound}").nextset()
        return True


def is_pooled(driver: Any) -> bool:
    """Whether a psycopg connection that has been set up goes through a pooler."""
    return driver.prepare_threshold is None


def _selecting(settings: Mapping[str, str], *, local: bool) -> str:
    call = sql.SQL("set_config({}, {}, {})")
    calls = (call.format(name, value, local).as_string() for name, value in settings.items())
    return f"SELECT {', '.join(calls)}"
