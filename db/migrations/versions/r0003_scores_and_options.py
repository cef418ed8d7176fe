"""Scores and feedback of cases, secret tests, and specs that keep their options together."""

import hashlib
import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ROWS_PER_STEP = 500
_OPTIONS = ("cases_per_task", "isolate", "verify", "stop_early")
_LIMITS = ("file_time_limit", "solver_time_limit", "output_limit")
_WHOLE_STAGE = [
    "UPDATE jobs SET stage = 'whole' WHERE key = :key",
    "DELETE FROM tasks WHERE job = :key AND state != 'ended'",
]
_RESTART = [
    *(f"DELETE FROM {table} WHERE job = :key" for table in ("tasks", "cases", "case_blocks")),
    "UPDATE jobs SET done = 0, failed = 0, timings = '{}', remarks = NULL, slowest_case = NULL,"
    " slowest_nanoseconds = NULL WHERE key = :key",
    "INSERT INTO tasks (job, stage, first_case, last_case, state, attempts, strikes, expiries)"
    " VALUES (:key, 'whole', 0, 0, 'waiting', 0, 0, 0)",
]

_PART_BYTES = 1 << 20
_REPORT = {
    **dict.fromkeys(
        ("score", "max_score", "groups", "error", "expected_verdict", "broken_promise")
    ),
    **dict.fromkeys(("first_failure", "file", "whole_file", "leftover_range")),
    **dict.fromkeys(("notes", "tests", "bad", "slowest"), ()),
}
_TEST = dict.fromkeys(("score", "judge_message", "team_message", "exchange"))

_attachments = sa.table("attachments", *map(sa.column, ("job", "name", "part", "data")))
_jobs = sa.table(
    "jobs",
    *map(sa.column, ("key", "kind", "problem", "version", "fingerprint")),
    *map(sa.column, ("name", "time_limit", "memory_limit", "webhook")),
    *map(sa.column, ("state", "stage", "stages", "secret", "edition")),
    sa.column("spec", sa.JSON),
)


def upgrade() -> None:
    op.add_column(
        "jobs", sa.Column("secret", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("jobs", sa.Column("edition", sa.Text))
    op.add_column("jobs", sa.Column("batch", sa.Text))
    op.add_column("jobs", sa.Column("refusals", sa.JSON))
    op.drop_column("jobs", "served_at")
    op.add_column("cases", sa.Column("score", sa.Double))
    op.add_column("cases", sa.Column("feedback", sa.JSON))
    op.execute("CREATE INDEX jobs_by_problem ON jobs (problem, key) WHERE edition IS NOT NULL")
    _move_jobs()


def _move_jobs() -> None:
    """A few at a time, since there may be millions."""
    connection, after = op.get_bind(), -1
    listed = sa.text("SELECT name, bundle, details FROM problems").columns(details=sa.JSON)
    published = {row.name: row for row in connection.execute(listed)}
    some = sa.select(_jobs).order_by(_jobs.c.key).limit(_ROWS_PER_STEP)
    change = sa.update(_jobs).where(_jobs.c.key == sa.bindparam("job"))
    while rows := connection.execute(some.where(_jobs.c.key > after)).all():
        moved = [
            {"job": job.key, "spec": _spec(job), "fingerprint": _fingerprint(job)}
            | _secrecy(job, published.get(job.problem))
            for job in rows
        ]
        connection.execute(change, moved)
        for job in rows:
            _run_whole_file(job)
        _move_reports({job.key: job for job in rows})
        after = rows[-1].key


def _move_reports(jobs: dict[int, Any]) -> None:
    """A check and a judging now have the same fields. A judging's outline is its report's start."""
    connection, stored = op.get_bind(), _attachments.c
    found = sa.select(stored.job, stored.name).where(
        stored.job.in_(jobs), stored.name.in_(["report", "outline"]), stored.part == 0
    )
    for key, name in connection.execute(found).all():
        job, its = jobs[key], (stored.job == key, stored.name == name)
        parts = connection.scalars(sa.select(stored.data).where(*its).order_by(stored.part))
        report = {"leftover_cases": None} | json.loads(b"".join(parts))
        if name == "report" or job.kind == "judge":
            program = job.spec["program"]["name"] if "program" in job.spec else job.spec["output"]
            limits = {"time_limit": job.time_limit, "memory_limit": job.memory_limit}
            report = _REPORT | limits | {"program": program} | report
            report["tests"] = [test | _TEST for test in report["tests"]]
        data = json.dumps(report).encode()
        connection.execute(sa.delete(_attachments).where(*its))
        # The last part is never full, which is how a reader knows it.
        for part, at in enumerate(range(0, len(data) + 1, _PART_BYTES)):
            row = {"job": key, "name": name, "part": part}
            connection.execute(sa.insert(_attachments), row | {"data": data[at : at + _PART_BYTES]})


def _run_whole_file(job: Any) -> None:
    """A check and a source file's run now have one stage for all their cases.

    Such a job that is under way starts afresh, since its split rested on a sample.
    """
    spec = job.spec
    is_split = "problem" in spec or spec.get("isolate") or spec.get("cases_per_task")
    is_whole = job.kind == "check" or (job.kind == "solve" and not is_split)
    if job.state == "done" or "spec_version" not in spec or not is_whole:
        return
    stages = "build whole" if "build" in job.stages else "whole"
    steps = ["UPDATE jobs SET stages = :stages WHERE key = :key"]
    if job.stage != "build":
        steps += _WHOLE_STAGE + _RESTART * (job.state in ("queued", "running"))
    for step in steps:
        op.get_bind().execute(sa.text(step), {"key": job.key, "stages": stages})


def _spec(job: Any) -> dict[str, Any]:
    spec = {name: value for name, value in job.spec.items() if name != "cost"}
    if spec.pop("spec_version", None) is None:
        # In 0001 it held a pack's format at most, and the job's columns said the rest.
        format = {"format": spec} if spec.get("kind") == "pack" else {}
        problem = {"name": job.problem, "digest": job.version}
        return {"kind": job.kind, "options": {}, "problem": problem, **format}
    options = spec.pop("rules", {}) | {name: spec.pop(name, None) for name in _OPTIONS + _LIMITS}
    given = {
        key: value for key, value in options.items() if value is not None and value is not False
    }
    return {**spec, "options": given}


def _fingerprint(job: Any) -> Any:
    """One of 0002 covers the spec as it was then written, so that text is kept as its salt.

    A judging's covers only its columns from now on, and is made anew.
    """
    if job.fingerprint is None or "spec_version" not in job.spec:
        return job.fingerprint
    if job.kind == "judge":
        terms = [job.problem, job.version, job.name, job.time_limit, job.memory_limit, None]
        text = ascii(terms + [job.webhook] * bool(job.webhook)).encode()
        return hashlib.sha256(2 * hashlib.sha256().digest() + text).hexdigest()
    spec = {
        # JSON has turned the tuple into a list.
        name: {**value, "needs": ()} if name in ("solver", "program", "checker") else value
        for name, value in job.spec.items()
        if name not in ("problem", "format", "cost", "cases_per_task")
    }
    is_plain = spec == {"spec_version": 1, "kind": "solve", "rules": {}}
    return job.fingerprint if is_plain else f"{job.fingerprint} {spec!a}"


def _secrecy(job: Any, problem: Any) -> dict[str, Any]:
    """A judging did not record where its tests came from, so its problem's name has to tell.

    A name that has since been withdrawn looks like that of a member's own folder. Such a job
    becomes secret too, unless the name is a path, a zip's, or the usual one for an upload.
    """
    is_name = re.fullmatch(r"(?!tests$|.*\.zip$)[A-Za-z0-9][\w.-]{0,63}", job.problem)
    secret, counts = job.kind == "judge" and bool(problem or is_name), False
    if secret and problem and problem.bundle == job.version:
        rules, own = job.spec.get("rules", {}), problem.details.get("rules", {})
        same = all(
            (rules.get(rule) or None) == (own.get(rule) or None)
            for rule in ("tolerance", "ignore_case")
        )
        counts = same and "checker" not in job.spec
    # Its limits were its owner's choice, so it is of no edition that a problem can have.
    return {"secret": secret, "edition": "0002" if counts else None}
