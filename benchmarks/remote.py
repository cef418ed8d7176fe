"""Many uploaded programs, judged over HTTP in the sandbox, against the same runs with nothing."""

import itertools
import random
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from benchmarks.bench import Bench, Run
from benchmarks.fleet import Fleet, fleet_on
from benchmarks.programs import PYTHON
from benchmarks.report import Row
from casemill import Client
from tests.api.serving import Server

PROGRAMS, TESTS, NUMBERS = 100, 20, 1000
_ROUNDS = 2


def remote(bench: Bench) -> Iterator[Row | str]:
    """Each round has new programs, so nothing is built beforehand. Each job sends the tests."""
    if not shutil.which("bwrap"):
        print("remote was not measured: it needs bubblewrap", file=sys.stderr)
        return
    with bench.scratch() as folder, _installation(bench) as (fleet, client):
        tests, serial = _tests(folder / "tests"), itertools.count()
        zipped = Path(shutil.make_archive(str(tests), "zip", tests))

        def programs() -> list[Path]:
            paths = [folder / f"sum{next(serial)}.py" for _ in range(PROGRAMS)]
            for path in paths:
                path.write_text(f"print(sum(map(int, input().split())))  # {path.stem}\n")
            return paths

        def ours() -> Run:
            paths, began = programs(), time.monotonic()
            jobs = client.wait([client.judge(zipped, path) for path in paths])
            seconds = time.monotonic() - began
            if any(job.report()["accepted"] != TESTS for job in jobs):
                sys.exit("a right program was not accepted")
            return Run(seconds, fleet.peak_megabytes())

        def bare() -> Run:
            runs = itertools.product(programs(), sorted(tests.glob("*.in")))
            (folder / "runs").write_text("".join(f"{path}\n{test}\n" for path, test in runs))
            each = ("sh", "-c", f'exec {PYTHON} "$0" < "$1"')
            words = ["xargs", "-P", len(fleet.workers), "-d", "\n", "-n", 2, *each]
            return bench.time(words, stdin=folder / "runs")

        runs = bench.in_turns(ours, bare, rounds=min(bench.rounds, _ROUNDS))
        name = f"{PROGRAMS} Python programs by {TESTS} tests over HTTP, against bare `xargs -P`"
        yield Row(name, runs[0], runs[1], 1.5, at_most=True)
        size = sum(path.stat().st_size for path in tests.iterdir())
        if (stored := _stored_test_bytes(fleet)) != size:
            sys.exit(f"the tests have {size:,} bytes, but the database holds {stored:,} for them")
        yield f"The database holds the tests' {size:,} bytes once."


@contextmanager
def _installation(bench: Bench) -> Iterator[tuple[Fleet, Client]]:
    with fleet_on(bench) as fleet:
        cores, cli = len(fleet.workers), fleet.scene.cli
        fleet.resize(0)
        cli.env["CASEMILL_ALLOW_CODE"] = "1"
        fleet.resize(cores)
        with Server(cli) as server:  # type: ignore[no-untyped-call]
            yield fleet, server.client


def _tests(folder: Path) -> Path:
    folder.mkdir()
    draw = random.Random(1)
    for test in range(1, TESTS + 1):
        numbers = [draw.randrange(10**9) for _ in range(NUMBERS)]
        (folder / f"{test}.in").write_text(" ".join(map(str, numbers)) + "\n")
        (folder / f"{test}.ans").write_text(f"{sum(numbers)}\n")
    return folder


def _stored_test_bytes(fleet: Fleet) -> int:
    query = "SELECT sum(length(data)) FROM bundle_files WHERE path NOT LIKE '%.py'"
    with psycopg.connect(fleet.scene.cli.env["CASEMILL_DATABASE_URL"]) as database:
        return int(database.execute(query).fetchall()[0][0])
