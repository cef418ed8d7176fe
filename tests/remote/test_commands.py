"""The commands send source files to the shared workers, and tell what they would tell here."""

import pytest

from tests.remote.installation import SUM, suite, sums
from tests.support import needs
from tests.support.commands import Cli
from tests.support.trees import Script, make_folder

FILE, ANSWERS = sums(5)
WRONG = SUM.replace("sum", "max")
# Prints whether it can see the folder that its input names.
PEEK = "import os\nprint(os.path.isdir(input()))\n"


@pytest.fixture(params=["broker", "url"])
def user(request, installation, tmp_path):
    """With a disk of their own, on which the shared workers can see nothing."""
    shared = ("CASEMILL_DATABASE_URL", "CASEMILL_BROKER_URL")
    settings = {name: installation.cli.env[name] for name in shared}
    if request.param == "url":
        settings = {"CASEMILL_URL": installation.server.url}
    files = {"sol.py": Script(f"#!/usr/bin/python3\n{SUM}"), "wrong.py": WRONG, "peek.py": PEEK}
    make_folder(tmp_path, {**files, "big.in": FILE, "big.ans": ANSWERS})
    with Cli(tmp_path, **settings) as cli:
        yield cli


def workers_of(client, job):
    return {case["worker"].partition("@")[2] for case in client.job(job).cases()}


def test_run_sends_the_source_file(user, client):
    assert user("run", "sol.py", "big.in").stdout == ANSWERS
    assert workers_of(client, next(client.jobs()).id) == {"test"}


def test_resume_waits_for_a_check_whose_code_is_stored(user, client):
    (slow := user.folder / "slow.py").write_text(f"import time\ntime.sleep(2)\n{SUM}")
    job = client.check(user.folder / "big.in", program=slow, expect=user.folder / "big.ans")
    assert user("resume", job.id).stdout == ANSWERS
    assert job.report()["verdict"] == "accepted"


def test_a_remote_check_names_the_wrong_cases(user, client):
    words = ("check", "big.in", "--expect", "big.ans", "--remote", "--program")
    report = user.json(*words, "wrong.py", code=1)
    assert [case["case"] for case in report["bad"]] == [1, 2, 3, 4, 5]
    assert (report["file"], workers_of(client, report["job"])) == ("big.in", {"test"})
    assert "only source files travel" in user(*words, "python3 wrong.py", code=2).stderr


def test_judge_sends_a_pack_and_its_programs(user, client):
    manifest = 'name = "any"\ncases = "count"\nlayout = "a b"\ntests = "t"\nchecker = "ok.py"\n'
    checker = "import sys\nsys.exit(open(sys.argv[2]).read() != open(sys.argv[3]).read())"
    tests = {f"t/{name}": text for name, text in suite(2).items()}
    make_folder(user.folder / "pack", {"problem.toml": manifest, "ok.py": checker, **tests})
    right, wrong = user.json("judge", "pack", "sol.py", "wrong.py", code=1)
    assert [(each["program"], each["verdict"]) for each in (right, wrong)] == [
        ("sol.py", "accepted"),
        ("wrong.py", "wrong-answer"),
    ]
    assert [test["file"] for test in wrong["tests"]] == ["1.in", "2.in"]
    assert workers_of(client, wrong["job"]) == {"test"}


@pytest.mark.parametrize("user", ["url"], indirect=True)
def test_names_are_published_and_used_through_the_server(user):
    make_folder(user.folder / "t", suite(2))
    assert "2 tests" in user("publish", "t", "--name", "by-url").stderr
    assert "wrong-answer on 1.in" in user("judge", "by-url", "wrong.py", code=1).stdout
    user("unpublish", "by-url")
    assert "no folder, zip or published name" in user("judge", "by-url", "sol.py", code=2).stderr


@pytest.mark.parametrize("user", ["url"], indirect=True)
def test_a_solver_that_does_not_compile_exits_5_with_the_compilers_words(user):
    (user.folder / "bad.py").write_text("def (")
    assert "SyntaxError" in user("run", "bad.py", "big.in", code=5).stderr


@pytest.mark.parametrize("user", ["url"], indirect=True)
def test_local_keeps_a_job_here(user, client):
    before = next(client.jobs(), None)
    assert user("run", "peek.py", "-", "--local", stdin=f"{user.folder}\n").stdout == "True\n"
    assert repr(next(client.jobs(), None)) == repr(before)


def test_a_command_runs_stored_code_only_when_asked_and_only_in_the_sandbox(cli):
    needs.program("bwrap")
    manifest = 'name = "peek"\ncases = "one"\nsource = "peek.py"\n'
    make_folder(cli.folder / "pack", {"problem.toml": manifest, "peek.py": PEEK})
    (cli.folder / "in").write_text(f"{cli.folder}\n")
    allowed = {"CASEMILL_ALLOW_CODE": "1"}
    cli("publish", "pack")
    job = cli("submit", "pack/peek.py", "in").stdout.strip()
    assert "CASEMILL_ALLOW_CODE=1" in cli("resume", job, code=2).stderr
    for words in ("resume", job), ("run", "peek", "in"), ("solve", "peek", "in"):
        assert cli(*words, env=allowed).stdout == "False\n"
    no_sandbox = {**allowed, "PATH": str(cli.folder)}
    assert "bubblewrap is not installed" in cli("run", "peek", "in", env=no_sandbox, code=2).stderr
