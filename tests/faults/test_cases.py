"""A case that misbehaves fails alone, with the reason, and its neighbours in the task finish."""

import pytest

from tests.support.scene import PROBE, QUICK, probe_file, tags

CULPRITS = {
    3: ("segfault 0", "SIGSEGV"),
    7: ("exit 9", "exit code 9"),
    8: ("raise memory", "memory limit of 100 MB"),
    12: ("raise value", "ValueError: as told"),
    15: ("allocate 500", "memory limit of 100 MB"),
    18: ("spin 0", "time limit of 2 s"),
    24: ("sleep 2.05", "time limit of 2 s"),
}
ACTIONS = [CULPRITS.get(number, (QUICK,))[0] for number in range(1, 31)]


@pytest.mark.parametrize("which", ["scene", "local_scene"])
def test_each_culprit_fails_alone(request, which):
    scene = request.getfixturevalue(which)
    worker = scene.worker(2)
    job = scene.submit(ACTIONS, cases_per_task=10, time_limit=2, memory_limit=100)
    record = scene.ended(job)
    assert (record["state"], record["cases"]) == ("failed", {"total": 30, "done": 23, "failed": 7})
    for case in scene.service.cases(job):
        if case["case"] in CULPRITS:
            assert (case["state"], case["answer"]) == ("failed", None)
            assert CULPRITS[case["case"]][1] in case["error"]
        else:
            assert (case["state"], case["answer"]) == ("done", str(case["case"]))
        assert case["line"] == case["case"]
    assert worker.poll() is None


def test_run_names_the_failed_case_and_retry_mends_it(cli):
    file = probe_file([QUICK, "sleep 1", QUICK])
    failed = cli("run", PROBE, "-", "--time-limit", 0.5, "-o", "out", stdin=file, code=1)
    assert "case 2 (line 2): passed the time limit of 0.5 s" in failed.stderr
    assert not (cli.folder / "out").exists()
    assert cli("result", "last", code=1).stdout == ""
    assert cli("result", "last", "--partial", code=1).stdout == "1\n?\n3\n"
    assert [case["case"] for case in cli.json("cases", "last", "--failed")] == [2]

    assert "--pack" in cli("retry", "last", code=2).stderr
    cli("retry", "last", "--pack", PROBE, "--time-limit", 60)
    assert cli("result", "last").stdout == tags(3)
    assert [case["attempts"] for case in cli.json("cases", "last")] == [1, 2, 1]


def test_memory_error_without_a_limit_spares_the_worker(local_scene):
    worker = local_scene.worker()
    job = local_scene.submit(["raise memory", QUICK], cases_per_task=2)
    assert local_scene.ended(job)["cases"] == {"total": 2, "done": 1, "failed": 1}
    assert "MemoryError" in next(local_scene.service.cases(job))["error"]
    assert worker.poll() is None


def test_a_job_of_nothing_but_crashes_ends(local_scene):
    worker = local_scene.worker(2)
    job = local_scene.submit(["exit 3"] * 10)
    assert local_scene.ended(job)["cases"]["failed"] == 10
    assert len(local_scene.starts()) == 3 * 10
    assert worker.poll() is None
