"""Judgings that were stored before tests could be secret."""

import json

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, Table, insert, select

from casemill_core.problems.entries import Entry
from db import schema, upgrade
from db.database import Database

# Each job's problem, tests and what its owner chose; then whether it is secret, and counts.
JOBS = [
    ("week", "now", {}, (True, True)),
    ("week", "now", {"rules": {"tolerance": 0.5}}, (True, False)),
    ("week", "now", {"checker": {"name": "mine.py", "digest": "d"}}, (True, False)),
    ("week", "replaced", {}, (True, False)),
    ("withdrawn", "gone", {}, (True, False)),
    ("tests", "own", {}, (False, False)),
    ("mine.zip", "own", {}, (False, False)),
    ("hw/tests", "own", {}, (False, False)),
] * 70  # More than the migration moves in one step.


def test_those_on_a_published_problem_become_secret(database_url):
    database = Database(database_url)
    numbers = ("total", "done", "failed", "task_seconds", "created_at", "queued_at", "served_at")
    common = {"kind": "judge", "name": "a.py", "state": "done", "timings": {}, "marks": []}
    with database.backend.engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(upgrade.MIGRATIONS))
        command.upgrade(config, "0002")
        connection.execute(insert(schema.bundles).values(("now", 0, True, 0)))
        connection.execute(insert(schema.problems).values(("week", "now", {}, 0)))
        then = Table("jobs", MetaData(), autoload_with=connection)
        for number, (problem, tests, chosen, _) in enumerate(JOBS):
            own = {"id": f"{number:03}", "problem": problem, "version": tests}
            own["spec"] = {"spec_version": 1, "kind": "judge", "tests": tests, **chosen}
            connection.execute(insert(then), common | own | dict.fromkeys(numbers, 0))
    jobs = schema.jobs.c
    with database.reading() as connection:
        found = connection.execute(select(jobs.secret, jobs.edition.is_not(None)).order_by(jobs.id))
        assert found.all() == [marks for *_, marks in JOBS]
    database.close()


def test_their_samples_are_told_by_name():
    files = ("data/sample/1.in", "sample1.in", "data/secret/sample1.in", "1.in")
    stored = (json.dumps([file, None, [], []]).encode() for file in files)
    assert [Entry.from_bytes(each).sample for each in stored] == [True, True, False, False]
