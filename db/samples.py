"""The cases of an `eval` job, which are samples. Their problem is named in their feedback."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, select, update

from db.cases import FAILED, among_bad
from db.database import Database
from db.expressions import columns
from db.schema import cases

_PROBLEM = cases.c.feedback["problem"].as_string()
_MODULE = cases.c.feedback["module"].as_string()
_COPIED = (
    *("nanoseconds", "cpu_nanoseconds", "memory_mb", "answer", "verdict", "expected", "stderr"),
    *("score", "feedback", "timing"),
)
_COPY = update(cases).where(cases.c.job == bindparam("of_job"), cases.c.number == bindparam("case"))
_ROWS_PER_STEP = 1000


def matching(problem: str | None, verdict: str | None) -> list[ColumnElement[bool]]:
    """Conditions for `cases.in_order`."""
    conditions = [] if problem is None else [problem == _PROBLEM]
    if verdict is not None:
        conditions.append(cases.c.verdict == (None if verdict == "accepted" else verdict))
    return conditions


def settle_repeats(database: Database, job: int) -> None:
    """Give each sample that is `same_as` another that one's result, unless that has failed."""
    repeats = (
        among_bad(select(cases.c.number, cases.c.feedback))
        .where(cases.c.job == job, cases.c.verdict == "unknown")
        .order_by(cases.c.number)
        .limit(_ROWS_PER_STEP)
    )
    results = select(cases.c.number, *columns(cases, _COPIED)).where(cases.c.job == job, ~FAILED)
    last = 0
    while True:
        with database.reading() as connection:
            rows = connection.execute(repeats.where(cases.c.number > last))
            if not (originals := {number: feedback["same_as"] for number, feedback in rows}):
                return
            rows = connection.execute(results.where(cases.c.number.in_(set(originals.values()))))
            found = {number: dict(zip(_COPIED, rest, strict=True)) for number, *rest in rows}
        last = max(originals)
        if copies := [
            {"of_job": job, "case": number, **found[original]}
            for number, original in originals.items()
            if original in found
        ]:
            with database.writing(grows=True) as connection:
                connection.execute(_COPY, copies)


def counts(database: Database, job: int) -> Iterator[Sequence[Any]]:
    """A problem, a verdict, a missing module, and how many done samples have them. By problem."""
    rows = (
        select(_PROBLEM.label("problem"), cases.c.verdict, _MODULE.label("module"))
        .where(cases.c.job == job, ~FAILED)
        .subquery()
    )
    query = select(*rows.c, func.count()).group_by(*rows.c).order_by(rows.c.problem)
    with database.reading() as connection:
        yield from connection.execute(query)
