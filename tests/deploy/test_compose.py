"""docker-compose.yml as Compose itself reads it, and its commands run without containers."""

import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path

import psycopg
import pytest

from casemill import Client, UnauthorizedError
from casemill_core.execution.sandboxes.ceilings import Ceilings
from tests.api.serving import TOKEN
from tests.support.commands import CASES, ROOT, eventually
from tests.support.needs import program
from tests.support.servers import free_port


def compose_config(*more, **env):
    files = ("--file", ROOT / "docker-compose.yml", *more, "--env-file", os.devnull)
    command = [program("docker-compose"), *files, "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], **env}
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.fixture
def services():
    run = compose_config(CASEMILL_TOKEN=TOKEN)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)["services"]


def test_compose_asks_for_a_token():
    run = compose_config()
    assert run.returncode != 0
    assert "CASEMILL_TOKEN" in run.stderr


def test_only_the_api_is_published_and_workers_can_be_scaled(services):
    assert set(services) == {"api", "worker", "redis", "postgres"}
    assert [name for name in services if "ports" in services[name]] == ["api"]
    assert all("healthcheck" in service for service in services.values())
    assert [volume["type"] for volume in services["postgres"]["volumes"]] == ["volume"]
    worker = services["worker"]
    assert not {"container_name", "hostname", "volumes"} & set(worker)
    assert "CASEMILL_TOKEN" not in worker["environment"]
    grace = worker["command"][worker["command"].index("--grace") + 1]
    assert int(grace) + 5 < int(worker["stop_grace_period"].removesuffix("s"))


def test_only_the_second_file_allows_code_and_it_loosens_only_the_workers(services):
    assert not any(services[n]["environment"]["CASEMILL_ALLOW_CODE"] for n in ("api", "worker"))
    run = compose_config("--file", ROOT / "docker-compose.code.yml", CASEMILL_TOKEN=TOKEN)
    assert (run.returncode, run.stderr) == (0, "")
    api, worker = map(json.loads(run.stdout)["services"].get, ("api", "worker"))
    assert [each["environment"]["CASEMILL_ALLOW_CODE"] for each in (api, worker)] == ["1", "1"]
    assert api["security_opt"] == services["api"]["security_opt"]
    assert {"no-new-privileges:true", "seccomp=unconfined"} <= set(worker["security_opt"])
    assert (worker["cap_drop"], worker.get("privileged")) == (["ALL"], None)
    stage = (ROOT / "Dockerfile").read_text().partition(f" AS {worker['build']['target']}\n")[2]
    assert "bubblewrap" in stage


@pytest.mark.parametrize("more", [(), ("--file", ROOT / "docker-compose.code.yml")])
def test_workers_get_every_setting_of_the_sandbox_from_the_operator(more):
    names = {f"CASEMILL_SANDBOX_{field.name.upper()}" for field in fields(Ceilings)}
    for source in ROOT.glob("casemill*/**/*.py"):
        names.update(re.findall(r"CASEMILL_SANDBOX_[A-Z_]+", source.read_text()))
    given = {name: name.lower() for name in names} | {"CASEMILL_ALLOW_CODE": "true"}
    services = json.loads(compose_config(*more, CASEMILL_TOKEN=TOKEN, **given).stdout)["services"]
    assert given.items() <= services["worker"]["environment"].items()
    assert services["api"]["environment"]["CASEMILL_ALLOW_CODE"] == "true"


def test_the_image_gets_every_package_and_does_not_run_as_root():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = {
        name
        for line in re.findall(r"^COPY (?!--)(.*)", dockerfile, re.M)
        for name in line.split()[:-1]
    }
    allowed = set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["setuptools"]["packages"]["find"]["include"]
    assert {name.rstrip("*") for name in packages} | {project["project"]["readme"]} <= copied
    assert copied == allowed
    assert all((ROOT / name).exists() for name in copied)
    assert int(re.findall(r"^USER (.*)", dockerfile, re.M)[-1]) > 0


class Stand:
    """Runs the services' commands and health checks, with every address moved to loopback."""

    def __init__(self, services, folder, postgres_port):
        self.services, self.folder, self.stack = services, folder, ExitStack()
        self.ports = {"api": free_port(), "redis": free_port(), "postgres": postgres_port}
        self.moves = {
            "0.0.0.0": "127.0.0.1",
            "8640": str(self.ports["api"]),
            "redis:6379": f"127.0.0.1:{self.ports['redis']}",
            "postgres:5432": f"127.0.0.1:{postgres_port}",
            "$$": "$",
        }

    def moved(self, text):
        return re.sub("|".join(map(re.escape, self.moves)), lambda at: self.moves[at[0]], text)

    def popen(self, name, words):
        given = self.services[name].get("environment", {})
        env = {key: self.moved(value) for key, value in given.items()}
        env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env["CASEMILL_HOME"] = str(self.folder)
        env["PGPORT"] = str(self.ports["postgres"])
        process = subprocess.Popen(words, env=env, cwd=self.folder)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        return process

    def start(self, name, *more):
        return self.popen(name, [*map(self.moved, self.services[name]["command"]), *more])

    def is_healthy(self, name):
        kind, *words = map(self.moved, self.services[name]["healthcheck"]["test"])
        if name == "redis":
            words[1:1] = "-p", str(self.ports["redis"])
        return self.popen(name, ["sh", "-c", *words] if kind == "CMD-SHELL" else words).wait() == 0


def test_the_files_own_commands_make_a_working_service(services, tmp_path, postgres_server):
    program("redis-server")
    made = services["postgres"]["environment"]
    address = services["api"]["environment"]["CASEMILL_DATABASE_URL"]
    assert "//{POSTGRES_USER}:{POSTGRES_PASSWORD}@".format(**made) in address
    with psycopg.connect(postgres_server.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {made['POSTGRES_DB']}")
    stand = Stand(services, tmp_path, postgres_server.port)
    with stand.stack:
        assert not any(map(stand.is_healthy, ("redis", "api", "worker")))
        stand.start("redis", "--bind", "127.0.0.1", "--port", str(stand.ports["redis"]))
        started = [stand.start(name) for name in ("api", "worker", "worker")]
        for name in services:
            eventually(lambda name=name: stand.is_healthy(name), f"{name} to be healthy")
        url, source = f"http://127.0.0.1:{stand.ports['api']}", CASES / "nightmare-ii.random.in"
        with Client(url) as unexpected, pytest.raises(UnauthorizedError):
            unexpected.workers()
        with Client(url, TOKEN) as client:
            eventually(lambda: len(client.workers()) == 2, "both workers")
            output = client.submit("auto", source).wait(100).output()
        assert output == source.with_suffix(".ans").read_text()
        for process in started:
            process.terminate()
        assert [process.wait(60) for process in started] == [0, 0, 0]
        assert not stand.is_healthy("worker")
