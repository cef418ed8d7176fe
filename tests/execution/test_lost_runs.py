"""What happens to a run from outside must never become the program's verdict."""

import os
import resource
import select
import signal
import subprocess
import sys
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from casemill.service.sandboxes import low_limits
from casemill_core.execution.building.builds import build_copy
from casemill_core.execution.executable import Executable, Stop
from casemill_core.execution.program import SourceCode
from casemill_core.execution.sandboxes.launcher_pool import RunLostError
from solvers.limits import Limits
from tests.support.commands import ROOT
from tests.support.servers import signal_all

# As a compiler's driver does, it turns the death of its child into an exit code of its own.
NAP = "read first; sleep 0.31 || exit 1; echo $first; cat"


def napping(pid):
    """The processes below this one, from a launcher down to the `sleep` of NAP."""
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_text().split()):
                if Path(f"/proc/{child}/cmdline").read_bytes() == b"sleep\x000.31\0":
                    return [child]
                if line := napping(child):
                    return [child, *line]
    return []


def struck(work, strike):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        while not (line := napping(os.getpid())):
            if running.done():  # A busy machine let the moment pass.
                running.result()
                running = pool.submit(work)
            time.sleep(0.005)
        strike(line)
        return running.result()


def stop_the_service(line):
    signal_all(line[::-1], signal.SIGTERM)


def kill_the_launcher(line):
    signal_all(line[:1], signal.SIGKILL)


def kill_the_program(line):
    signal_all(line[-2:-1], signal.SIGKILL)


def freeze(line):
    signal_all(line, signal.SIGSTOP)
    time.sleep(1.2)
    signal_all(line, signal.SIGCONT)


@pytest.mark.parametrize("strike", [stop_the_service, kill_the_launcher, kill_the_program, freeze])
def test_a_run_that_is_struck_is_run_again(sandbox, tmp_path, strike):
    program = Executable(("sh", "-c", NAP), tmp_path, sandbox)
    run = struck(lambda: program.run(iter([b"1\n2\n"]), Limits(1)), strike)
    assert (run.output, run.detail.error) == (b"1\n2\n", None)


@pytest.mark.parametrize("strike", [stop_the_service, freeze])
def test_so_is_a_paced_run(tmp_path, strike):
    program = Executable(("sh", "-c", NAP), tmp_path)
    bounds = array("q", [0, 2, 4])
    paced = struck(lambda: program.run_paced([b"1\n2\n"], bounds, Limits(1)), strike)
    assert (paced.run.output, paced.run.detail.error) == (b"1\n2\n", None)


def test_so_is_a_build(sandbox, tmp_path):
    (source := tmp_path / "source").mkdir()
    words = ["sh", "-c", f"{NAP} > made"]
    held = struck(
        lambda: build_copy("p", os.urandom(8).hex(), source, words, sandbox), stop_the_service
    )
    assert (held.path / "made").exists()


def test_a_run_on_pipes_is_left_for_its_caller_to_repeat(sandbox, tmp_path):
    program, pipe = Executable(("sh", "-c", NAP), tmp_path, sandbox), os.pipe()
    os.write(pipe[1], b"1\n")
    with pytest.raises(RunLostError):
        struck(lambda: program.run(pipes=pipe), stop_the_service)
    for fd in pipe:
        os.close(fd)


@pytest.mark.parametrize(("script", "waits"), [("/bin/false || exit 1", True), ("exit 1", False)])
def test_only_a_failure_after_a_childs_end_waits_for_a_signal(sandbox, tmp_path, script, waits):
    program, lags = Executable(("sh", "-c", script), tmp_path, sandbox), []
    while len(lags) < (3 if waits else 100) and min(lags, default=1) >= 0.05:
        ended = program.run().ended_ns
        lags.append((time.monotonic_ns() - ended) / 1e9)
    assert (min(lags) >= 0.05) == waits


def test_a_freeze_does_not_spare_a_program_that_is_too_slow(tmp_path):
    program = Executable(("sh", "-c", "sleep 0.31; sleep 600"), tmp_path)
    assert struck(lambda: program.run(limits=Limits(0.6)), freeze).stop == Stop.TIME


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_program_that_kills_itself_has_failed(sandbox, number):
    code = b"import os; os.kill(os.getpid(), %d)" % number
    run = SourceCode("a.py", "python", {"a.py": code}).build(sandbox).run()
    assert (run.signal, run.detail.verdict) == (number, "runtime-error")


def test_programs_get_the_same_limits_whatever_the_callers_are():
    code = "from casemill_core.execution.executable import *; from pathlib import Path\n"
    code += "print(Executable(('cat', '/proc/self/limits'), Path()).run().output)"
    lowered = "ulimit -S -s 1024 -n 100 -t 100 -f 1000 -v 9000000 -d 9000000 -u 900;"
    seen = {
        subprocess.check_output(
            ["bash", "-c", f'{first} "$0" -c "$1"', sys.executable, code], cwd=ROOT
        )
        for first in ("", lowered)
    }
    assert len(seen) == 1


def test_a_hard_limit_that_cannot_be_raised_is_named(monkeypatch):
    def refuse(*_):
        raise ValueError

    monkeypatch.setattr(resource, "setrlimit", refuse)
    low = {resource.RLIMIT_STACK: (8 << 20, 8 << 20)}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: low.get(kind, (-1, -1)))
    assert "(`ulimit -H -s`)" in low_limits()


def test_what_a_program_started_ends_with_a_killed_launcher(sandbox, tmp_path):
    def strike(line):
        held.append(os.pidfd_open(line[-2]))
        kill_the_launcher(line)

    held = []
    script = "(sleep 0.31; kill -0 $$ || sleep 60; true) & wait"
    struck(Executable(("sh", "-c", script), tmp_path, sandbox).run, strike)
    assert select.select(held, [], [], 20)[0], "the program's child is still running"
    os.close(held[0])
