"""Counting a check's verdicts."""

from sqlalchemy import func, select

from db.cases import among_bad
from db.database import Database
from db.schema import cases, jobs


def count(database: Database, job_id: str) -> dict[str, int]:
    """Accepted cases go unread. One that failed with no verdict counts as `failed`."""
    job = select(jobs.c.key).where(jobs.c.id == job_id).scalar_subquery()
    query = among_bad(select(cases.c.verdict, func.count())).where(cases.c.job == job)
    with database.reading() as connection:
        rows = connection.execute(query.group_by(cases.c.verdict))
        return {verdict or "failed": number for verdict, number in rows}
