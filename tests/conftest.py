import os

import pytest

from tests.support.commands import Cli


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
