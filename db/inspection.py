"""Looking at a database before anything creates or upgrades its schema."""

from contextlib import closing

from sqlalchemy import exc

from db.database import Database
from db.schema import REVISION
from db.upgrade import stored_revision


def look(url: str) -> tuple[str, str | None]:
    """What and where the database is, without its password, and its schema's revision."""
    with closing(Database(url)) as database:
        backend = database.backend
        try:
            with backend.engine.begin() as connection:
                revision = stored_revision(connection)
        except exc.DBAPIError as error:
            raise backend.explain(error.orig or error) or error from None
    dialect = backend.engine.dialect
    product = "SQLite" if dialect.name == "sqlite" else "PostgreSQL"
    version = ".".join(map(str, dialect.server_version_info or ()))
    return f"{product} {version} at {backend.place}", revision


def describe(found: str | None) -> str:
    """For a schema that was at `found` and is now up to date."""
    if found == REVISION:
        return f"up to date at revision {REVISION}"
    return f"{'created' if found is None else f'upgraded from {found}'} now, at revision {REVISION}"
