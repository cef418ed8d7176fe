import pytest

from tests.api.serving import Server
from tests.conftest import server as started
from tests.remote.installation import FEW_LANGUAGES, Installation
from tests.support import needs
from tests.support.commands import Cli
from tests.support.servers import RedisServer


@pytest.fixture(scope="package")
def installation(tmp_path_factory, postgres_server):
    """On Redis and PostgreSQL, with two workers. Shared, so it holds other tests' jobs too."""
    for tool in ("bwrap", "g++"):
        needs.program(tool)
    folder = tmp_path_factory.mktemp("installation")
    (folder / "languages.toml").write_text(FEW_LANGUAGES)
    with started(RedisServer) as redis:
        settings = {
            "CASEMILL_DATABASE_URL": postgres_server.new_database(),
            "CASEMILL_BROKER_URL": redis.url,
            "CASEMILL_LEASE_SECONDS": "3",
            "CASEMILL_LANGUAGES": str(folder / "languages.toml"),
        }
        with Cli(folder, **settings) as cli, Server(cli, "--allow-code") as server:
            running = Installation(cli, server)
            running.start_workers("first", "second")
            yield running


@pytest.fixture
def client(installation):
    return installation.client
