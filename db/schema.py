"""The tables. They are SQLAlchemy Core, because importing the ORM would slow every command.

Times are seconds since 1970 on the database's clock. Cases count from 1, and ranges include both
ends. A change here needs a migration and a new REVISION.
"""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "0001"


class JobState(StrEnum):
    UPLOADING = "uploading"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DELETING = "deleting"


class TaskState(StrEnum):
    WAITING = "waiting"
    PUBLISHED = "published"
    LEASED = "leased"
    ENDED = "ended"


ACTIVE = (JobState.QUEUED, JobState.RUNNING)
ENDED = (JobState.DONE, JobState.FAILED, JobState.CANCELLED)
VISIBLE = ACTIVE + ENDED

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_name)s_unique",
    }
)

# SQLite counts up only a column that is spelled INTEGER, which there has 64 bits.
Serial = BigInteger().with_variant(Integer, "sqlite")

jobs = Table(
    "jobs",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("problem", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("description", JSON, nullable=False),
    # None for a private job, which only the command that submitted it can run.
    Column("queue", Text),
    Column("state", Text, nullable=False),
    Column("time_limit", Double),
    Column("memory_limit", Double),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text),
    Column("total", Integer, nullable=False),
    Column("done", Integer, nullable=False),
    Column("failed", Integer, nullable=False),
    Column("tasks_ended", Integer, nullable=False),
    Column("task_seconds", Double, nullable=False),
    Column("slowest_case", Integer),
    Column("slowest_nanoseconds", BigInteger),
    # Solve times of the done cases; see db.histogram.
    Column("timings", JSON, nullable=False),
    # Up to two [time, ended cases] pairs from the recent past, for the current rate.
    Column("marks", JSON, nullable=False),
    # Counts that are not yet in `totals`.
    Column("tally", JSON(none_as_null=True)),
    Column("created_at", Double, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("served_at", Double, nullable=False),
    # When an upload, a deletion or a private job counts as abandoned by its process.
    Column("due_at", Double),
    CheckConstraint(f"state IN {tuple(map(str, JobState))}", name="jobs_state_known"),
    CheckConstraint("done >= 0 AND failed >= 0 AND done + failed <= total", name="jobs_counts"),
    Index("jobs_by_state", "state", "key"),
    sqlite_autoincrement=True,
)

# Apart from tasks, so that a change of state never rewrites an input.
inputs = Table(
    "inputs",
    metadata,
    Column("job", ForeignKey("jobs.key"), primary_key=True),
    Column("first_case", Integer, primary_key=True),
    Column("last_case", Integer, nullable=False),
    Column("lines", LargeBinary, nullable=False),
    Column("offsets", LargeBinary, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("job", ForeignKey("jobs.key"), nullable=False),
    Column("first_case", Integer, nullable=False),
    Column("last_case", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("due_at", Double),
    Column("claim", Text),
    Column("attempts", Integer, nullable=False),
    Column("strikes", Integer, nullable=False),
    Column("expiries", Integer, nullable=False),
    Column("worker", Text),
    Column("celery_id", Text),
    Column("started_at", Double),
    Column("ended_at", Double),
    Column("slowest_nanoseconds", BigInteger),
    CheckConstraint(f"state IN {tuple(map(str, TaskState))}", name="tasks_state_known"),
    CheckConstraint("first_case <= last_case", name="tasks_range"),
    CheckConstraint("(state = 'leased') = (claim IS NOT NULL)", name="tasks_claim"),
    # Whatever has left the database has a deadline, so nothing can be lost for ever.
    CheckConstraint(
        "(state = 'published' OR state = 'leased') = (due_at IS NOT NULL)", name="tasks_deadline"
    ),
    Index("tasks_by_job", "job", "state", "last_case"),
    sqlite_autoincrement=True,
)

# One row per ended case. Its task holds the attempts, the worker and Celery's id. There are no
# foreign keys, because checking them would cost more than the insert.
cases = Table(
    "cases",
    metadata,
    Column("job", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("task", BigInteger, nullable=False),
    Column("line", BigInteger, nullable=False),
    Column("nanoseconds", BigInteger, nullable=False),
    Column("answer", Text),
    Column("error", Text),
    Column("verdict", Text),
    Column("expected", Text),
    Column("memory_mb", Double),
    Column("stderr", Text),
    sqlite_with_rowid=False,
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("slots", Integer, nullable=False),
    Column("cases_done", BigInteger, nullable=False),
    Column("problems", JSON, nullable=False),
    # The queues that it serves or, for a command's own workers, the ids of their jobs.
    Column("serves", JSON, nullable=False),
    Column("work", JSON, nullable=False),
    Column("last_seen_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
)

# Counters that outlive their jobs.
totals = Table(
    "totals",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

# As SQL, because Index(postgresql_where=...) would import that dialect into every SQLite run.
PARTIAL_INDEXES = (
    "CREATE INDEX jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL",
    "CREATE INDEX jobs_untallied ON jobs (key) WHERE tally IS NOT NULL",
    "CREATE INDEX tasks_due ON tasks (due_at) WHERE due_at IS NOT NULL",
    "CREATE INDEX cases_bad ON cases (job, number) WHERE error IS NOT NULL OR verdict IS NOT NULL",
)
