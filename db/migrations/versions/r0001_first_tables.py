"""Jobs, inputs, tasks, cases, workers and totals."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("key", sa.Integer, primary_key=True),
        *_required(sa.Text, "id", "kind", "name", "problem", "version", "state"),
        *_optional(sa.Text, "queue", "idempotency_key", "fingerprint"),
        *_required(sa.JSON, "description", "timings", "marks"),
        *_optional(sa.JSON, "tally"),
        *_required(sa.Integer, "total", "done", "failed", "tasks_ended"),
        *_optional(sa.Integer, "slowest_case"),
        *_optional(sa.BigInteger, "slowest_nanoseconds"),
        *_required(sa.Double, "task_seconds", "created_at", "queued_at", "served_at"),
        *_optional(sa.Double, "time_limit", "memory_limit", "started_at", "finished_at", "due_at"),
        sa.UniqueConstraint("id"),
        sa.UniqueConstraint("idempotency_key"),
        sa.CheckConstraint(
            "state IN ('uploading', 'queued', 'running', 'done', 'failed', 'cancelled',"
            " 'deleting')",
            name="jobs_state_known",
        ),
        sa.CheckConstraint(
            "done >= 0 AND failed >= 0 AND done + failed <= total", name="jobs_counts"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "inputs",
        sa.Column("job", sa.Integer, sa.ForeignKey("jobs.key"), primary_key=True),
        sa.Column("first_case", sa.Integer, primary_key=True),
        *_required(sa.Integer, "last_case"),
        *_required(sa.LargeBinary, "lines", "offsets", "data"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("job", sa.Integer, sa.ForeignKey("jobs.key"), nullable=False),
        *_required(sa.Integer, "first_case", "last_case", "attempts", "strikes", "expiries"),
        *_required(sa.Text, "state"),
        *_optional(sa.Text, "claim", "worker", "celery_id"),
        *_optional(sa.Double, "due_at", "started_at", "ended_at"),
        *_optional(sa.BigInteger, "slowest_nanoseconds"),
        sa.CheckConstraint(
            "state IN ('waiting', 'published', 'leased', 'ended')", name="tasks_state_known"
        ),
        sa.CheckConstraint("first_case <= last_case", name="tasks_range"),
        sa.CheckConstraint("(state = 'leased') = (claim IS NOT NULL)", name="tasks_claim"),
        sa.CheckConstraint(
            "(state = 'published' OR state = 'leased') = (due_at IS NOT NULL)",
            name="tasks_deadline",
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "cases",
        sa.Column("job", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(sa.BigInteger, "task", "line", "nanoseconds"),
        *_optional(sa.Text, "answer", "error", "verdict", "expected", "stderr"),
        *_optional(sa.Double, "memory_mb"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Integer, "slots"),
        *_required(sa.BigInteger, "cases_done"),
        *_required(sa.JSON, "problems", "serves", "work"),
        *_required(sa.Double, "last_seen_at", "due_at"),
    )
    op.create_table(
        "totals", sa.Column("name", sa.Text, primary_key=True), *_required(sa.Double, "value")
    )
    op.create_index("jobs_by_state", "jobs", ["state", "key"])
    op.create_index("tasks_by_job", "tasks", ["job", "state", "last_case"])
    op.execute("CREATE INDEX jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL")
    op.execute("CREATE INDEX jobs_untallied ON jobs (key) WHERE tally IS NOT NULL")
    op.execute("CREATE INDEX tasks_due ON tasks (due_at) WHERE due_at IS NOT NULL")
    op.execute(
        "CREATE INDEX cases_bad ON cases (job, number)"
        " WHERE error IS NOT NULL OR verdict IS NOT NULL"
    )
