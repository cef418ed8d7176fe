"""A job's files other than its cases, stored and read in parts."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from db.database import Database
from db.errors import JobGoneError
from db.schema import attachments

PART_BYTES = 1 << 20

_ADD = insert(attachments)
_PART = (
    select(attachments.c.data)
    .where(*(column == bindparam(column.name) for column in attachments.primary_key))
    .execution_options(binary=True)
)


class Attachment(StrEnum):
    #: The file's own bytes, where a worker is to infer its format.
    INPUT = "input"
    PREAMBLE = "preamble"
    EXPECTED = "expected"
    OUTPUT = "output"
    #: The output of a plain run, where its answers would be too large for their rows.
    PRINTED = "printed"
    REPORT = "report"
    #: The part of the report that a page shows, which is small whatever the report's size.
    OUTLINE = "outline"


class Part(NamedTuple):
    name: Attachment
    part: int
    data: bytes


def parts_of(name: Attachment, chunks: Iterable[bytes]) -> Iterator[Part]:
    """All but the last part are full, so a reader can tell the end from a deletion."""
    held, number = bytearray(), 0
    for chunk in chunks:
        held += chunk
        while len(held) >= PART_BYTES:
            yield Part(name, number, bytes(held[:PART_BYTES]))
            del held[:PART_BYTES]
            number += 1
    yield Part(name, number, bytes(held))


def add(connection: Connection, job: int, parts: Sequence[Part]) -> None:
    if parts:
        connection.execute(_ADD, [{"job": job, **each._asdict()} for each in parts])


def remove(connection: Connection, job: int, name: Attachment) -> None:
    connection.execute(
        delete(attachments).where(attachments.c.job == job, attachments.c.name == name)
    )


def read(database: Database, job: int, name: Attachment, number: int = 0) -> Iterator[bytes]:
    """From this part on, with no connection held between. Raises JobGoneError for a lost one."""
    size = PART_BYTES
    while size == PART_BYTES:
        with database.reading() as connection:
            data = connection.scalar(_PART, {"job": job, "name": name, "part": number})
        if data is None:
            raise JobGoneError
        yield data
        number, size = number + 1, len(data)


def read_range(database: Database, job: int, name: Attachment, start: int, stop: int) -> bytes:
    first, skipped = divmod(start, PART_BYTES)
    parts = islice(read(database, job, name, first), -(-stop // PART_BYTES) - first)
    return b"".join(parts)[skipped : skipped + stop - start]
