"""One pass through every dependency. CI also runs it on their lowest versions, with .ci/lowest."""

import subprocess
import sys

import httpx
from sqlalchemy import create_engine

from db import schema, upgrade
from tests.api.serving import SAMPLE, SAMPLE_OUTPUT, TOKEN, Server
from tests.support.proxies import pgbouncer

IMPORT_EVERYTHING = """
import importlib, pkgutil, casemill, db, worker
scripts = ("casemill.__main__", "casemill.celery_app", "db.migrations.env")
for package in (casemill, db, worker):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if module.name not in scripts:
            importlib.import_module(module.name)
"""


def test_every_module_imports(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", IMPORT_EVERYTHING], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def test_the_migrations_run(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/migrated.db")
    with engine.begin() as connection:
        upgrade.migrate(connection)
        assert upgrade.stored_revision(connection) == schema.REVISION
    engine.dispose()


def test_a_job_runs_on_one_machine(cli):
    assert cli("run", "auto", SAMPLE).stdout == SAMPLE_OUTPUT


def test_a_job_runs_through_the_server_on_a_fleet(fleet, postgres_server, postgres_url):
    fleet.env["CASEMILL_TOKEN"] = TOKEN
    fleet.env["CASEMILL_BROKER_URL"] += "?protocol=3&socket_timeout=5"
    with pgbouncer(postgres_url, postgres_server.port) as pooled, Server(fleet) as server:
        worker = fleet.start("worker", "--concurrency", 1, env={"CASEMILL_DATABASE_URL": pooled})
        form = {"file": ("sample.in", SAMPLE.read_bytes())}
        accepted = server.http.post("/v1/jobs?problem=auto", files=form).raise_for_status()
        job = server.client.job(accepted.json()["id"]).wait(100)
        assert job.output() == SAMPLE_OUTPUT
        assert "event: end" in server.http.get(f"/v1/jobs/{job.id}/events").text
        assert server.metric("casemill_case_solve_seconds_count") == 3
        assert "/v1/jobs" in server.http.get("/openapi.json").json()["paths"]
        assert server.post(b"1 x\n").status_code == 422
        with httpx.Client(base_url=server.url, trust_env=False) as page:
            page.post("/login", data={"token": TOKEN}, headers={"Origin": server.url})
            for path in ("/", "/workers", f"/jobs/{job.id}", f"/jobs/{job.id}/cases/1"):
                assert page.get(path).status_code == 200, path
        assert {check["state"] for check in fleet.json("doctor")} == {"ok"}
        assert "Traceback" not in worker.log.read_text()
