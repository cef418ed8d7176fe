"""How real workers group cases into tasks."""

from tests.support.commands import eventually
from tests.support.scene import QUICK


def test_cheap_cases_share_tasks_also_when_they_are_retried(scene):
    scene.worker(2)
    job = scene.submit([QUICK, "sleep 0.02", QUICK] * 100, time_limit=0.019)
    assert scene.ended(job)["cases"]["failed"] >= 100
    failed = {case["case"] for case in scene.service.cases(job, "failed")}
    scene.service.retry(job, time_limit=60)
    cases = scene.ends_whole(job)
    assert {case["case"] for case in cases if case["attempts"] == 2} == failed
    assert len({case["task_id"] for case in cases if case["attempts"] == 2}) < 50
    assert len(scene.starts()) == 300 + len(failed)


def test_a_small_job_does_not_wait_behind_cases_that_turned_slow(scene):
    scene.worker(2)
    turning = scene.submit([QUICK] * 30_000 + ["sleep 1"] * 200)
    eventually(lambda: scene.done(turning) >= 30_002, "the slow cases")
    before = scene.done(turning)
    assert scene.ended(scene.submit([QUICK]))["state"] == "done"
    assert scene.done(turning) - before <= 10
