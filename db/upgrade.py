"""Creates or upgrades the schema, in whichever process comes first."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, inspect, select

from db import schema
from db.backend import DatabaseBackend
from db.errors import StoreError

MIGRATIONS = Path(__file__).with_name("migrations")

# Alembic's own table, under a name that no other application in the same database uses.
version_table = Table(
    "casemill_version", MetaData(), Column("version_num", String(32), primary_key=True)
)


def ensure_schema(backend: DatabaseBackend) -> None:
    with backend.engine.begin() as connection:
        if stored_revision(connection) == schema.REVISION:
            return
    with backend.writing(durable=False) as connection:
        backend.lock_schema(connection)
        found = stored_revision(connection)
        if found is None:
            backend.prepare_for_tables(connection)
            _create(connection, backend.place)
        elif found > schema.REVISION:
            raise StoreError(
                f"the database {backend.place} was written by a later release "
                f"(schema {found}; this one knows {schema.REVISION}). Upgrade casemill"
            )
        elif found < schema.REVISION:
            migrate(connection)


def stored_revision(connection: Connection) -> str | None:
    # A catalog query, since PostgreSQL's name cache can miss a table made while we waited.
    if version_table.name not in inspect(connection).get_table_names():
        return None
    revision: str | None = connection.scalar(select(version_table.c.version_num))
    return revision


def migrate(connection: Connection) -> None:
    """Run the missing migrations inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _create(connection: Connection, place: str) -> None:
    """A new database skips Alembic, which is slow to import. A test proves that both agree."""
    if taken := sorted(set(inspect(connection).get_table_names()) & set(schema.metadata.tables)):
        raise StoreError(
            f"the database {place} already has a table named {taken[0]} that is not casemill's. "
            "Give casemill a database of its own"
        )
    schema.metadata.create_all(connection, checkfirst=False)
    for statement in schema.PARTIAL_INDEXES:
        connection.exec_driver_sql(statement)
    version_table.create(connection, checkfirst=True)
    connection.execute(insert(version_table).values(version_num=schema.REVISION))
