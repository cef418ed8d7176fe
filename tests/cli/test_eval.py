import json
import os
import re
import signal
import time
from functools import partial

import pytest
from human_eval.data import HUMAN_EVAL

from casemill.service.jobs import Service
from casemill.settings import Settings
from tests.problems.datasets.grading import json_lines
from tests.support.commands import ROOT, eventually

EXAMPLE = [ROOT / "examples" / "dataset" / f"{name}.jsonl" for name in ("problems", "samples")]
ONE = {"id": "one", "tests": [{"input": "", "output": "1"}]}


def written(cli, problems, samples):
    for name, records in ("problems.jsonl", problems), ("samples.jsonl", samples):
        (cli.folder / name).write_bytes(json_lines(records))
    return "problems.jsonl", "samples.jsonl"


def results(text):
    return list(map(json.loads, text.splitlines()))


def test_the_example_gets_its_verdicts_in_order(cli):
    printed = cli("eval", *EXAMPLE, "-k", "1,3,4", "-o", "out.jsonl").stdout.splitlines()
    assert re.search(r": 9 samples in .*, for 3 of 3 problems \(casemill\)$", printed[0])
    assert [line.split() for line in printed[1:5]] == [
        ["pass@1", "0.4444"],
        ["pass@3", "1.0000"],
        ["pass@4", "-"],
        ["accepted", "4"],
    ]
    assert printed[-1] == "pass@4 needs 4 samples of each problem, and digit-sum has 3"
    found = results((cli.folder / "out.jsonl").read_text())
    assert [each["verdict"] for each in found] == [
        *("accepted", "runtime-error", "time-limit"),
        *("accepted", "wrong-answer", "accepted"),
        *("accepted", "wrong-answer", "compile-error"),
    ]
    assert found[4].items() >= results(EXAMPLE[1].read_text())[4].items()
    assert (found[4]["passed"], found[4]["accepted"], found[4]["total"]) == (False, 1, 3)
    assert found[4]["why"] == "test 2: expected '3.0', got '4'"
    assert [test["verdict"] for test in found[4]["tests"]] == [
        "accepted",
        "wrong-answer",
        "skipped",
    ]
    program = cli("case", "last", 8).stdout
    assert program.startswith("from collections") and "assert runs('aba')" in program


def test_humanevals_own_solutions_all_pass(cli):
    summary = cli.json("eval", HUMAN_EVAL, "--time-limit", 60)
    assert (summary["pass@1"], summary["verdicts"]) == (1.0, {"accepted": 164})


def test_equal_samples_run_once_and_each_counts(cli, database_url):
    cli.env["CASEMILL_DATABASE_URL"] = database_url
    codes = ["import os\nprint(os.urandom(8).hex())", "print(1)", "import not_installed"]
    samples = [{"id": "one", "code": codes[n % 3], "n": n} for n in range(1500)]
    problems = [ONE, ONE | {"id": "unused"}, {"id": "empty", "tests": []}]
    files = written(cli, problems, [*samples, {"id": "empty", "code": "\ud83d\0"}])
    summary = cli.json("eval", *files, "-o", "out.jsonl")
    assert summary | {"job": None} == {
        "job": None,
        "layout": "casemill",
        "problems": 3,
        "attempted": 2,
        "samples": 1501,
        "verdicts": {"accepted": 500, "wrong-answer": 500, "runtime-error": 500, "skipped": 1},
        "missing_modules": {"not_installed": 500},
        "pass@1": pytest.approx(1 / 3),
        "no_tests": ["empty"],
        "remarks": ["these problems have no tests, and are left out of pass@k: empty"],
    }
    *found, junk = results((cli.folder / "out.jsonl").read_text())
    assert [each["n"] for each in found] == list(range(1500))
    assert len({each["why"] for each in found[::3]}) == 1
    assert (junk["code"], junk["passed"]) == ("\ud83d\0", False)
    with Service(Settings.from_env(cli.env)) as service:
        page = partial(service.cases_page, summary["job"], None, False, None, 2)
        assert [case["case"] for case in page(verdict="accepted")["items"]] == [2, 5]
        assert [case["case"] for case in page(problem="empty")["items"]] == [1501]
        assert page(problem="empty", verdict="accepted")["items"] == []
        shown = service.sample(summary["job"], 4)
    assert (shown["program"], shown["input"], shown["expected"]) == (codes[0], "", "1")
    assert shown["got"] in found[0]["why"]
    timings = cli.json("status", "last")["timings"]
    assert timings["p50"] and timings["note"] is None


def test_a_broken_record_leaves_no_job(cli):
    files = written(cli, [ONE], [{"id": "one", "code": ""}, {"id": "two", "code": ""}])
    assert "samples.jsonl:2: no problem has the id 'two'" in cli("eval", *files, code=2).stderr
    assert "a published data set needs SAMPLES" in cli("eval", "a-name", code=2).stderr
    assert cli.json("jobs") == []


def test_a_judge_error_withholds_pass_at_k_until_a_retry_has_settled_it(cli):
    checker = cli.folder / "checker.sh"
    checker.write_text(f"#!/bin/sh\ntest -e {cli.folder}/mended || exit 3\n")
    checker.chmod(0o755)
    files = written(cli, [ONE], [{"id": "one", "code": "print(2)"}] * 2)
    summary = cli.json("eval", *files, "--checker", "./checker.sh", code=1)
    assert (summary["pass@1"], summary["verdicts"]["judge-error"]) == (None, 1)
    (cli.folder / "mended").touch()
    assert "needs its checker" in cli("retry", "last", code=2).stderr
    assert re.search("pass@1 +1.0000", cli("retry", "last", "--pack", checker).stdout)
    assert cli.json("status", "last")["verdicts"] == {"accepted": 2}


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["plain", "no sandbox"])
def test_stored_samples_are_confined_unless_the_users_own_database_says_otherwise(
    cli, database_url, flags
):
    cli.env["CASEMILL_DATABASE_URL"] = database_url
    mark = cli.folder / "mark"
    files = written(cli, [ONE], [{"id": "one", "code": f"open({str(mark)!r}, 'w')"}])
    job = cli("eval", *files, "--no-wait", *flags).stdout.strip()
    [result] = results(cli("result", job, "--wait").stdout)
    is_free = bool(flags) and database_url.startswith("sqlite")
    assert (mark.exists(), "PermissionError" in result["why"]) == (is_free, not is_free)


def test_a_resumed_eval_still_hides_its_files(cli, tmp_path):
    packages = tmp_path / "user" / "lib" / "python3"
    packages.mkdir(parents=True)
    cli.env["PYTHONUSERBASE"] = str(tmp_path / "user")
    for name in ("problems.jsonl", "other.jsonl"):
        (packages / name).write_bytes(json_lines([ONE]))
    code = "open({!r})\nprint(1)".format
    samples = [{"id": "one", "code": code(str(path))} for path in sorted(packages.iterdir())]
    _, name = written(cli, [], samples)
    job = cli("eval", packages / "problems.jsonl", name, "--no-wait").stdout.strip()
    other, own = results(cli("result", job, "--wait").stdout)
    assert other["passed"] and "PermissionError" in own["why"]


def test_a_cancelled_eval_says_only_that(local_scene):
    cli, service = local_scene.cli, local_scene.service
    files = written(cli, [ONE], [{"id": "one", "code": "import time\ntime.sleep(60)"}])
    command = cli.start("eval", *files, "--time-limit", 60)
    [job] = eventually(lambda: [job for job in service.jobs() if job["started_at"]], "a start")
    time.sleep(1)  # For the sample to be running. If it is not yet, nothing is killed.
    service.cancel(job["id"])
    command.communicate()
    said = command.log.read_text()
    assert "cancelled" in said and "SIGKILL" not in said


def test_a_killed_command_is_resumed(local_scene):
    cli, service = local_scene.cli, local_scene.service
    slow = "import time\ntime.sleep(0.3)\nprint({})"
    files = written(cli, [ONE], [{"id": "one", "code": slow.format(n)} for n in range(12)])
    command = cli.start("eval", *files, "--concurrency", 1)
    [job] = eventually(lambda: [job for job in service.jobs() if job["verdicts"]], "a verdict")
    os.killpg(command.pid, signal.SIGKILL)
    assert service.job(job["id"])["state"] == "running"
    assert "0.0833" in cli("resume", job["id"], "-o", "out.jsonl").stdout
    found = results((cli.folder / "out.jsonl").read_text())
    assert [each["passed"] for each in found] == [n == 1 for n in range(12)]
