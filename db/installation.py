"""The id that tells this database's messages from those of another on the same broker."""

import secrets

from sqlalchemy import insert, select

from db.database import Database
from db.schema import installation


def id_of(database: Database) -> str:
    """Made by whoever asks first."""
    with database.reading() as connection:
        if known := connection.scalar(select(installation.c.id)):
            return str(known)
    with database.writing(durable=True) as connection:
        database.backend.lock_schema(connection)
        if known := connection.scalar(select(installation.c.id)):
            return str(known)
        connection.execute(insert(installation).values(id=(made := secrets.token_hex(6))))
    return made
