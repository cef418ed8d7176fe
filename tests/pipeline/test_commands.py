"""The commands around a job, with no broker."""

import csv
import io
import re
import shutil

import pytest

from casemill_core.problems.registry import load_pack
from tests.support.commands import CASES, eventually
from tests.support.scene import PROBE, QUICK, probe_file, tags
from tests.support.servers import free_port

SAMPLE = CASES / "nightmare-ii.sample.in"
ANSWERS = SAMPLE.with_suffix(".ans").read_text()


def test_submit_stores_and_result_wait_does_the_work(cli):
    job_id = cli("submit", "nightmare-ii", SAMPLE, "--name", "first").stdout
    assert re.fullmatch(r"[0-9a-f]+\n", job_id)
    job = cli.json("status", job_id[:5])
    assert (job["id"], job["name"], job["state"]) == (job_id.strip(), "first", "queued")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", job["created_at"])
    assert "no worker" in cli("result", "last", code=4).stderr
    assert cli("result", "last", "--partial", code=4).stdout == "?\n?\n?\n"
    assert [case["state"] for case in cli.json("cases", "last")] == ["pending"] * 3

    assert cli("result", "last", "--wait").stdout == ANSWERS
    assert "3 of 3 done" in cli("status", "last", "--watch").stdout
    times = [case["seconds"] for case in cli.json("cases", "last")]
    slowest = cli.json("cases", "last", "--slowest", 2)
    assert [case["seconds"] for case in slowest] == sorted(times, reverse=True)[:2]


def test_result_gives_up_at_its_timeout(local_scene):
    job = local_scene.submit([local_scene.held])
    done = local_scene.cli("result", job, "--wait", "--timeout", 0.5, "--pack", PROBE, code=4)
    assert done.stdout == ""


def test_case_cuts_out_a_valid_file(cli):
    cli("submit", "nightmare-ii", SAMPLE)
    cut = cli("case", "last", "2-3").stdout
    assert cli("solve", "nightmare-ii", stdin=cut).stdout.split() == ANSWERS.split()[1:]
    assert "its cases are 1 to 3" in cli("case", "last", 4, code=2).stderr
    assert "range such as" in cli("case", "last", "x", code=2).stderr


def test_last_is_never_a_colleagues_job(cli):
    shared = {"CASEMILL_DATABASE_URL": f"sqlite:///{cli.folder}/shared.db"}
    colleague = {**shared, "CASEMILL_HOME": str(cli.folder / "theirs")}
    mine = cli("submit", "auto", SAMPLE, env=shared).stdout.strip()
    assert "no last job" in cli("status", "last", env=colleague, code=2).stderr
    theirs = cli("submit", "auto", SAMPLE, env=colleague).stdout.strip()
    assert cli.json("status", "last", env=shared)["id"] == mine
    assert [job["id"] for job in cli.json("jobs", env=shared)] == [theirs, mine]


def test_an_idempotency_key_gives_the_same_job_or_refuses(cli):
    words = ("submit", "auto", SAMPLE, "--idempotency-key", "k")
    assert cli(*words).stdout == cli(*words).stdout
    assert "used before" in cli(*words, "--time-limit", 1, code=2).stderr


def test_prune_removes_only_jobs_that_ended_long_enough_ago(local_scene):
    cli = local_scene.cli
    waiting, ended = local_scene.submit([QUICK]), local_scene.submit([QUICK])
    local_scene.service.cancel(ended)
    cli("prune", "--older-than", "30d")
    assert cli("prune", "--older-than", "0s", "--dry-run").stdout == f"{ended}\n"
    assert [job["id"] for job in cli.json("jobs", "--state", "cancelled")] == [ended]
    cli("prune", "--older-than", "0s")
    assert [job["id"] for job in cli.json("jobs")] == [waiting]
    assert "such as 30d" in cli("prune", "--older-than", "30", code=2).stderr


def test_users_text_stays_text_in_tables_and_csv(cli):
    file = "=SUM(A1) echo 0\n-1 echo 0\n\x1b[2J echo 0\n"
    cli("run", PROBE, "-", "--name", "\x1b]0;title\x07", stdin=file)
    for words in (["jobs"], ["status", "last"], ["cases", "last"]):
        shown = cli(*words).stdout
        assert ("\x1b" in shown, "\\x1b" in shown) == (False, True)
    rows = csv.DictReader(io.StringIO(cli("cases", "last", "--format", "csv").stdout))
    assert [row["answer"] for row in rows][:2] == ["'=SUM(A1)", "-1"]


def test_workers_shows_slots_work_and_cases_done(local_scene):
    assert local_scene.cli.json("workers") == []
    worker = local_scene.worker(2)
    job = local_scene.submit([QUICK, QUICK, local_scene.held])

    def settled():
        [record] = local_scene.cli.json("workers")
        return record if (record["cases_done"], record["busy"]) == (2, 1) else None

    record = eventually(settled, "the worker's report")
    assert (record["name"], record["slots"]) == (worker.name, 2)
    assert record["work"] == [{"job": job, "first_case": 3, "last_case": 3}]
    assert {"probe", "nightmare-ii"} <= set(record["problems"])
    assert f"job={job} case=1 " in worker.log.read_text()


def test_only_a_worker_with_the_same_pack_version_takes_a_job(scene):
    cli = scene.cli
    changed = shutil.copytree(PROBE, cli.folder / "changed")
    (changed / "probe.py").write_text("def solve(case):\n    return case.split()[0]\n")
    scene.worker()
    job = cli("submit", changed, "-", stdin=probe_file([QUICK] * 3)).stdout.strip()
    scene.ends_whole(scene.submit([QUICK]))
    status = cli.json("status", job)
    assert (status["state"], "of the pack probe" in status["notice"]) == ("queued", True)

    assert "--accept-changed" in cli("resume", job, "--pack", PROBE, code=2).stderr
    assert cli("resume", job, "--pack", PROBE, "--accept-changed").stdout == tags(3)


def test_a_job_can_change_its_solver_under_a_worker_that_has_the_old_one(scene):
    changed = shutil.copytree(PROBE, scene.cli.folder / "changed")
    (changed / "probe.py").write_text("def solve(case):\n    return case.split()[0]\n")
    old = scene.worker()
    job = scene.halfway(slots=1)
    scene.service.change_solver(job, load_pack(changed))
    scene.gate.touch()
    new = scene.worker(1, "--pack", changed)
    assert [case["worker"] for case in scene.ends_whole(job)] == [old.name] * 21 + [new.name] * 19


@pytest.mark.parametrize(
    ("words", "env", "code", "says"),
    [
        (["status", "abc"], {}, 2, "no job 'abc'"),
        (["status", "%"], {}, 2, "no job '%'"),
        (["run", "nightmare", SAMPLE], {}, 2, "Did you mean nightmare-ii?"),
        (["run", "auto", "absent.in"], {}, 2, "absent.in: No such file"),
        (["run", "auto", SAMPLE, "-o", "absent/out"], {}, 2, "does not exist"),
        (["run", "auto", SAMPLE, "--time-limit", "nan"], {}, 2, "'--time-limit': must be above 0"),
        (["worker"], {"CASEMILL_BROKER_URL": "redis://:a/@127.0.0.1"}, 2, "percent-encoded"),
        (["jobs"], {"CASEMILL_LEASE_SECONDS": "soon"}, 2, "CASEMILL_LEASE_SECONDS"),
        (["jobs"], {"CASEMILL_DATABASE_URL": "mysql://"}, 2, "CASEMILL_DATABASE_URL"),
        (["jobs"], {"CASEMILL_DATABASE_URL": "postgresql://127.0.0.1:{}/x"}, 3, "cannot reach"),
    ],
)
def test_a_mistake_gets_its_exit_code_and_a_reason(cli, words, env, code, says):
    done = cli(
        *words, env={name: text.format(free_port()) for name, text in env.items()}, code=code
    )
    assert (done.stdout, says in done.stderr) == ("", True), done.stderr
