"""Stored inputs: the cases of a job, in batches. Their bytes mean nothing to the store."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, insert, select

from db.database import Database
from db.expressions import ONE, columns
from db.schema import inputs


class StoredBatch(NamedTuple):
    """Neighbouring cases. `lines` holds a little-endian 64-bit line number for each."""

    first_case: int
    last_case: int
    lines: bytes
    offsets: bytes
    data: bytes


def query(job: ColumnElement[int], case: ColumnElement[int]) -> Select[*tuple[Any, ...]]:
    """The input that holds this case, if the job has that many."""
    return (
        select(*columns(inputs, StoredBatch._fields))
        .where(inputs.c.job == job, inputs.c.first_case <= case)
        .order_by(inputs.c.first_case.desc())
        .limit(ONE)
    )


_HOLDING = query(bindparam("job"), bindparam("case")).execution_options(binary=True)
_ADD = insert(inputs)
_RANGES = (
    select(inputs.c.first_case, inputs.c.last_case)
    .where(inputs.c.job == bindparam("job"), inputs.c.last_case > bindparam("after"))
    .order_by(inputs.c.first_case)
)
_LINES = _HOLDING.with_only_columns(inputs.c.first_case, inputs.c.lines)


def holding(database: Database, job: int, case: int) -> StoredBatch | None:
    """The input that holds this case; None once the job is deleted."""
    with database.reading() as connection:
        row = connection.execute(_HOLDING, {"job": job, "case": case}).first()
    return StoredBatch._make(row) if row and row.last_case >= case else None


def lines(connection: Connection, job: int, first: int, last: int) -> list[int]:
    """Where cases `first` to `last`, which share one input, start in the user's file."""
    row = connection.execute(_LINES, {"job": job, "case": first}).first()
    if row is None:
        return []
    start, stop = 8 * (first - row.first_case), 8 * (last + 1 - row.first_case)
    return [int.from_bytes(row.lines[at : at + 8], "little") for at in range(start, stop, 8)]


def ranges(
    connection: Connection, job: int, after: int = 0, limit: int | None = None
) -> list[tuple[int, int]]:
    """The first and last case of each input that holds a case past `after`."""
    query = _RANGES if limit is None else _RANGES.limit(limit)
    rows = connection.execute(query, {"job": job, "after": after})
    return [(first, last) for first, last in rows]


def add(connection: Connection, job: int, pieces: Sequence[StoredBatch]) -> None:
    if pieces:
        connection.execute(_ADD, [{"job": job, **each._asdict()} for each in pieces])
