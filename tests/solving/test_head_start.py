"""A plan that is begun before the workers are up."""

import os
import signal
from contextlib import closing
from pathlib import Path

import pytest

from casemill_core.execution.program import program_from
from casemill_core.solving.head_start import Brief, HeadStart
from solvers.limits import NO_LIMITS, Limits
from tests.solving.jobs import lists
from tests.support.commands import eventually

BRIEF = Brief("digest", "big.in", NO_LIMITS, False, 2)
FIRSTS = """import os, time
with open("runs", "a") as log:
    print(os.getpid(), file=log)
count = int(input())
with open("counts", "a") as log:
    print(count, file=log)
for _ in range(count):
    input(); print(input().split()[0]); {}
"""


@pytest.fixture
def begun(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CASEMILL_HOME", str(tmp_path / "home"))
    Path("sol.py").write_text(FIRSTS.format(""))

    def begin(data):
        Path("big.in").write_bytes(data)
        return closing(HeadStart(program_from("./sol.py").build(), Path("big.in"), BRIEF))

    return begin


def test_the_plan_is_given_only_for_the_same_work(begun):
    with begun(lists(50)) as early:
        plan = early.plan_for(BRIEF, Path("big.in"))
        assert plan.has_solved_all
        assert plan.known[0][1].answers == [str(n) for n in range(1, 51)]
        assert sum(map(len, plan.batches)) == 50
        for other in {"code": "new"}, {"limits": Limits(1)}, {"isolate": True}:
            assert early.plan_for(BRIEF._replace(**other), Path("big.in")) is None
        Path("big.in").write_bytes(lists(49))
        assert early.plan_for(BRIEF, Path("big.in")) is None


def test_a_head_start_that_fails_gives_no_plan(begun):
    with begun(b"\x1f\x8b\x08 is no gzip") as early:
        assert early.plan_for(BRIEF, Path("big.in")) is None


def test_a_quick_file_is_run_whole_once_and_nothing_temporary_is_left(cli):
    (cli.folder / "sol.py").write_text(FIRSTS.format(""))
    (cli.folder / "big.in").write_bytes(lists(50))
    (temporary := cli.folder / "tmp").mkdir()
    cli.env["TMPDIR"] = str(temporary)
    assert cli("run", "sol.py", "big.in").stdout.split() == [str(n) for n in range(1, 51)]
    assert (cli.folder / "counts").read_text().split().count("50") == 1
    assert list(temporary.iterdir()) == []


def test_no_program_outlives_a_command_that_is_killed(cli):
    (cli.folder / "sol.py").write_text(FIRSTS.format("time.sleep(60)"))
    (cli.folder / "big.in").write_bytes(lists(50))
    runs = cli.folder / "runs"
    command = cli.start("run", "sol.py", "big.in")
    eventually(lambda: runs.exists() and runs.read_text(), "the program to start")
    os.kill(command.pid, signal.SIGKILL)
    eventually(
        lambda: not any(Path(f"/proc/{pid}").exists() for pid in runs.read_text().split()),
        "the programs to end",
    )
