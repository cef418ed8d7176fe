"""Cancelling, interrupting, resuming and deleting a job that is running, and taking turns."""

import os
import signal
import time

import pytest

from tests.support.commands import eventually
from tests.support.scene import PROBE, QUICK, children, is_gone, probe_file, tags


def start_run(scene, *options):
    (scene.cli.folder / "in").write_text(probe_file([QUICK] * 10 + [scene.held] * 10))
    run = scene.cli.start("run", PROBE, "in", "--concurrency", 2, *options)
    eventually(lambda: len(scene.starts()) == 12, "the middle of the job")
    return run


def test_cancel_stops_new_cases_also_across_a_restart_and_keeps_the_rest(scene):
    worker = scene.worker(2)
    job = scene.submit(["sleep 0.05"] * 2000, cases_per_task=1000)
    eventually(lambda: scene.done(job), "some cases")
    scene.cli("cancel", job)
    time.sleep(2)
    starts, done = scene.starts(), scene.done(job)
    scene.kill(worker)
    scene.worker(2)
    time.sleep(2.5)
    assert scene.starts() == starts
    assert scene.cli.json("status", job)["state"] == "cancelled"
    answers = scene.cli("result", job, "--partial", code=1).stdout.split()
    assert (len(answers), 2000 - answers.count("?")) == (2000, done)


def test_cancel_frees_a_slot_from_an_endless_case_and_retry_takes_the_job_up(scene):
    scene.worker()
    job = scene.halfway(slots=1)
    scene.cli("cancel", job)
    assert scene.ended(scene.submit([QUICK]))["state"] == "done"
    scene.cli("retry", job)
    assert {case["attempts"] for case in scene.ends_whole(job)[:20]} == {1}


def test_deleting_a_running_job_frees_its_worker(scene):
    scene.worker()
    job = scene.halfway(slots=1)
    scene.cli("delete", job)
    scene.cli("status", job, code=2)
    assert scene.ended(scene.submit([QUICK]))["state"] == "done"


def test_a_small_job_gets_past_a_huge_one(scene):
    huge = scene.submit(["sleep 0.002"] * 50_000)
    scene.worker(2)
    eventually(lambda: scene.done(huge), "the huge job to start")
    before = scene.done(huge)
    scene.ends_whole(scene.submit([QUICK] * 100))
    assert scene.done(huge) - before < 10_000


def test_ctrl_c_leaves_no_process_and_says_how_to_resume(local_scene):
    cli = local_scene.cli
    # With this lease, resuming can only end in time if everything was handed back.
    cli.env["CASEMILL_LEASE_SECONDS"] = "3600"
    run = start_run(local_scene, "-o", "out")
    family = children(run)
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait() == 130
    assert len(family) == 3
    assert all(map(is_gone, family))
    assert not (cli.folder / "out").exists()

    local_scene.gate.touch()
    cli(*run.log.read_text().rpartition("casemill ")[2].split())
    assert (cli.folder / "out").read_text() == tags(20)
    assert sorted(tag for tag, _ in local_scene.starts() if tag <= 10) == list(range(1, 11))


@pytest.mark.parametrize("whom", ["the command", "every process"])
def test_a_killed_run_can_be_resumed(local_scene, whom):
    run = start_run(local_scene)
    family = children(run)
    for pid in [run.pid, *(family[:1] if whom == "every process" else [])]:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: all(map(is_gone, family)), "the workers to end")
    local_scene.gate.touch()
    assert local_scene.cli("resume", "last", "--pack", PROBE).stdout == tags(20)


def test_a_run_replaces_its_killed_worker(local_scene):
    run = start_run(local_scene)
    os.kill(children(run)[0], signal.SIGKILL)
    local_scene.gate.touch()
    assert (run.stdout.read().decode(), run.wait()) == (tags(20), 0)


def test_cancel_ends_a_run(local_scene):
    run = start_run(local_scene)
    local_scene.cli("cancel", "last")
    assert (run.stdout.read(), run.wait()) == (b"", 1)
    assert "was cancelled; 10 of 20" in run.log.read_text()
