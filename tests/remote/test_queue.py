"""What a fleet does with a command's many programs, a deleted job's files and `/run_code`."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

from tests.remote.installation import SUM, SUM_CPP, suite
from tests.support.commands import eventually
from tests.support.trees import make_folder


@pytest.mark.parametrize("way", ["own workers", "the database", "the server"])
def test_one_commands_first_program_ends_before_its_last_starts(installation, tmp_path, way):
    sources = {f"{way[-6:]}{number:02}.py": f"{SUM}# {number}\n" for number in range(12)}
    make_folder(tmp_path / "tests", suite(3))
    programs = sorted(make_folder(tmp_path / "programs", sources).iterdir())
    env = {"CASEMILL_URL": installation.server.url} if way == "the server" else {}
    local = ["--local", "--concurrency", 1] if way == "own workers" else []
    installation.cli("judge", tmp_path / "tests", *programs, *local, env=env)
    jobs = {job.record["name"]: job.record for job in installation.client.jobs()}
    assert jobs[str(programs[0])]["finished_at"] < jobs[str(programs[-1])]["started_at"]


def test_a_deleted_jobs_source_and_answers_leave_the_workers_caches(installation, client):
    def cached(text):
        for name in installation.workers:
            # Unlike `rglob`, this walk passes over a folder that the worker removes meanwhile.
            for folder, _, files in os.walk(installation.cli.folder / name.partition("@")[0]):
                for file in files:
                    with suppress(OSError):
                        if text in Path(folder, file).read_bytes():
                            return True
        return False

    def judged(number):
        tests = [(f"1\n{number} 0\n", f"{number}\n")]
        job = client.judge(tests, ("sum.cpp", f"{SUM_CPP}// source {number}\n")).wait(200)
        assert cached(b"%d\n" % number) and cached(b"// source %d" % number)
        return job

    judged(8_675_301)
    judged(8_675_302).delete()
    eventually(lambda: not cached(b"8675302"), "the files to go")
    assert cached(b"// source 8675301")


def test_run_code_is_answered_by_the_fleet(installation):
    request = {"code": "print(input() * 300_000)", "language": "python", "stdin": "four"}
    reply = installation.server.http.post("/run_code", json=request).json()
    assert (reply["status"], reply["run_result"]["stdout"]) == ("Success", "four" * 300_000 + "\n")
