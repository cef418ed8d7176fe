"""Workers die, freeze and leave in the middle of a job."""

import os
import signal
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.commands import eventually
from tests.support.scene import QUICK, children, is_gone

SHIFTED_CLOCK = """
import time
true_ns = time.time_ns
time.time_ns = lambda: true_ns() + {seconds} * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


def test_a_killed_workers_case_goes_to_another(scene):
    doomed, survivor = scene.worker(), scene.worker()
    job = scene.halfway(slots=2)
    left = [case["case"] for case in scene.service.cases(job, "pending")]
    orphans = children(doomed)
    doomed.kill()
    eventually(lambda: all(map(is_gone, orphans)), "the children to die with their parent")
    cases = scene.ends_whole(job)
    assert [cases[number - 1]["worker"] for number in left] == [survivor.name] * 20
    assert Counter(case["attempts"] for case in cases) == {1: 39, 2: 1}


def test_a_killed_child_is_replaced_and_its_case_runs_again(scene):
    worker = scene.worker()
    job = scene.halfway(slots=1)
    tag, pid = scene.starts()[-1]
    os.kill(pid, signal.SIGKILL)
    assert scene.ends_whole(job)[tag - 1]["attempts"] == 2
    assert worker.poll() is None
    assert "SIGKILL" in worker.log.read_text()


def test_a_frozen_child_is_replaced(scene):
    scene.worker()
    job = scene.halfway(slots=1)
    tag, pid = scene.starts()[-1]
    os.kill(pid, signal.SIGSTOP)
    assert scene.ends_whole(job)[tag - 1]["attempts"] == 2


def test_the_late_result_of_a_frozen_worker_changes_nothing(scene):
    sleeper, other = scene.worker(), scene.worker()
    job = scene.halfway(slots=2)
    os.killpg(sleeper.pid, signal.SIGSTOP)
    before = scene.ends_whole(job)
    record = scene.service.job(job)

    os.killpg(sleeper.pid, signal.SIGCONT)
    eventually(lambda: "lease was lost" in sleeper.log.read_text(), "the late result")
    assert (scene.service.job(job), list(scene.service.cases(job))) == (record, before)

    scene.kill(other)
    later = scene.ends_whole(scene.submit([QUICK] * 5))
    assert {case["worker"] for case in later} == {sleeper.name}


def test_a_job_outlives_all_its_workers(scene):
    first = scene.worker(2)
    job = scene.halfway(slots=2)
    scene.kill(first)
    waiter = scene.cli.start("result", job, "--wait")
    eventually(lambda: "no worker" in waiter.log.read_text(), "the waiter to say what is wrong")
    scene.worker()
    scene.ends_whole(job)
    assert len(waiter.stdout.read().split()) == 40
    assert waiter.wait() == 0


def test_a_case_longer_than_the_lease_runs_once(scene):
    scene.worker(), scene.worker()
    [case] = scene.ends_whole(scene.submit(["sleep 5"]))
    assert (case["attempts"], len(scene.starts())) == (1, 1)


def test_workers_clocks_do_not_matter(scene):
    for days in (3, -3):
        folder = scene.cli.folder / f"clock{days}"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(SHIFTED_CLOCK.format(seconds=days * 86_400))
        worker = scene.worker(env={"PYTHONPATH": str(folder)})
        logged = datetime.fromisoformat(worker.log.read_text().split()[0])
        assert round((logged - datetime.now(UTC)) / timedelta(days=1)) == days
    job = scene.halfway(slots=2)
    time.sleep(3)
    assert len(scene.alive()) == 2
    assert {case["attempts"] for case in scene.ends_whole(job)} == {1}
    finished = datetime.fromisoformat(scene.service.job(job)["finished_at"])
    assert abs((datetime.now(UTC) - finished).total_seconds()) < 3600


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the main process", "to its group"])
def test_sigterm_lets_a_worker_finish_what_it_holds(scene, send):
    worker = scene.worker(1, "--grace", 60)
    job = scene.halfway(slots=1)
    send(worker.pid, signal.SIGTERM)
    eventually(lambda: "stopping" in worker.log.read_text(), "the worker to notice")
    scene.gate.touch()
    assert worker.wait() == 0
    assert (scene.done(job), scene.alive()) == (21, [])
    scene.worker()
    assert {case["attempts"] for case in scene.ends_whole(job)} == {1}


def test_sigterm_hands_back_what_cannot_be_finished(scene):
    # With this lease, the job can only end in time if nothing is left to expire.
    scene.cli.env["CASEMILL_LEASE_SECONDS"] = "3600"
    worker = scene.worker(2, "--grace", 0.1)
    job = scene.halfway(slots=2)
    pool = children(worker)
    worker.terminate()
    assert worker.wait() == 0
    assert all(map(is_gone, pool))
    scene.worker()
    scene.ends_whole(job)
