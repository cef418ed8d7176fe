"""PostgreSQL and SQLite as people have them: pooled, shared, restricted, old or not in UTF-8."""

import secrets
import sqlite3

import psycopg
import pytest

from db import jobs
from db.database import Database
from db.errors import BadUrlError, StoreError
from tests.support.doctor import diagnosis
from tests.support.proxies import pgbouncer
from tests.support.scene import QUICK, Scene
from tests.support.servers import free_port

SETTINGS = (
    "SELECT current_setting('synchronous_commit'), current_setting('enable_seqscan'),"
    " current_setting('idle_in_transaction_session_timeout'), current_setting('search_path')"
)


def ask(url, *statements):
    """As another client of the same server. Gives the last statement's rows."""
    with psycopg.connect(url, autocommit=True) as connection:
        *_, last = map(connection.execute, statements)
        return last.fetchall() if last.description else None


@pytest.fixture
def open_database():
    opened = []

    def open_(url, **options):
        opened.append(Database(url, **options))
        return opened[-1]

    yield open_
    for database in opened:
        database.close()


def test_settings_hold_through_pgbouncer_and_reach_no_other_client(
    postgres_server, postgres_url, open_database
):
    with pgbouncer(postgres_url, postgres_server.port, size=1) as url:
        before = ask(url, SETTINGS)
        database = open_database(f"{url}?schema=mill", for_worker=True)
        # More often than psycopg runs a statement before it prepares it.
        for use in [database.reading, database.writing] * 8:
            with use() as connection:
                found = connection.exec_driver_sql(SETTINGS).one()
            assert found == ("off", "off", "15s", '"mill"')
            assert ask(url, SETTINGS) == before
        assert ask(url, "SELECT name FROM pg_prepared_statements") == []
        assert "through a pooler" in diagnosis("database", url).detail
    assert "pooler" not in diagnosis("database", postgres_url).detail


def test_a_lone_statement_through_pgbouncer_is_one_round_trip(
    postgres_server, postgres_url, open_database, tmp_path
):
    with (
        pgbouncer(postgres_url, postgres_server.port) as url,
        open_database(url, for_worker=True).reading() as connection,
        (tmp_path / "trace").open("w") as trace,
    ):
        wire = connection.connection.driver_connection.pgconn
        wire.trace(trace.fileno())
        values = (-7, "'; SELECT 1 -- \\ %s é", b"\0'\xff")
        assert connection.exec_driver_sql("SELECT %s, %s, %s", values).one() == values
        wire.untrace()
    trace = (tmp_path / "trace").read_text(errors="replace")
    assert trace.count("ReadyForQuery") == 1
    # A message after the end of a transaction would pin a server connection to this client.
    assert "Flush" not in trace


def test_more_slots_than_server_connections_work_through_pgbouncer(
    fleet, postgres_server, postgres_url
):
    with pgbouncer(postgres_url, postgres_server.port, size=2) as url:
        fleet.env["CASEMILL_DATABASE_URL"] = url
        with Scene(fleet) as scene:
            worker = scene.worker(6)
            job = scene.submit([scene.held] * 6 + [QUICK] * 60, cases_per_task=1)
            scene.ends_whole(job)
            scene.ends_whole(scene.submit([QUICK] * 500))
            assert diagnosis("schema", url).state == "ok"
            others = "datname = current_database() AND backend_type = 'client backend'"
            assert ask(url, f"SELECT count(*) <= 2 FROM pg_stat_activity WHERE {others}")[0][0]
            assert "is paused" not in worker.log.read_text()


def test_pgbouncer_in_statement_mode_is_named(postgres_server, postgres_url):
    with pgbouncer(postgres_url, postgres_server.port, "statement") as url:
        found = diagnosis("schema", url)
    assert found.state == "failed"
    assert "statement pooling" in found.detail


@pytest.mark.parametrize("option", ["schema", "currentSchema"])
def test_a_schema_keeps_the_tables_apart_from_another_applications(
    postgres_url, open_database, option
):
    ask(postgres_url, "CREATE TABLE jobs (salary INTEGER)")
    url = f"{postgres_url}?{option}=Case%20Mill%25:x&pgbouncer=true"
    assert jobs.backlog(open_database(url)).jobs == 0
    homes = ask(postgres_url, "SELECT schemaname FROM pg_tables WHERE tablename = 'jobs'")
    assert sorted(homes) == [("Case Mill%:x",), ("public",)]
    assert diagnosis("schema", url).state == "ok"


def test_of_several_hosts_the_one_that_answers_is_used(postgres_url, open_database):
    url = postgres_url.replace("@", f":hunter2@127.0.0.1:{free_port()},")
    assert jobs.backlog(open_database(url)).jobs == 0
    found = diagnosis("database", url)
    assert found.state == "ok"
    assert url.replace("hunter2", "***") in found.detail


@pytest.mark.parametrize(
    ("ending", "named"),
    [
        ("?sslmod=require", "'sslmod' is unknown"),
        ("?sslmode=yes", "sslmode"),
        ("?connect_timeout=soon", "connect_timeout"),
        ("?schema=a,b", "one schema"),
        ("?port=1,2,3", "port"),
    ],
)
def test_a_bad_option_is_refused_by_name(postgres_server, open_database, ending, named):
    url = postgres_server.url().replace("@", ":hunter2@") + ending
    with pytest.raises(BadUrlError, match=named) as refusal:
        jobs.backlog(open_database(url))
    assert "hunter2" not in str(refusal.value)
    assert diagnosis("database", url).exit_code == 2


def test_a_stricter_default_isolation_is_not_used(postgres_server, postgres_url, open_database):
    name = postgres_url.rpartition("/")[2]
    ask(postgres_url, f"ALTER DATABASE {name} SET default_transaction_isolation = serializable")
    with pgbouncer(postgres_url, postgres_server.port) as pooled:
        for url in (postgres_url, pooled):
            with open_database(url).writing() as connection:
                level = connection.exec_driver_sql("SHOW transaction_isolation").scalar()
            assert level == "read committed"


def test_doctor_names_each_missing_privilege(postgres_url):
    user = f"user_{secrets.token_hex(4)}"
    url = postgres_url.replace("casemill@", f"{user}@")
    ask(postgres_url, f"CREATE USER {user}", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    found = diagnosis("schema", url)
    assert "permission denied for schema public" in found.detail
    assert "CREATE privilege" in found.remedy

    assert diagnosis("schema", postgres_url).state == "ok"
    for grant, lacking in [("SELECT ON ALL TABLES", "table"), ("ALL ON ALL TABLES", "sequence")]:
        ask(postgres_url, f"GRANT {grant} IN SCHEMA public TO {user}")
        assert lacking in diagnosis("schema", url).detail
    ask(postgres_url, f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {user}")
    assert diagnosis("schema", url).state == "ok"


def test_doctor_fails_a_database_that_only_reads(postgres_url):
    assert diagnosis("schema", postgres_url).state == "ok"
    name = postgres_url.rpartition("/")[2]
    ask(postgres_url, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    assert "read-only" in diagnosis("schema", postgres_url).detail


def test_a_latin1_database_opens_and_doctor_names_its_encoding(postgres_server, open_database):
    url = postgres_server.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    database = open_database(url)
    assert [database.can_store(text) for text in ("a", "é", "Ж")] == [True, True, False]
    found = diagnosis("database", url)
    assert (found.state, "LATIN1" in found.detail) == ("failed", True)


def test_an_sqlite_without_returning_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"3\.34\.1.*3\.35"):
        Database(f"sqlite:///{tmp_path}/old.db")
    assert diagnosis("database").state == "failed"
