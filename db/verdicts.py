"""Counting a check's verdicts."""

from sqlalchemy import func, select

from db.cases import FAILED
from db.database import Database
from db.schema import cases, jobs


def count(database: Database, job_id: str) -> dict[str, int]:
    """Accepted cases go unread. One that failed with no verdict counts as `failed`."""
    key = select(jobs.c.key).where(jobs.c.id == job_id).scalar_subquery()
    bad = cases.c.job == key, FAILED | cases.c.verdict.is_not(None)
    query = select(cases.c.verdict, func.count()).where(*bad).group_by(cases.c.verdict)
    with database.reading() as connection:
        return {verdict or "failed": number for verdict, number in connection.execute(query)}
