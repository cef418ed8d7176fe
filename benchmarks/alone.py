"""Measures that need no server: `solve`, and embedded `run`."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.bench import CASEMILL, HERE, Bench, Run, together
from benchmarks.report import Row
from benchmarks.workloads import WORKLOADS

BIG_THREE = ("hole", "robot", "nightmare")
SOLVE_TARGETS = {"hole": 15, "robot": 25, "nightmare": 10, "swarm": 8, "judge": None}


def solve(bench: Bench) -> Iterator[Row]:
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    for name, target in SOLVE_TARGETS.items():
        file = bench.workload(name)
        words = [*one_core, CASEMILL, "solve", WORKLOADS[name][0]]
        ours, theirs = bench.in_turns(
            partial(bench.time, words, file, file), partial(bench.baseline, name, one_core)
        )
        megabytes = 32 if name == "judge" else 64
        yield Row(
            f"`solve` {name}", ours, theirs, target, megabytes=megabytes, charted=bool(target)
        )


def against_baselines(
    bench: Bench, run: Callable[[str], Run], where: str, targets: tuple[float, float]
) -> Iterator[Row]:
    for names, target in zip((BIG_THREE, ("swarm",)), targets, strict=True):
        runs = bench.in_turns(*(partial(how, n) for n in names for how in (run, bench.baseline)))
        name = f"`run` {' + '.join(names)}, {where}"
        yield Row(name, together(runs[::2]), together(runs[1::2]), target, True, charted=True)


def embedded(bench: Bench) -> Iterator[Row]:
    def run(name: str) -> Run:
        return bench.run(WORKLOADS[name][0], bench.workload(name))

    run("judge")
    yield from against_baselines(bench, run, "embedded", (0.2, 0.8))


def start(bench: Bench) -> Iterator[Row]:
    sample = HERE.parent / "tests" / "data" / "cases" / "nightmare-ii.sample.in"
    imports = [sys.executable, "-c", "from celery import Celery; import sqlalchemy.orm"]
    ours, theirs = bench.in_turns(
        partial(bench.run, "nightmare-ii", sample),
        partial(bench.time, imports),
        rounds=3 * bench.rounds,
    )
    yield Row("`run` a sample, against importing Celery and the ORM", ours, theirs, 2, True)


def size(bench: Bench) -> Iterator[Row]:
    gigabyte, usual = bench.workload("hole", copies=10), bench.workload("hole")
    solving = [CASEMILL, "solve", "hole-of-black"]
    ways: list[tuple[str, int, Callable[..., Run]]] = [
        ("solve", 64, lambda file: bench.time(solving, file, file)),
        ("run", 250, partial(bench.run, "hole-of-black")),
    ]
    for command, megabytes, way in ways:
        large, small = bench.in_turns(partial(way, gigabyte), partial(way, usual), rounds=1)
        name = f"`{command}` a 1 GB file, against ten times hole"
        yield Row(name, large, together([small] * 10), 1.5, True, megabytes)

    run = partial(bench.run, "hole-of-black")
    large, small = run(bench.workload("swarm", copies=10)), run(bench.workload("swarm"))
    name = "`run` ten million cases, against ten times swarm"
    yield Row(name, large, together([small] * 10), 1.5, True)

    with bench.scratch() as many, bench.scratch() as few:
        run(bench.workload("swarm"), CASEMILL_HOME=str(many))
        run(bench.workload("swarm", 100), CASEMILL_HOME=str(few))
        status = partial(bench.time, [CASEMILL, "status", "last"])
        large, small = bench.in_turns(
            *(partial(status, env={"CASEMILL_HOME": str(home)}) for home in (many, few))
        )
    yield Row("`status` of a million cases, against 100", large, small, 1.5, True)
