"""Reading stored inputs. Their bytes mean nothing to the store."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, select

from db.database import Database
from db.expressions import ONE, columns
from db.schema import inputs


class Input(NamedTuple):
    """Neighbouring cases. `lines` holds a little-endian 64-bit line number for each."""

    first_case: int
    last_case: int
    lines: bytes
    offsets: bytes
    data: bytes


def query(job: ColumnElement[int], case: ColumnElement[int]) -> Select[*tuple[Any, ...]]:
    """The input that holds this case, if the job has that many."""
    return (
        select(*columns(inputs, Input._fields))
        .where(inputs.c.job == job, inputs.c.first_case <= case)
        .order_by(inputs.c.first_case.desc())
        .limit(ONE)
    )


_HOLDING = query(bindparam("job"), bindparam("case"))
_LINES = _HOLDING.with_only_columns(inputs.c.first_case, inputs.c.lines)


def holding(database: Database, job: int, case: int) -> Input | None:
    """The input that holds this case; None once the job is deleted."""
    with database.reading() as connection:
        row = connection.execute(_HOLDING, {"job": job, "case": case}).first()
    return Input._make(row) if row and row.last_case >= case else None


def lines(connection: Connection, job: int, first: int, last: int) -> list[int]:
    """Where cases `first` to `last`, which share one input, start in the user's file."""
    row = connection.execute(_LINES, {"job": job, "case": first}).first()
    if row is None:
        return []
    start, stop = 8 * (first - row.first_case), 8 * (last + 1 - row.first_case)
    return [int.from_bytes(row.lines[at : at + 8], "little") for at in range(start, stop, 8)]
