"""Counters over all jobs that ever ran. They only grow, whatever is retried or deleted.

Workers count on their job's row, which they lock anyway. Readers move ended jobs' counts to one
table, so a reading costs no more than the jobs that ran since the one before.

Names: `done`, `failed`, `retries`, and for `solve` and `wait` both `NAME_seconds` and one
`NAME:BUCKET` per bucket of db.histogram.
"""

from sqlalchemy import ColumnElement, Connection, select, text, update

from db import histogram
from db.database import Database
from db.expressions import is_in
from db.schema import ENDED, jobs, totals

_JOBS_PER_STEP = 1000
_ADD = text(
    "INSERT INTO totals (name, value) VALUES (:name, :value)"
    " ON CONFLICT (name) DO UPDATE SET value = totals.value + excluded.value"
)


def of_task(
    timings: histogram.Histogram,
    solve_seconds: float,
    done: int,
    failed: int,
    waited: float,
    attempts: int,
) -> dict[str, float]:
    return {
        "done": done,
        "failed": failed,
        "retries": (done + failed) * (attempts - 1),
        "solve_seconds": solve_seconds,
        "wait_seconds": waited * (done + failed),
        f"wait:{histogram.bucket_of(waited * 1e9)}": done + failed,
        **{f"solve:{bucket}": cases for bucket, cases in timings.items()},
    }


def read(database: Database) -> dict[str, float]:
    while True:
        with database.writing() as connection:
            if take_from(connection, is_in(jobs.c.state, *ENDED)) < _JOBS_PER_STEP:
                break
    # One statement, so that counts which another reader is moving are seen exactly once.
    both = select(jobs.c.tally, text("NULL"), text("NULL")).where(jobs.c.tally.is_not(None))
    moved = select(text("NULL"), totals.c.name, totals.c.value)
    counts: dict[str, float] = {}
    with database.reading() as connection:
        for tally, name, value in connection.execute(both.union_all(moved)):
            histogram.add(counts, tally or {name: value})
    return counts


def take_from(connection: Connection, which: ColumnElement[bool]) -> int:
    """Move some of these jobs' counts to the totals. Returns the number of jobs."""
    rows = connection.execute(
        select(jobs.c.key, jobs.c.tally)
        .where(which, jobs.c.tally.is_not(None))
        .order_by(jobs.c.key)
        .limit(_JOBS_PER_STEP)
        .with_for_update(key_share=True)
    ).all()
    counts: dict[str, float] = {}
    for row in rows:
        histogram.add(counts, row.tally)
    if rows:
        connection.execute(_ADD, [{"name": n, "value": counts[n]} for n in sorted(counts)])
        keys = [row.key for row in rows]
        connection.execute(update(jobs).where(jobs.c.key.in_(keys)).values(tally=None))
    return len(rows)
