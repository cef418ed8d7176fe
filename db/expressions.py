"""Pieces of SQL that every query module shares."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Double, FromClause, Integer, func, literal_column
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _Now(FunctionElement[float]):
    type = Double()
    inherit_cache = True


@compiles(_Now, "sqlite")
def _sqlite_now(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(_Now, "postgresql")
def _postgres_now(*_: object, **__: object) -> str:
    return "date_part('epoch', statement_timestamp())"


class _ByteLength(FunctionElement[int]):
    type = Integer()
    inherit_cache = True


@compiles(_ByteLength, "sqlite")
def _sqlite_length(element: _ByteLength, compiler: SQLCompiler, **options: Any) -> str:
    return f"length(CAST({compiler.process(element.clauses, **options)} AS BLOB))"


@compiles(_ByteLength, "postgresql")
def _postgres_length(element: _ByteLength, compiler: SQLCompiler, **options: Any) -> str:
    return f"octet_length({compiler.process(element.clauses, **options)})"


#: The database's clock: the only one that all workers agree on.
NOW = _Now()
#: For LIMIT. As a parameter, it would make PostgreSQL plan for a tenth of the rows.
ONE = literal_column("1", Integer)


def is_in(state: ColumnElement[Any], *states: str) -> ColumnElement[bool]:
    """States go in as literals, so that the statement compiles once and is planned for them."""
    return state.in_([literal_column(f"'{name}'") for name in states])


def columns(table: FromClause, names: Iterable[str]) -> list[ColumnElement[Any]]:
    return [table.c[name] for name in names]


def length_of(first: ColumnElement[Any], *more: ColumnElement[Any]) -> ColumnElement[int]:
    """The bytes of these texts together. NULL has none."""
    length = func.coalesce(_ByteLength(first), 0)
    return length + length_of(*more) if more else length
