from contextlib import closing

import pytest

from casemill_core.execution.languages import language_of
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap
from casemill_core.execution.sandboxes.ceilings import Ceilings
from casemill_core.execution.sandboxes.confined import Confined
from casemill_core.execution.sandboxes.trusted import TRUSTED
from tests.support import needs


@pytest.fixture(scope="session")
def bubblewrap():
    needs.program("bwrap")
    sandbox = Bubblewrap(Ceilings())
    yield sandbox
    sandbox.close()


@pytest.fixture(scope="session")
def confined():
    with closing(Confined()) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def oldest_landlock():
    with closing(Confined(abi=1)) as sandbox:
        yield sandbox


@pytest.fixture(params=["trusted", "confined", "bubblewrap"])
def sandbox(request):
    return TRUSTED if request.param == "trusted" else request.getfixturevalue(request.param)


@pytest.fixture(params=["confined", "bubblewrap"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["confined", "oldest_landlock", "bubblewrap"])
def guarded(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def build(monkeypatch, tmp_path_factory):
    """Builds one source file, in a cache that all tests share."""
    monkeypatch.setenv("CASEMILL_HOME", str(tmp_path_factory.getbasetemp() / "execution"))

    def built(name, text, sandbox=TRUSTED):
        language = language_of(name)
        for tool in language.tools:
            needs.program(tool)
        return SourceCode(name, language.name, {name: text.encode()}).build(sandbox)

    return built
