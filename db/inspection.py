"""What `doctor` asks of a database."""

from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import Connection, Table, delete, exc, false, func, insert, select, update

from db import schema
from db.database import Database
from db.errors import PrivilegeError
from db.upgrade import stored_revision


@dataclass(frozen=True, slots=True)
class DatabaseFacts:
    #: The product, its version and its place, without the password.
    description: str
    #: The schema's revision, or None for a database with no tables of ours.
    revision: str | None
    #: The database's encoding, if it cannot hold all text.
    narrow_encoding: str | None = None


def look(url: str) -> DatabaseFacts:
    """Neither creates nor upgrades the schema."""
    with closing(Database(url)) as database:
        backend = database.backend
        try:
            with backend.engine.begin() as connection:
                revision = stored_revision(connection)
                version = ".".join(map(str, connection.dialect.server_version_info or ()))
                if database.is_sqlite:
                    return DatabaseFacts(f"SQLite {version} at {backend.place}", revision)
                return _postgres_facts(connection, f"{version} at {backend.place}", revision)
        except exc.DBAPIError as error:
            raise backend.explain(error.orig or error) or error from None


def check_writes(url: str) -> None:
    """Create or upgrade the schema, and try each kind of write on each table, changing no row."""
    with closing(Database(url)) as database, database.writing() as connection:
        for table in schema.metadata.tables.values():
            *_, column = table.columns
            connection.execute(insert(table).from_select([column], select(column).where(false())))
            connection.execute(update(table).values({column: column}).where(false()))
            connection.execute(delete(table).where(false()))
            if not database.is_sqlite:
                _require_sequence(connection, table)


def describe(found: str | None) -> str:
    """For a schema that was at `found` and is now up to date."""
    if found == schema.REVISION:
        return f"up to date at revision {schema.REVISION}"
    change = "created" if found is None else f"upgraded from {found}"
    return f"{change} now, at revision {schema.REVISION}"


def _postgres_facts(connection: Connection, where: str, revision: str | None) -> DatabaseFacts:
    from db.postgres import WHOLE_ENCODINGS, encoding_of
    from db.postgres_sessions import is_pooled

    way = ", through a pooler" if is_pooled(connection.connection.driver_connection) else ""
    encoding = encoding_of(connection)
    narrow = None if encoding in WHOLE_ENCODINGS else encoding
    return DatabaseFacts(f"PostgreSQL {where}{way}", revision, narrow)


def _require_sequence(connection: Connection, table: Table) -> None:
    """An INSERT of no rows never asks for the next key, which needs a privilege of its own."""
    column = table.autoincrement_column
    if column is None or column.identity is not None:
        return
    sequence = func.pg_get_serial_sequence(table.name, column.name)
    if connection.scalar(select(func.has_sequence_privilege(sequence, "USAGE, UPDATE"))) is False:
        raise PrivilegeError(f"permission denied for the sequence of the table {table.name}")
