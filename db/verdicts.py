"""Counting a check's verdicts."""

from sqlalchemy import text

from db.database import Database

_COUNT = (
    "SELECT verdict, count(*) FROM cases {hint}"
    " WHERE job = (SELECT key FROM jobs WHERE id = :id)"
    " AND (error IS NOT NULL OR verdict IS NOT NULL) GROUP BY verdict"
)


def count(database: Database, job_id: str) -> dict[str, int]:
    """Accepted cases go unread. One that failed with no verdict counts as `failed`."""
    # With no statistics, SQLite prefers the primary key, and reads the whole job.
    hint = "INDEXED BY cases_bad" if database.backend.engine.name == "sqlite" else ""
    with database.reading() as connection:
        rows = connection.execute(text(_COUNT.format(hint=hint)), {"id": job_id})
        return {verdict or "failed": number for verdict, number in rows}
