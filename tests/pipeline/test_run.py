"""The main job, embedded and distributed."""

import os
import pty
import select
import subprocess
import time
import zipfile

import pytest

from benchmarks.workloads import make
from tests.support.commands import CASEMILL, CASES, Cli, eventually
from tests.support.scene import PROBE, QUICK, Scene, probe_file, tags

FILES = sorted(CASES.glob("*.in"))
SAMPLE = CASES / "nightmare-ii.sample.in"
ANSWERS = SAMPLE.with_suffix(".ans").read_text()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_run_gives_the_judge_output(cli, file):
    done = cli("run", file.name.split(".")[0], file)
    assert done.stdout == file.with_suffix(".ans").read_text()
    [line] = done.stderr.splitlines()
    assert line.startswith(f"job {cli.json('status', 'last')['id']}: ")
    assert "slowest case" in line


def test_two_workers_on_redis_and_postgres_share_a_job(scene):
    names = {scene.worker().name, scene.worker().name}
    scene.cli("run", "auto", CASES, "-o", "out")
    for file in FILES:
        answers = file.with_suffix(".ans")
        assert (scene.cli.folder / "out" / answers.name).read_text() == answers.read_text()

    judge = make("judge")
    solved = scene.cli("solve", "runaway-robot", stdin=judge).stdout
    assert scene.cli("run", "runaway-robot", "-", stdin=judge).stdout == solved
    cases = scene.cli.json("cases", "last")
    assert len({case["task_id"] for case in cases}) == 100
    assert {case["worker"] for case in cases} == names


def test_a_worker_on_fakeredis_and_sqlite(tmp_path, fake_redis_url):
    with Cli(tmp_path, CASEMILL_BROKER_URL=fake_redis_url) as cli, Scene(cli) as scene:
        worker = scene.worker()
        assert cli("run", "auto", SAMPLE).stdout == ANSWERS
        assert {case["worker"] for case in cli.json("cases", "last")} == {worker.name}


def test_cheap_cases_of_a_large_file_share_tasks_but_keep_their_own_times(cli):
    swarm = make("swarm", count=3000)
    solved = cli("solve", "hole-of-black", stdin=swarm).stdout
    assert cli("run", "hole-of-black", "-", stdin=swarm).stdout == solved
    cases = cli.json("cases", "last")
    assert [case["answer"] for case in cases] == solved.splitlines()
    assert len({case["task_id"] for case in cases}) < 30 < len({case["seconds"] for case in cases})


def test_slow_cases_of_a_large_file_end_up_travelling_alone(local_scene):
    local_scene.worker(2)
    cases = local_scene.ends_whole(local_scene.submit(["sleep 0.3"] * 6 + [QUICK] * 100))
    assert len({case["task_id"] for case in cases[:6]}) == 6
    assert {case["attempts"] for case in cases} == {1}


def test_bad_input_leaves_no_output_and_no_job(cli):
    (cli.folder / "out").write_text("earlier")
    (cli.folder / "big.in").write_bytes(make("swarm", count=5000)[:-2] + b"2\nOO\nO?\n0 0\n0\n")
    refusal = cli("run", "hole-of-black", "big.in", "-o", "out", "--cases-per-task", 1, code=2)
    assert refusal.stderr.startswith("big.in:")
    assert "case 5001" in refusal.stderr
    assert (refusal.stdout, (cli.folder / "out").read_text()) == ("", "earlier")
    assert cli.json("jobs") == []


def test_a_file_with_no_cases_gives_empty_output(cli):
    assert cli("run", "nightmare-ii", "-", stdin="0\n").stdout == ""
    assert cli.json("status", "last")["state"] == "done"


def test_a_users_own_modules_and_celery_settings_do_not_interfere(cli):
    for name in ("db", "worker", "solvers", "celeryconfig"):
        (cli.folder / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    foreign = {"CELERY_BROKER_URL": "nonsense://", "CELERY_RESULT_BACKEND": "nonsense://"}
    assert cli("run", "auto", SAMPLE, env=foreign).stdout == ANSWERS


def test_a_zip_gets_an_answer_file_for_each_input(cli):
    with zipfile.ZipFile(cli.folder / "set.zip", "w") as archive:
        archive.writestr("a/b/1.in", probe_file([QUICK] * 2))
        archive.writestr("2.in", probe_file([QUICK] * 3))
        archive.writestr("__MACOSX/._2.in", "junk")
    cli("run", PROBE, "set.zip", "-o", "out")
    out = cli.folder / "out"
    written = {str(file.relative_to(out)): file.read_text() for file in out.rglob("*.*")}
    assert written == {"a/b/1.ans": tags(2), "2.ans": tags(3)}


@pytest.mark.parametrize(("name", "text"), [("2.in", "cut short"), ("../2.in", "1 echo 0")])
def test_one_bad_member_refuses_its_whole_set(cli, name, text):
    with zipfile.ZipFile(cli.folder / "set.zip", "w") as archive:
        archive.writestr("1.in", probe_file([QUICK]))
        archive.writestr(name, text)
    assert "2.in" in cli("run", PROBE, "set.zip", "-o", "out", code=2).stderr
    assert (cli.json("jobs"), list(cli.folder.rglob("*.ans"))) == ([], [])


def test_a_terminal_gets_a_bar_with_rate_and_time_left(local_scene):
    cli = local_scene.cli
    (cli.folder / "in").write_text(probe_file([QUICK] * 5 + [local_scene.held]))
    screen, terminal = pty.openpty()
    shown = bytearray()
    env = {**cli.env, "TERM": "xterm", "COLUMNS": "100"}
    command = [CASEMILL, "run", PROBE, cli.folder / "in"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=env) as run:

        def shows(text):
            while select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 4096))
            return text in shown

        eventually(lambda: shows(b" left"), "the bar")
        eventually(lambda: 6 in dict(local_scene.starts()), "the held case to start")
        time.sleep(1)  # So that it is the slowest, also on a busy machine.
        local_scene.gate.touch()
        eventually(lambda: shows(b"slowest case 6"), "the last line")
        assert run.stdout.read().decode() == tags(6)
    assert b"/6 cases" in shown
    assert b"cases/s" in shown
