"""With CASEMILL_URL, commands say and return what they do on the database itself."""

import re
import socket

import pytest

from tests.api.serving import INPUTS, SAMPLE, SAMPLE_OUTPUT, TOKEN
from tests.support.commands import CASES
from tests.support.scene import PROBE, QUICK, probe_file


@pytest.fixture
def same(cli, server):
    """Runs a command both ways, requires the same of both, and returns the remote run."""
    local = {"CASEMILL_HOME": server.cli.env["CASEMILL_HOME"], "CASEMILL_PROBLEMS": str(PROBE)}

    def run(*words, code=0, blur=r"$^", **options):
        runs = [
            cli(*words, code=code, env=env, **options)
            for env in (local, {"CASEMILL_URL": server.url})
        ]
        first, second = ([re.sub(blur, "", r.stdout), re.sub(blur, "", r.stderr)] for r in runs)
        assert first == second
        assert not (cli.folder / "home" / "casemill.db").exists()
        return runs[1]

    return run


def test_reading_a_job(same, server):
    job = server.client.submit("auto", CASES / "hole-of-black.random.in").wait().id
    assert same("result", job).stdout == (CASES / "hole-of-black.random.ans").read_text()
    same("status", job, "--json")
    same("cases", job, "--format", "csv")
    same("case", job, "3-9")
    same("case", job, "301", code=2)
    same("status", "no/such\x1b", code=2)


def test_a_failed_job(same, server):
    job = server.probe([QUICK, "raise value"]).wait().id
    assert "as told" in same("result", job, code=1).stderr
    assert same("result", job, "--partial", code=1).stdout == "1\n?\n"


def test_notes_and_refusals_name_the_users_file(same):
    new_id = r"[0-9a-f]{12}\n"
    mended = same("submit", "auto", INPUTS / "no-final-zero.in", "--name", "mine", blur=new_id)
    assert "no-final-zero.in" in mended.stderr
    refused = same("submit", "runaway-robot", "-", stdin="My title\n2 2\n..\n.\n2 2", code=2)
    assert "<stdin>:4: case 1" in refused.stderr


def test_a_jobs_whole_life_with_a_token(cli, locked, gate):
    cli.env |= {"CASEMILL_URL": locked.url, "CASEMILL_TOKEN": TOKEN}
    assert cli("run", "auto", "-", stdin=SAMPLE.read_bytes()).stdout == SAMPLE_OUTPUT
    job = cli("submit", "probe", "-", stdin=probe_file([f"gate {gate}"])).stdout.strip()
    cli("result", "last", "--timeout", 0.1, code=4)
    assert "is cancelled" in cli("cancel", "last").stderr
    gate.touch()
    cli("retry", "last", "--wait", "--time-limit", 70)
    assert locked.client.job(job).record["time_limit"] == 70
    cli("delete", "last")
    assert job not in locked.job_ids()


def test_a_wrong_token_or_an_absent_server_exits_3(cli, locked):
    wrong = {"CASEMILL_URL": locked.url, "CASEMILL_TOKEN": "wrong"}
    assert "refuses the token" in cli("run", "auto", SAMPLE, env=wrong, code=3).stderr
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        said = cli("jobs", env={"CASEMILL_URL": url}, code=3).stderr
    assert said == f"cannot reach the server {url}: Connection refused\n"
