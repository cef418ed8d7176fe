"""The tables. They are SQLAlchemy Core, because importing the ORM would slow every command.

Times are seconds since 1970 on the database's clock. Cases count from 1, and ranges include both
ends. A change here needs a migration and a new REVISION.
"""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    false,
)

REVISION = "0003"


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


class Stage(StrEnum):
    """A job's steps, in their order. `cases` has many tasks, and each of the others one."""

    BUILD = "build"
    SPLIT = "split"
    CASES = "cases"
    WHOLE = "whole"


#: `cases.timing` is an index into this, and NULL for the first.
TIMINGS = ("alone", "paced", "at-most")
AT_MOST = TIMINGS.index("at-most")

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
    # Ordered by bytes, so that a prefix is a range. In Danish, "aa" would sort after "z".
    Column(
        "id", Text().with_variant(Text(collation="C"), "postgresql"), nullable=False, unique=True
    ),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("problem", Text, nullable=False),
    Column("version", Text, nullable=False),
    # All that a worker needs to do any of its stages; see worker.spec.
    Column("spec", JSON, nullable=False),
    # The stages that it goes through, with spaces between, and the one that it has reached.
    Column("stages", Text, nullable=False, server_default=Stage.CASES),
    Column("stage", Text, nullable=False, server_default=Stage.CASES),
    # Set by the last stage of a check or a judging, together with its report.
    Column("verdict", Text),
    # Why a stage failed: `code`, `message`, `line` and `case`.
    Column("error", JSON(none_as_null=True)),
    # What stages found out and the user should know, as a list of sentences.
    Column("remarks", JSON(none_as_null=True)),
    Column("owner", Text),
    # True if its tests are a published problem's, of which members see only the samples.
    Column("secret", Boolean, nullable=False, server_default=false()),
    # Set if it counts in the standings of `problem`: which tests and rules it was judged by.
    Column("edition", Text),
    # Shared by the jobs of one command, which run in order and have one turn between them.
    Column("batch", Text),
    Column("webhook", Text),
    # Time between an end and a retry, which is no part of the job's duration.
    Column("idle_seconds", Double, nullable=False, server_default="0"),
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
    # How many done cases have each verdict but `accepted`. Only an eval's stay exact.
    Column("refusals", JSON(none_as_null=True)),
    # What recent tasks took: each in all, each of their cases, and a shared process to start.
    Column("task_seconds", Double, nullable=False),
    Column("case_seconds", Double),
    Column("start_up_seconds", Double, nullable=False, server_default="0"),
    # True where the user chose the tasks' size, so that publishers do not.
    Column("fixed_tasks", Boolean, nullable=False, server_default=false()),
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
    # When an upload, a deletion, or a private or transient job counts as abandoned by its process.
    Column("due_at", Double),
    CheckConstraint(f"state IN {tuple(map(str, JobState))}", name="jobs_state_known"),
    CheckConstraint("done >= 0 AND failed >= 0 AND done + failed <= total", name="jobs_counts"),
    Index("jobs_by_state", "state", "key"),
    sqlite_autoincrement=True,
)

#: A job of this kind is answered within its request and then removed. No list or count shows it.
TRANSIENT_KIND = "run_code"
TRANSIENT = jobs.c.kind == TRANSIENT_KIND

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

# A job's other files, in parts: an input that is yet to be split, a preamble, the expected
# answers, an output to check, and the report.
attachments = Table(
    "attachments",
    metadata,
    Column("job", ForeignKey("jobs.key"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("job", ForeignKey("jobs.key"), nullable=False),
    # A task of any stage but `cases` has the range 0 to 0, and is deleted when it ends.
    Column("stage", Text, nullable=False, server_default=Stage.CASES),
    Column("first_case", Integer, nullable=False),
    Column("last_case", Integer, nullable=False),
    # True if it carries only those cases of its range that have no result, as after a retry.
    Column("sparse", Boolean, nullable=False, server_default=false()),
    # How many cases of an ended task's range have their result from another task.
    Column("retried", Integer, nullable=False, server_default="0"),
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

# An ended case that is in no block. Its task holds the attempts, the worker and Celery's id. There
# are no foreign keys, because checking them would cost more than the insert.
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
    Column("timing", SmallInteger),
    # NULL or negative where it is unknown.
    Column("cpu_nanoseconds", BigInteger),
    Column("score", Double),
    # What a grader has to say beside its verdict, by name.
    Column("feedback", JSON(none_as_null=True)),
    sqlite_with_rowid=False,
)

# Many neighbouring done cases in one row; see db.case_blocks.
case_blocks = Table(
    "case_blocks",
    metadata,
    Column("job", Integer, primary_key=True),
    Column("last_case", Integer, primary_key=True),
    Column("first_case", Integer, nullable=False),
    Column("task", BigInteger, nullable=False),
    Column("timing", SmallInteger),
    # NULL where the times are only bounds.
    Column("slowest_nanoseconds", BigInteger),
    Column("nanoseconds", LargeBinary, nullable=False),
    Column("cpu_nanoseconds", LargeBinary, nullable=False),
    Column("lines", LargeBinary, nullable=False),
    Column("answers", LargeBinary, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("cases_done", BigInteger, nullable=False),
    Column("problems", JSON, nullable=False),
    # The queues that it serves or, for a command's own workers, the ids of their jobs.
    Column("serves", JSON, nullable=False),
    Column("work", JSON, nullable=False),
    Column("languages", JSON, nullable=False),
    Column("sandbox", Boolean, nullable=False),
    # Why it takes no work at the moment, such as a broker that it cannot reach.
    Column("trouble", Text),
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

# One row. Its random id tells installations apart that share a broker.
installation = Table("installation", metadata, Column("id", Text, primary_key=True))

# Uploaded files, named by the digest of all of them and stored once.
bundles = Table(
    "bundles",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("complete", Boolean, nullable=False),
    # How many processes are about to use it, and when to see if it is unused; see db.bundles.
    Column("holds", Integer, nullable=False),
    Column("due_at", Double),
)

bundle_files = Table(
    "bundle_files",
    metadata,
    Column("bundle", ForeignKey("bundles.digest"), primary_key=True),
    Column("path", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("executable", Boolean, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

job_bundles = Table(
    "job_bundles",
    metadata,
    Column("job", ForeignKey("jobs.key"), primary_key=True),
    Column("bundle", ForeignKey("bundles.digest"), primary_key=True),
    Index("job_bundles_by_bundle", "bundle"),
)

# Published packs, test sets and packages. `details` is what a server may know without unpacking.
problems = Table(
    "problems",
    metadata,
    Column("name", Text, primary_key=True),
    Column("bundle", ForeignKey("bundles.digest"), nullable=False),
    Column("details", JSON, nullable=False),
    Column("published_at", Double, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("admin", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
)

# The ends of jobs that have a webhook. `due_at` is when to try next, and NULL once that is over.
events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("job", ForeignKey("jobs.key"), nullable=False),
    Column("type", Text, nullable=False),
    # The columns of the job that a retry would change.
    Column("ending", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Double),
    Column("delivered_at", Double),
    Column("last_error", Text),
    Index("events_by_job", "job"),
    sqlite_autoincrement=True,
)

# As SQL, because Index(postgresql_where=...) would import that dialect into every SQLite run.
PARTIAL_INDEXES = (
    "CREATE INDEX jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL",
    "CREATE INDEX jobs_untallied ON jobs (key) WHERE tally IS NOT NULL",
    "CREATE INDEX jobs_by_owner ON jobs (owner, key) WHERE owner IS NOT NULL",
    "CREATE INDEX jobs_by_problem ON jobs (problem, key) WHERE edition IS NOT NULL",
    "CREATE INDEX jobs_by_end ON jobs (finished_at) WHERE finished_at IS NOT NULL",
    "CREATE INDEX bundles_due ON bundles (due_at) WHERE due_at IS NOT NULL",
    "CREATE INDEX events_due ON events (due_at) WHERE due_at IS NOT NULL",
    "CREATE INDEX tasks_due ON tasks (due_at) WHERE due_at IS NOT NULL",
    "CREATE INDEX cases_bad ON cases (job, number) WHERE error IS NOT NULL OR verdict IS NOT NULL",
)
