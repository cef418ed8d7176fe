"""Uploaded code on real workers, through the Python client."""

import shutil
import subprocess
import sys

import psycopg
import pytest

from casemill import BadProblemError, NotFoundError, WaitTimeoutError
from tests.remote.installation import SUM, SUM_CPP, suite, sums
from tests.support.commands import eventually
from tests.support.trees import make_folder

PACK = 'name = "adder"\ncases = "count"\nlayout = "a b"\nsource = "sum.cpp"\ntests = "tests"\n'
BY_VERDICT = {
    "accepted": "import time\ntime.sleep(0.2)\n" + SUM,
    "wrong-answer": SUM.replace("sum", "max"),
    "runtime-error": "raise ValueError",
    "time-limit": "import time\ntime.sleep(600)",
    "memory-limit": "import time\nheld = b'x' * (200 << 20)\ntime.sleep(600)",
    "compile-error": "def <b>(",
}


def adder(folder, source=SUM_CPP):
    tests = {f"tests/{name}": text for name, text in suite(2).items()}
    return make_folder(folder, {"problem.toml": PACK, "sum.cpp": source, **tests})


def test_a_published_pack_is_solved_on_workers_that_never_had_it(installation, client, tmp_path):
    builds = installation.cli.folder / "home" / "builds"
    shutil.rmtree(builds, ignore_errors=True)  # Those of other tests' local commands.
    assert client.publish(adder(tmp_path / "pack"))["name"] == "adder"
    file, output = sums(40)

    def workers_that_solved():
        job = client.submit("adder", file.encode(), cases_per_task=1).wait(200)
        assert job.output() == output
        seen.update(case["worker"] for case in job.cases())
        return seen == installation.workers.keys()

    seen = set()
    eventually(workers_that_solved, "both workers to take part")
    assert client.judge("adder", ("sum.py", SUM)).wait(200).record["verdict"] == "accepted"
    # The server has no cache of its own, because it built nothing.
    assert not builds.exists()


def test_a_job_keeps_its_version_of_a_pack_and_can_be_retried(client, tmp_path):
    def publish(body):
        manifest = 'name = "echo"\ncases = "eof"\nlayout = "a"\npython = "solver:solve"\n'
        source = f"import time\ndef solve(case):\n    {body}\n"
        client.publish(make_folder(tmp_path, {"problem.toml": manifest, "solver.py": source}))

    publish("time.sleep(0.5); return 'old'")
    job = client.submit("echo", b"1\n", time_limit=0.1).wait(200)
    assert [case["error"] is not None for case in job.cases()] == [True]
    publish("return 'new'")
    assert client.submit("echo", b"1\n").wait(200).output() == "new\n"
    client.unpublish("echo")
    assert job.retry(time_limit=100).wait(200).output() == "old\n"
    with pytest.raises(BadProblemError):
        client.submit("echo", b"1\n")
    with pytest.raises(NotFoundError):
        client.unpublish("echo")


def test_a_source_with_its_imports_gives_the_plain_runs_bytes(client, tmp_path):
    main = (
        "import sys, marks\nfor _ in range(int(input())):\n"
        "    sys.stdout.buffer.write(b'%d%b\\n' % (sum(map(int, input().split())), marks.END))\n"
    )
    folder = make_folder(
        tmp_path, {"sol.py": main, "marks.py": "END = b'\\xff\\0'", "in": sums(30)[0]}
    )
    with (folder / "in").open() as stdin:
        plain = subprocess.check_output([sys.executable, "sol.py"], stdin=stdin, cwd=folder)
    job = client.solve(folder / "sol.py", folder / "in").wait(200)
    assert (job.output_bytes(), job.record["cases"]["total"]) == (plain, 30)
    assert job.output().startswith("3\ufffd\0\n")
    job.download(folder / "out")
    assert (folder / "out").read_bytes() == plain


def test_a_check_that_needs_two_languages_names_the_wrong_case(client):
    wrong = SUM.replace(
        "sum(map(int, input().split()))", "(s := sum(map(int, input().split()))) + (s == 12)"
    )
    job = client.check(sums(6)[0].encode(), solver=("sum.cpp", SUM_CPP), program=("a.py", wrong))
    report = job.wait(200).report()
    assert [(case["case"], case["verdict"]) for case in report["bad"]] == [(4, "wrong-answer")]


def test_only_a_checker_sees_the_expected_answers(installation, client, tmp_path):
    # Looks through all that the sandbox shows, but for the toolchain.
    seeker = f"""
import os, sys
found = [os.path.exists({str(installation.cli.folder)!r}), any("CASEMILL" in n for n in os.environ)]
for folder, folders, files in os.walk("/"):
    folders[:] = [each for each in folders if each not in ("usr", "proc", "etc", "dev")]
    found += [b"sec" + b"ret" in open(f"{{folder}}/{{name}}", "rb").read() for name in files]
print("seen" if any(found) else "unseen")
"""
    checker = (
        "import sys\nsys.exit([open(n).read() for n in sys.argv[2:]] != ['unseen\\n', 'secret'])"
    )
    checker = checker.replace("'secret'", "'sec' + 'ret'")
    manifest = 'name = "seek"\ncases = "one"\ncommand = "python3 seek.py"\nchecker = "check.py"\n'
    files = {"seek.py": seeker, "check.py": checker}
    files |= {"1.in": "1\n", "1.ans": "secret", "2.in": "2\n", "2.ans": "secret"}
    client.publish(make_folder(tmp_path, {"problem.toml": manifest + 'tests = "."\n', **files}))
    assert client.judge("seek", ("seek.py", seeker)).wait(200).record["verdict"] == "accepted"
    assert client.submit("seek", b"1\n").wait(200).output() == "unseen\n"


def test_a_job_waits_with_a_notice_for_a_language_that_no_worker_has(client):
    assert [(each["name"], each["workers"]) for each in client.languages()] == [
        ("cpp", 2),
        ("python", 2),
    ]
    assert {(w["sandbox"], *w["languages"]) for w in client.workers()} == {(True, "cpp", "python")}
    job = client.check(b"1\n", solver=("a.py", SUM), program=("a.go", "package main"))
    with pytest.raises(WaitTimeoutError, match="has a sandbox with go and python"):
        job.wait(0.6)
    assert job.state == "queued"
    job.delete()


def test_programs_get_every_verdict_while_a_worker_is_killed(installation, client, tmp_path):
    limits = {"time_limit": 1.5, "memory_limit": 100, "stop_early": True}
    own = dict(zip(("own.in", "own.ans"), sums(2, 3), strict=True))  # No other test has these.
    tests, jobs = make_folder(tmp_path, suite(2) | own), {}
    for verdict, source in BY_VERDICT.items():
        # The second sends the tests again, and the others name the first job's.
        given = tests if len(jobs) < 2 else jobs["accepted"]
        jobs[verdict] = client.judge(given, ("sol.py", source), **limits)
    checker = ("check.py", "import sys\nsys.exit(3)")
    jobs["judge-error"] = client.judge(tests, ("sol.py", SUM), checker=checker)

    def holder():
        slow = {jobs[verdict].id for verdict in ("time-limit", "accepted")}
        busy = (w for w in client.workers() if slow & {held["job"] for held in w["work"]})
        return next(busy, None)

    killed = eventually(holder, "a worker to hold a slow program")["name"]
    installation.kill(killed)
    client.wait(jobs.values(), 200)
    assert [job.report()["verdict"] for job in jobs.values()] == list(jobs)
    assert jobs["accepted"].report()["accepted"] == 3
    assert "def <b>(" in jobs["compile-error"].report()["error"]

    with psycopg.connect(installation.cli.env["CASEMILL_DATABASE_URL"]) as database:
        copies = "SELECT count(*) FROM bundle_files WHERE path = 'own.ans'"
        assert database.execute(copies).fetchone() == (1,)
        for job in jobs.values():
            job.delete()
        assert database.execute(copies).fetchone() == (0,)
    installation.start_workers(killed.partition("@")[0])
