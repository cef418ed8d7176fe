"""Which workers take which jobs, and what a stored row can make of one."""

import logging
from contextlib import closing
from dataclasses import replace

import pytest

from casemill.service.doctor import findings
from casemill.service.jobs import Service
from casemill.service.sandboxes import worker_sandbox
from casemill.settings import Settings
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap, Ceilings
from casemill_core.problems.packs.manifest import read_manifest
from casemill_core.problems.packs.needs import languages_needed
from casemill_core.problems.registry import load_pack
from db.database import Database
from solvers.errors import BuildError
from tests.remote.installation import FEW_LANGUAGES
from tests.support import needs
from tests.support.requests import request_for
from tests.support.scene import PROBE
from tests.support.trees import make_folder
from worker.catalog import Catalog
from worker.options import ReadySandbox
from worker.subscriptions import Subscriptions

PYTHON = SourceCode("a.py", "python", {"a.py": b"print(1)"})
CPP = SourceCode("a.cpp", "cpp", {"a.cpp": b"int main() {}"})


@pytest.fixture
def service():
    with Service(Settings.from_env()) as opened:
        yield opened


@pytest.fixture
def database(service):
    with closing(Database(service.settings.database_url, 15)) as opened:
        yield opened


def sandbox(*languages):
    return ReadySandbox(Bubblewrap(Ceilings()), languages)


def submit(service, problem=None, **code):
    return service.spec(service.submit(request_for(problem, "1 echo 0\n", code=code))["id"])


@pytest.mark.parametrize(
    ("has_pack", "languages", "takes"),
    [
        (True, ("cpp", "python", "go"), True),
        (True, ("python",), False),
        (False, ("cpp", "python"), False),
        (True, None, False),
    ],
)
def test_a_worker_takes_a_job_only_with_its_pack_and_all_its_languages(
    service, database, has_pack, languages, takes
):
    pack = load_pack(PROBE)
    spec = submit(service, problem=pack, program=PYTHON, checker=CPP)
    problems, ready = [pack] * has_pack, languages and sandbox(*languages)
    assert len(Subscriptions(database, problems, ready).grow()) == takes
    assert Catalog(database, problems, [], ready).can_run(spec) == takes


def test_stored_code_is_never_built_without_a_sandbox(service, database):
    spec = submit(service, solver=PYTHON)
    with pytest.raises(BuildError, match="may not run"):
        Catalog(database, [], [], None).program(spec.solver)
    assert not (service.settings.home / "builds").exists()


def test_a_row_cannot_pass_other_files_off_as_code_that_the_user_gave(service, database):
    stored = submit(service, solver=SourceCode("a.py", "python", {"a.py": b"print(2)"})).solver
    forged = replace(stored, digest=PYTHON.digest)
    assert Catalog(database, [], [PYTHON], None).program(forged).run().output == b"1\n"
    with pytest.raises(BuildError, match="is damaged"):
        Catalog(database, [], [], sandbox("python")).program(forged)


def test_doctor_tests_the_sandbox_where_code_is_allowed(monkeypatch, tmp_path):
    def sandbox_check():
        return next(each for each in findings(Settings.from_env()) if each.check == "sandbox")

    needs.program("bwrap")
    (tmp_path / "languages.toml").write_text(FEW_LANGUAGES + '[cpp]\ntest = ""\n')
    monkeypatch.setenv("CASEMILL_LANGUAGES", str(tmp_path / "languages.toml"))
    monkeypatch.setenv("CASEMILL_ALLOW_CODE", "1")
    assert sandbox_check().detail == "runs uploaded code in: python"
    monkeypatch.setenv("PATH", str(tmp_path))
    found = sandbox_check()
    assert (found.state, "bubblewrap is not installed" in found.detail) == ("failed", True)


def test_a_worker_with_no_sandbox_says_what_is_missing(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("PATH", str(tmp_path))
    with caplog.at_level(logging.ERROR):
        assert worker_sandbox() is None
    assert "takes no uploaded code: bubblewrap is not installed" in caplog.text


@pytest.mark.parametrize(
    ("lines", "needed"),
    [
        ('source = "a.go"\nchecker = "check.py"', ["go", "python"]),
        ('build = "sh -c \'g++ -o a a.cpp && strip a\'"\ncommand = "./a"', ["cpp"]),
        ('command = "awk -f a.awk"', []),
    ],
)
def test_a_packs_languages_are_read_from_its_keys(tmp_path, lines, needed):
    manifest = f'name = "p"\ncases = "one"\n{lines}\n'
    folder = make_folder(tmp_path / "pack", {"problem.toml": manifest, "a.go": ""})
    assert languages_needed(read_manifest(folder, confined=True)) == needed
