import sqlite3
import sys
from contextlib import closing

from casemill.errors import ExitCode
from casemill.service import doctor
from casemill.settings import Settings
from tests.api.serving import SAMPLE, TOKEN, Server
from tests.support.commands import eventually


def examine(cli, code=0, **env):
    return {finding["check"]: finding for finding in cli.json("doctor", code=code, env=env)}


def test_a_fresh_installation_is_well_and_an_unfinished_job_is_a_warning(cli):
    lines = [line.split()[:2] for line in cli("doctor").stdout.splitlines()]
    assert lines == [
        ["ok", each] for each in ("kernels", "landlock", "database", "schema", "broker", "workers")
    ]
    cli("submit", "auto", SAMPLE)
    workers = examine(cli)["workers"]
    assert workers["state"] == "warning"
    assert "casemill resume" in workers["remedy"]


def test_a_later_schema_a_damaged_file_and_a_broken_pack_are_named(cli):
    cli("jobs")
    file = cli.folder / "home/casemill.db"
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE casemill_version SET version_num = '9999'")
    (cli.folder / "problem.toml").write_text("name = ")
    found = examine(cli, 5, CASEMILL_PROBLEMS=str(cli.folder))
    assert [found[check]["state"] for check in ("database", "schema")] == ["ok", "failed"]
    assert "later release" in found["schema"]["detail"]
    assert "problem.toml" in found["problems"]["detail"]
    file.write_text("not a database, " * 100)
    assert "damaged" in examine(cli, 5)["database"]["detail"]


def test_kernels_that_do_not_load_are_a_failure(monkeypatch):
    monkeypatch.setitem(sys.modules, "solvers.hole_of_black", None)
    kernels = next(doctor.findings(Settings()))
    assert (kernels.check, kernels.exit_code) == ("kernels", ExitCode.INTERNAL)


def test_each_missing_part_of_a_fleet_is_named(fleet, redis_server):
    found = examine(fleet, 3)
    assert [check for check in found if found[check]["state"] != "ok"] == ["workers"]
    assert "casemill worker" in found["workers"]["remedy"]
    fleet.start("worker", "--concurrency", 1)
    eventually(lambda: fleet.json("workers"), "the worker")
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    assert "noeviction" in examine(fleet)["broker"]["remedy"]
    redis_server.fill()
    assert "maxmemory" in examine(fleet, 3)["broker"]["detail"]


def test_wrong_addresses_are_named_without_their_passwords(cli, redis_server, postgres_server):
    redis_server.client.config_set("requirepass", "another")
    found = examine(
        cli,
        3,
        CASEMILL_DATABASE_URL=postgres_server.url("absent").replace("@", ":hunter2@"),
        CASEMILL_BROKER_URL=redis_server.url.replace("//", "//:hunter2@"),
    )
    assert found["database"]["state"] == found["broker"]["state"] == "failed"
    malformed = examine(cli, 2, CASEMILL_BROKER_URL=redis_server.url.replace("//", "//:hunter2/@"))
    assert "hunter2" not in f"{found} {malformed}"


def test_with_a_server_set_it_is_the_server_that_is_examined(cli):
    with Server(cli, "--concurrency", 1, env={"CASEMILL_TOKEN": TOKEN}) as server:
        eventually(server.client.workers, "its worker")
        assert "CASEMILL_TOKEN" in examine(cli, 3, CASEMILL_URL=server.url)["server"]["remedy"]
        found = examine(cli, CASEMILL_URL=server.url, CASEMILL_TOKEN=TOKEN)
    assert list(found) == ["kernels", "landlock", "server", "workers"]
