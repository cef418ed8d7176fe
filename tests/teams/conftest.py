import pytest

from tests.teams.team import Team


@pytest.fixture
def team(database_url):
    with Team(database_url) as opened:
        yield opened
