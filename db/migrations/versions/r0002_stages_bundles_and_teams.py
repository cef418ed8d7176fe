"""Specs and stages, blocks of cases, attachments, bundles, published problems, tokens and events.

It rewrites no case and no task, so it takes a moment however many are stored. A job's description
stays as it is in the `spec` column, where worker.spec reads it as version 0.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: Any, *names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, **options) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _job(**options: Any) -> sa.Column[Any]:
    return sa.Column("job", sa.Integer, sa.ForeignKey("jobs.key"), nullable=False, **options)


def _bundle(**options: Any) -> sa.Column[Any]:
    return sa.Column("bundle", sa.Text, sa.ForeignKey("bundles.digest"), nullable=False, **options)


def upgrade() -> None:
    _widen_tables()
    _remake_workers()
    _add_blocks()
    _add_files()
    _add_teams()
    op.create_table("installation", sa.Column("id", sa.Text, primary_key=True))


def _widen_tables() -> None:
    op.execute("ALTER TABLE jobs RENAME COLUMN description TO spec")
    # `task_seconds` was the sum over all ended tasks, and is now what one takes.
    op.execute("UPDATE jobs SET task_seconds = task_seconds / tasks_ended WHERE tasks_ended > 0")
    op.execute("ALTER TABLE jobs DROP COLUMN tasks_ended")
    if op.get_bind().dialect.name == "postgresql":
        op.alter_column("jobs", "id", type_=sa.Text(collation="C"))
    added = {
        "jobs": [
            *_required(sa.Text, "stages", "stage", server_default="cases"),
            *_required(sa.Double, "idle_seconds", "start_up_seconds", server_default="0"),
            *_required(sa.Boolean, "fixed_tasks", server_default=sa.false()),
            *_optional(sa.Double, "case_seconds"),
            *_optional(sa.Text, "verdict", "owner", "webhook"),
            *_optional(sa.JSON, "error", "remarks"),
        ],
        "tasks": [
            *_required(sa.Text, "stage", server_default="cases"),
            *_required(sa.Integer, "retried", server_default="0"),
            *_required(sa.Boolean, "sparse", server_default=sa.false()),
        ],
        "cases": [
            *_optional(sa.SmallInteger, "timing"),
            *_optional(sa.BigInteger, "cpu_nanoseconds"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _remake_workers() -> None:
    """Its rows are heartbeats, which live workers write again within a second."""
    op.drop_table("workers")
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.Text, "name"),
        *_optional(sa.Text, "trouble"),
        *_required(sa.Integer, "slots"),
        *_required(sa.BigInteger, "cases_done"),
        *_required(sa.JSON, "problems", "serves", "work", "languages"),
        *_required(sa.Boolean, "sandbox"),
        *_required(sa.Double, "last_seen_at", "due_at"),
    )


def _add_blocks() -> None:
    op.create_table(
        "case_blocks",
        sa.Column("job", sa.Integer, primary_key=True),
        sa.Column("last_case", sa.Integer, primary_key=True),
        *_required(sa.Integer, "first_case"),
        *_required(sa.BigInteger, "task"),
        *_optional(sa.SmallInteger, "timing"),
        *_optional(sa.BigInteger, "slowest_nanoseconds"),
        *_required(sa.LargeBinary, "nanoseconds", "cpu_nanoseconds", "lines", "answers"),
    )


def _add_files() -> None:
    op.create_table(
        "attachments",
        _job(primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        *_required(sa.LargeBinary, "data"),
    )
    op.create_table(
        "bundles",
        sa.Column("digest", sa.Text, primary_key=True),
        *_required(sa.BigInteger, "size"),
        *_required(sa.Boolean, "complete"),
        *_required(sa.Integer, "holds"),
        sa.Column("due_at", sa.Double),
    )
    op.execute("CREATE INDEX bundles_due ON bundles (due_at) WHERE due_at IS NOT NULL")
    op.create_table(
        "bundle_files",
        _bundle(primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        *_required(sa.Boolean, "executable"),
        *_required(sa.LargeBinary, "data"),
    )
    op.create_table("job_bundles", _job(primary_key=True), _bundle(primary_key=True))
    op.create_index("job_bundles_by_bundle", "job_bundles", ["bundle"])
    op.create_table(
        "problems",
        sa.Column("name", sa.Text, primary_key=True),
        _bundle(),
        *_required(sa.JSON, "details"),
        *_required(sa.Double, "published_at"),
    )


def _add_teams() -> None:
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "hash"),
        *_required(sa.Boolean, "admin"),
        *_required(sa.Double, "created_at"),
        sa.UniqueConstraint("hash"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        _job(),
        *_required(sa.Text, "type"),
        *_required(sa.JSON, "ending"),
        *_required(sa.Integer, "attempts"),
        *_required(sa.Double, "created_at"),
        *_optional(sa.Double, "due_at", "delivered_at"),
        *_optional(sa.Text, "last_error"),
        sqlite_autoincrement=True,
    )
    op.create_index("events_by_job", "events", ["job"])
    op.execute("CREATE INDEX jobs_by_owner ON jobs (owner, key) WHERE owner IS NOT NULL")
    op.execute("CREATE INDEX jobs_by_end ON jobs (finished_at) WHERE finished_at IS NOT NULL")
    op.execute("CREATE INDEX events_due ON events (due_at) WHERE due_at IS NOT NULL")
