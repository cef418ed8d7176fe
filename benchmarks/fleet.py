"""Measures on real Redis and PostgreSQL, with workers already up."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from operator import sub
from pathlib import Path

from benchmarks.alone import against_baselines
from benchmarks.bench import Bench, Run
from benchmarks.report import Row
from benchmarks.workloads import WORKLOADS
from tests.support.commands import Cli, eventually
from tests.support.scene import PROBE, Scene, probe_file, tags
from tests.support.servers import PostgresServer, RedisServer, descendants

SLICE_CASES = 5000


class Fleet:
    """Workers of `slots` each, at first one for each core."""

    def __init__(
        self, bench: Bench, scene: Scene, pg: PostgresServer, redis: RedisServer, slots: int
    ) -> None:
        self.slots = slots
        self.bench, self.scene, self.postgres, self.redis = bench, scene, pg, redis
        self.workers: list[subprocess.Popen[bytes]] = []
        del scene.cli.env["PROBE_JOURNAL"]
        self.resize(len(os.sched_getaffinity(0)))

    def resize(self, count: int) -> None:
        while len(self.workers) > count:
            self.workers[-1].terminate()
            self.workers.pop().wait()
        self.workers += [self.scene.worker(self.slots) for _ in range(count - len(self.workers))]

    def run(self, problem: object, file: Path, *options: object) -> Run:
        run = self.bench.run(problem, file, *options, **self.scene.cli.env)
        return Run(run.seconds, max(run.megabytes, self.peak_megabytes()))

    def processor_seconds(self) -> tuple[float, float, float]:
        """So far, of PostgreSQL, of Redis, and of all workers together."""
        servers = self.postgres.process.pid, self.redis.process.pid
        postgres, redis = map(_processor_seconds, servers)
        return postgres, redis, sum(_processor_seconds(worker.pid) for worker in self.workers)

    def peak_megabytes(self) -> float:
        return max(peak_megabytes(worker.pid) for worker in self.workers)


@contextmanager
def fleet_on(bench: Bench, slots: int = 1, env: Mapping[str, str] | None = None) -> Iterator[Fleet]:
    with bench.scratch() as folder, PostgresServer() as postgres, RedisServer() as redis:
        urls = {"CASEMILL_DATABASE_URL": postgres.new_database(), "CASEMILL_BROKER_URL": redis.url}
        with Cli(folder, **urls, **(env or {})) as cli, Scene(cli) as scene:
            yield Fleet(bench, scene, postgres, redis, slots)


def distributed(bench: Bench) -> Iterator[Row]:
    with fleet_on(bench) as fleet:

        def run(name: str) -> Run:
            return fleet.run(WORKLOADS[name][0], bench.workload(name))

        run("judge")
        yield from against_baselines(bench, run, "distributed", (2, 1.5))


def obvious(bench: Bench) -> Iterator[Row]:
    file = bench.workload("swarm", SLICE_CASES)
    words = ("hole-of-black", file, "--cases-per-task", 1)
    script = [sys.executable, "-m", "benchmarks.obvious", file]
    name = "`run --cases-per-task 1` on {}, against the obvious design"
    with bench.scratch() as folder, RedisServer() as redis:
        with _obvious_worker(redis.url, f"sqlite:///{folder}/obvious.db?timeout=60") as env:
            theirs = partial(bench.time, script, answers=file, env=env)
            runs = bench.in_turns(partial(bench.run, *words), theirs)
        yield Row(name.format("SQLite"), runs[0], runs[1], 1)
    with fleet_on(bench) as fleet:
        url = fleet.postgres.new_database().replace("postgresql", "postgresql+psycopg")
        with _obvious_worker(fleet.redis.url.replace("/0", "/1"), url) as env:
            theirs = partial(bench.time, script, answers=file, env=env)
            runs = bench.in_turns(partial(fleet.run, *words), theirs)
        yield Row(name.format("PostgreSQL"), runs[0], runs[1], 1)


def scaling(bench: Bench) -> Iterator[Row]:
    file = bench.folder / "slow.in"
    file.write_text(probe_file(["compute 12000000"] * 100))
    file.with_suffix(".ans").write_text(tags(100))
    with fleet_on(bench) as fleet:

        def run_on(workers: int) -> Run:
            fleet.resize(workers)
            return fleet.run(PROBE, file)

        two, one = bench.in_turns(partial(run_on, 2), partial(run_on, 1), rounds=3)
        typical = next(fleet.scene.service.jobs())["timings"]["p50"] or 0
    yield Row(f"Two workers against one, on 100 cases of {typical * 1000:.0f} ms", two, one, 1.8)


def costs(bench: Bench) -> Iterator[str]:
    """What the servers spend, from which the largest fleet is estimated."""
    with fleet_on(bench) as fleet:
        sliced, swarm = bench.workload("swarm", SLICE_CASES), bench.workload("swarm")
        for unit, count, file, options in (
            ("task that shares a commit", SLICE_CASES, sliced, ("--cases-per-task", 1)),
            ("case in a large task", WORKLOADS["swarm"][1], swarm, ()),
        ):
            before = fleet.processor_seconds()
            fleet.run("hole-of-black", file, *options)
            spent = map(sub, fleet.processor_seconds(), before)
            postgres, redis, _ = (seconds / count * 1e6 for seconds in spent)
            yield f"Processor time per {unit}: PostgreSQL {postgres:.1f} µs, Redis {redis:.3g} µs"


def fairness(bench: Bench) -> Iterator[str]:
    with fleet_on(bench) as fleet:
        cli, service = fleet.scene.cli, fleet.scene.service
        huge = cli("submit", "hole-of-black", bench.workload("swarm", copies=10)).stdout.strip()
        eventually(lambda: fleet.scene.done(huge), "the huge job to start")
        fleet.run("runaway-robot", bench.workload("judge"))
        small = next(service.jobs())
        if service.job(huge)["state"] != "running":
            sys.exit("the huge job ended before the small one")
        start, end = (datetime.fromisoformat(small[f"{at}_at"]) for at in ("created", "finished"))
    seconds = (end - start).total_seconds()
    yield f"A job of 100 cases behind one of ten million ended in {seconds:.2f} s (target: 3 s)"


@contextmanager
def _obvious_worker(broker_url: str, database_url: str) -> Iterator[dict[str, str]]:
    env = {"OBVIOUS_BROKER_URL": broker_url, "OBVIOUS_DATABASE_URL": database_url}
    celery = [sys.executable, "-m", "celery", "-A", "benchmarks.obvious"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | env}
    with subprocess.Popen([*celery, "worker"], **quiet) as worker:
        try:
            ping = partial(subprocess.call, [*celery, "inspect", "ping"], **quiet)
            eventually(lambda: ping() == 0, "the obvious design's worker")
            yield env
        finally:
            worker.terminate()


def peak_megabytes(root: int) -> float:
    """Of the largest among the process and its descendants."""
    peaks = [0]
    for pid in (root, *descendants(root)):
        with suppress(OSError, IndexError):  # It has ended meanwhile.
            peaks.append(int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]))
    return max(peaks) / 1024


def _processor_seconds(root: int) -> float:
    """Of the process and its descendants, also those that have ended."""
    ticks = 0
    for pid in (root, *descendants(root)):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
