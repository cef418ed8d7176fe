import os
import subprocess
import sys
import time

import pytest

from casemill_core.execution.executable import Executable
from casemill_core.execution.launcher.processes import ThreadTimes
from casemill_core.execution.launcher.stopwatch import Stopwatch
from solvers.limits import Limits

MS = 1_000_000


def timed(steps, cores=2):
    """Each step is 10 ms, and has for each thread (ms run, ms of waiting reported, runnable)."""
    stopwatch, totals, lowest = Stopwatch(0, cores), {}, []
    for number, step in enumerate(steps, 1):
        threads = {}
        for thread, (ran, waited, runnable) in step.items():
            before = totals.get(thread, (0, 0))
            totals[thread] = before[0] + ran * MS, before[1] + waited * MS
            threads[thread] = ThreadTimes(b"%d %d" % totals[thread], runnable)
        stopwatch.update(number * 10 * MS, threads)
        lowest.append(stopwatch.at_least)
    assert max(lowest) <= stopwatch.at_most
    return stopwatch.at_most / MS


ASLEEP, BUSY, QUEUED = (0, 0, False), (10, 0, True), (0, 0, True)
CROWD = dict.fromkeys(range(8), (2.5, 7.5, True))


@pytest.mark.parametrize(
    ("steps", "ms"),
    [
        ([{1: BUSY}] * 50, 500),
        ([{1: ASLEEP}] * 50, 500),
        ([{1: (2, 8, True)}] * 50, 100),
        ([{1: QUEUED}] * 49 + [{1: (10, 490, True)}], 10),
        ([{1: ASLEEP, 2: (2, 8, True)}] * 50, 100),
        ([{1: (1, 4, True), 2: (1, 4, True)}] * 50, 100),
        ([CROWD] * 50, 500),
        ([CROWD] * 50 + [{0: BUSY}] * 50, 1000),
        ([CROWD] * 50 + [{0: ASLEEP}] * 50, 1000),
        ([{0: ASLEEP}] * 50 + [CROWD] * 50, 1000),
    ],
    ids=[
        "work counts",
        "sleep counts",
        "waiting does not",
        "nor a wait that is reported late",
        "nor a worker thread's",
        "nor that of threads that take turns",
        "threads that crowd each other gain nothing",
        "nor for the work that follows",
        "nor for the sleep that follows",
        "nor for the sleep before",
    ],
)
def test_what_is_charged(steps, ms):
    assert timed(steps) == pytest.approx(ms, abs=10)


def test_on_one_core_decoy_threads_buy_no_time_and_cost_no_more_than_the_wall():
    assert timed([CROWD] * 50, cores=1) == 500


@pytest.fixture
def on_a_crowded_core():
    """The words that start a command on one core, which three other processes keep busy."""
    pinned = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    rivals = [subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) for _ in range(3)]
    yield pinned
    for rival in rivals:
        rival.kill()
        rival.wait()


@pytest.mark.parametrize("call", ["work()", "threading.Thread(target=work).start()", "in_child()"])
def test_waiting_for_a_core_is_not_held_against_a_program(on_a_crowded_core, tmp_path, call):
    code = f"""
import os, threading, time
def work():
    while time.process_time() < 0.2: pass
def in_child():
    os.wait() if os.fork() else work()
{call}
"""
    started = time.monotonic_ns()
    run = Executable((*on_a_crowded_core, sys.executable, "-Sc", code), tmp_path).run()
    assert run.detail.cpu_seconds >= 0.2
    assert 0.19e9 < run.nanoseconds < 0.7 * (time.monotonic_ns() - started)


def test_sleep_counts_towards_the_limit_and_not_as_cpu_time(tmp_path):
    run = Executable(("sh", "-c", "echo so far; sleep 600"), tmp_path).run(
        limits=Limits(seconds=0.5)
    )
    assert (run.detail.verdict, run.output) == ("time-limit", b"so far\n")
    assert run.detail.cpu_seconds * 1e9 < 0.2e9 < 0.5e9 < run.nanoseconds
