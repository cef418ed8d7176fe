"""Named tokens. Only their hashes are stored, and a revoked token's row is gone."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, delete, exc, insert, select

from db.database import Database
from db.expressions import NOW, columns
from db.schema import tokens


class StoredToken(NamedTuple):
    name: str
    hash: str
    admin: bool
    created_at: float


_COLUMNS = columns(tokens, StoredToken._fields)
_WITH_HASHES = select(*_COLUMNS).where(tokens.c.hash.in_(bindparam("hashes", expanding=True)))


def add(database: Database, name: str, token_hash: str, *, admin: bool) -> StoredToken | None:
    """None if the name is taken."""
    statement = insert(tokens).values(name=name, hash=token_hash, admin=admin, created_at=NOW)
    try:
        with database.writing(durable=True) as connection:
            return StoredToken._make(connection.execute(statement.returning(*_COLUMNS)).one())
    except exc.IntegrityError:
        return None


def with_hashes(database: Database, hashes: Collection[str]) -> list[StoredToken]:
    with database.reading() as connection:
        return list(
            map(StoredToken._make, connection.execute(_WITH_HASHES, {"hashes": list(hashes)}))
        )


def by_name(database: Database) -> list[StoredToken]:
    with database.reading() as connection:
        return sorted(map(StoredToken._make, connection.execute(select(*_COLUMNS))))


def remove(database: Database, name: str) -> bool:
    """False if there is no such token."""
    with database.writing(durable=True) as connection:
        return bool(connection.execute(delete(tokens).where(tokens.c.name == name)).rowcount)
