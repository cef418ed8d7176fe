import re
import subprocess
import sys

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, update

from db import jobs, schema, upgrade
from db.database import Database
from db.errors import BadUrlError, StoreError, UnreachableError
from tests.support.commands import ROOT
from tests.support.servers import free_port


def plain(value):
    return re.sub(r"\s+", " ", re.sub(r"<sqlalchemy.*?>", "", str(value)))


def layout(connection):
    found = inspect(connection)
    described = {
        table: [
            sorted(map(plain, part))
            for part in (
                found.get_columns(table),
                found.get_indexes(table),
                found.get_foreign_keys(table),
                found.get_unique_constraints(table),
                found.get_check_constraints(table),
                [found.get_pk_constraint(table), found.get_table_options(table)],
            )
        ]
        for table in schema.metadata.tables
    }
    if connection.engine.name == "sqlite":
        rows = connection.exec_driver_sql("SELECT name, type, sql FROM sqlite_master")
        described["what reflection misses"] = {
            name: sql if kind == "index" else "AUTOINCREMENT" in sql
            for name, kind, sql in rows
            if sql
        }
    return described


def test_the_migrations_add_up_to_the_schema(database):
    assert ScriptDirectory(str(upgrade.MIGRATIONS)).get_heads() == [schema.REVISION]
    with database.writing() as connection:
        created = layout(connection)
        schema.metadata.drop_all(connection)
        upgrade.version_table.drop(connection)
        upgrade.migrate(connection)
        assert layout(connection) == created
        assert upgrade.stored_revision(connection) == schema.REVISION


def test_processes_that_start_at_once_create_the_schema_once(database_url):
    script = (
        "import sys; from db import jobs; from db.database import Database\n"
        "database = Database(sys.argv[1]); print(flush=True); sys.stdin.read()\n"
        "print(jobs.backlog(database).jobs)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    racers = [
        subprocess.Popen([sys.executable, "-c", script, database_url], **pipes) for _ in range(5)
    ]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [(racer.stdout.read(), racer.wait()) for racer in racers] == [(b"0\n", 0)] * 5


def test_a_database_from_a_later_release_is_left_alone(database, database_url):
    with database.writing() as connection:
        connection.execute(update(upgrade.version_table).values(version_num="9999"))
    with pytest.raises(StoreError, match="later release"):
        jobs.backlog(Database(database_url))


def test_another_applications_tables_are_left_alone(database):
    with database.backend.engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE jobs (salary INTEGER)")
    with pytest.raises(StoreError, match="a database of its own"):
        jobs.backlog(database)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("some notes\n" * 100)
    with pytest.raises(StoreError, match=r"notes\.txt is damaged, or is not"):
        jobs.backlog(Database(f"sqlite:///{tmp_path}/notes.txt"))


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://u:hunter2@localhost/x", "sqlite://", "postgres://u:a@hunter2@x/y"]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(BadUrlError) as refusal:
        Database(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("shape", ["u:hunter2@127.0.0.1:{}/x", "u@127.0.0.1:{}/x?password=hunter2"])
def test_an_unreachable_server_is_named_without_its_password(shape):
    with pytest.raises(UnreachableError, match=r"127\.0\.0\.1") as refusal:
        jobs.backlog(Database("postgresql://" + shape.format(free_port())))
    assert "hunter2" not in str(refusal.value)
