import os
import signal
import threading

import pytest

from tests.support.commands import Cli
from tests.support.needs import missing
from tests.support.scene import Scene
from tests.support.servers import MissingServerError, PostgresServer, RedisServer

# A shell's `make test &` ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def server(kind):
    try:
        return kind()
    except MissingServerError as error:
        missing(str(error))


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("CASEMILL_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CASEMILL_HOME", str(tmp_path / "home"))


@pytest.fixture
def cli(tmp_path):
    """Runs the real command, embedded, in an empty folder."""
    with Cli(tmp_path) as runner:
        yield runner


@pytest.fixture(scope="session")
def postgres_server():
    """Shared. A test that stops it must start it again."""
    with server(PostgresServer) as running:
        yield running


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server.new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path}/test.db"


@pytest.fixture
def redis_server():
    with server(RedisServer) as running:
        yield running


@pytest.fixture
def fake_redis_url():
    from fakeredis import TcpFakeServer

    with TcpFakeServer(("127.0.0.1", 0)) as fake:
        fake.daemon_threads = True
        threading.Thread(target=fake.serve_forever, daemon=True).start()
        yield f"redis://127.0.0.1:{fake.server_address[1]}/0"
        fake.shutdown()


@pytest.fixture
def fleet(tmp_path, postgres_url, redis_server):
    """Runs the real command on real Redis and PostgreSQL, with short leases and no workers yet."""
    settings = {
        "CASEMILL_DATABASE_URL": postgres_url,
        "CASEMILL_BROKER_URL": redis_server.url,
        "CASEMILL_LEASE_SECONDS": "2",
    }
    with Cli(tmp_path, **settings) as runner:
        yield runner


@pytest.fixture
def scene(fleet):
    with Scene(fleet) as distributed:
        yield distributed


@pytest.fixture
def local_scene(cli):
    """On SQLite, with no broker."""
    cli.env["CASEMILL_LEASE_SECONDS"] = "2"
    with Scene(cli) as embedded:
        yield embedded
