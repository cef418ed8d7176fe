"""Published names. Each stands for one bundle, which is its current version."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import delete, select, text, update

from db import bundles
from db.database import Database
from db.expressions import NOW, columns
from db.jobs import JobRow
from db.schema import jobs, problems


class Publication(NamedTuple):
    name: str
    bundle: str
    #: What a server may know about it without unpacking it.
    details: Mapping[str, Any]
    published_at: float

    @property
    def edition(self) -> str:
        """Changes with the tests and the rules, and not with a README as the bundle does."""
        return str(self.details.get("edition", self.bundle))

    @property
    def is_secret(self) -> bool:
        return not self.details.get("open_tests")

    def is_of(self, job: JobRow) -> bool:
        """Whether a job of this name has these tests."""
        return job.version == self.bundle or job.edition == self.edition


_ALL = select(*columns(problems, Publication._fields))
_RESERVE = text(
    "INSERT INTO problems (name, bundle, details, published_at) VALUES (:name, :bundle, '{}', 0)"
    " ON CONFLICT DO NOTHING"
)


def publish(
    database: Database, name: str, bundle: bundles.Storable, details: Mapping[str, Any]
) -> Publication:
    """Replaces what the name stood for. Jobs keep the version that they were submitted with.

    Those on the same tests become as secret or as open as the problem now is.
    """
    new = Publication(name, bundle.digest, details, 0)
    values = {"bundle": bundle.digest, "details": details, "published_at": NOW}
    row = problems.c.name == name
    with bundles.stored(database, [bundle]), database.writing(durable=True) as connection:
        # With a row to lock, two processes that publish one name take turns.
        current = select(problems.c.bundle).where(row).with_for_update()
        while (replaced := connection.scalar(current)) is None:
            connection.execute(_RESERVE, {"name": name, "bundle": bundle.digest})
        statement = update(problems).where(row).values(values).returning(problems.c.published_at)
        published_at = connection.scalars(statement).one()
        # The bundle before the jobs, as the removal of a job locks them.
        bundles.let_go(connection, replaced)
        same = (jobs.c.version == bundle.digest) | (jobs.c.edition == new.edition)
        earlier = update(jobs).where(jobs.c.problem == name, jobs.c.edition.is_not(None), same)
        connection.execute(earlier.values(secret=new.is_secret))
    bundles.remove_unused(database, [replaced])
    return new._replace(published_at=published_at)


def unpublish(database: Database, name: str) -> bool:
    """False if there is no such name."""
    statement = delete(problems).where(problems.c.name == name).returning(problems.c.bundle)
    with database.writing(durable=True) as connection:
        withdrawn = connection.scalar(statement)
        if withdrawn is None:
            return False
        bundles.let_go(connection, withdrawn)
    bundles.remove_unused(database, [withdrawn])
    return True


def find(database: Database, name: str) -> Publication | None:
    with database.reading() as connection:
        row = connection.execute(_ALL.where(problems.c.name == name)).first()
    return Publication._make(row) if row else None


def listed(database: Database) -> list[Publication]:
    with database.reading() as connection:
        rows = connection.execute(_ALL).all()
    return sorted(map(Publication._make, rows), key=lambda each: each.name)
