import pytest

from tests.api.serving import TOKEN, shared_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Embedded, with no token. Shared, so it holds other tests' jobs too."""
    with shared_server(tmp_path_factory) as running:
        yield running


@pytest.fixture(scope="session")
def locked(tmp_path_factory):
    """With a token and tight limits, and logging JSON."""
    settings = {"CASEMILL_MAX_BYTES": "3000000", "CASEMILL_MAX_QUEUED_JOBS": "2"}
    options = ("--stall-timeout", 1.5, "--log-format", "json")
    with shared_server(tmp_path_factory, *options, CASEMILL_TOKEN=TOKEN, **settings) as running:
        yield running


@pytest.fixture
def gate(tmp_path):
    """Probe cases with the action `gate PATH` run until this file exists."""
    path = tmp_path / "gate"
    yield path
    path.touch()
