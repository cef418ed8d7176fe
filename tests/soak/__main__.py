"""Strikes running jobs with random faults, on real Redis and PostgreSQL, and checks each output."""

import argparse
import random
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import zip_longest
from pathlib import Path

import psycopg

from casemill.records import ENDED_STATES
from tests.soak.faults import Faults
from tests.soak.jobs import submit_some
from tests.support.commands import Cli, eventually
from tests.support.scene import Scene
from tests.support.servers import PostgresServer, RedisServer

LEASE_SECONDS = 2
# Not offered, so that a new worker does not spend seconds on trying them.
UNUSED_LANGUAGES = "".join(
    f'[{name}]\ntest = ""\n' for name in ("cpp", "pypy", "java", "rust", "go", "javascript")
)
# Apart from the job's own counters: the results, and the cases that ended tasks say they stored.
COUNTS = """
SELECT (SELECT count(*) FROM cases WHERE job = key) +
       (SELECT coalesce(sum(last_case - first_case + 1), 0) FROM case_blocks WHERE job = key),
       (SELECT coalesce(sum(last_case - first_case + 1 - retried), 0) FROM tasks
        WHERE job = key AND state = 'ended'),
       done + failed
FROM jobs WHERE id = %s
"""


def wait_for(scene, jobs, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if all(job["state"] in ENDED_STATES for job in scene.service.jobs_with_ids(jobs)):
            return
        time.sleep(0.05)


def audit(scene, job, expected, tally):
    record = scene.service.job(job)
    total = record["cases"]["total"] or 0
    with psycopg.connect(scene.service.settings.database_url) as connection:
        counts = connection.execute(COUNTS, [job]).fetchone()
    tally["jobs"] += 1
    tally["cases"] += total
    tally["stuck jobs"] += record["state"] not in ENDED_STATES
    if record["error"]:
        tally["failed stages"] += 1
        print(record["error"]["message"], file=sys.stderr)
    tally["lost"] += total - min(counts)
    tally["doubled"] += max(0, max(counts) - total)
    if expected.output is not None:
        got = b"".join(scene.service.output(job, partial=True)).decode().splitlines()
        tally["wrong"] += sum(a != b for a, b in zip_longest(got, expected.output.splitlines()))
    if expected.wrong_cases is not None:
        verdicts = {case["case"]: case["verdict"] for case in scene.service.cases(job, "bad")}
        tally["checks"] += 1
        tally["false verdicts"] += verdicts != dict.fromkeys(expected.wrong_cases, "wrong-answer")
        verdict = "wrong-answer" if expected.wrong_cases else "accepted"
        tally["false verdicts"] += record["verdict"] != verdict
    scene.service.delete(job)


def soak(scene, faults, rng, seconds):
    tally, waits = Counter(), defaultdict(list)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        jobs = submit_some(scene, rng)
        time.sleep(rng.uniform(0.1, 0.5))
        fault = rng.choice(faults.all)
        fault()
        mended_at = time.monotonic()
        wait_for(scene, list(jobs))
        waits[fault.__name__.removeprefix("strike_")].append(time.monotonic() - mended_at)
        for job, expected in jobs.items():
            audit(scene, job, expected, tally)
    tally["workers that ended"] = sum(worker.poll() is not None for worker in faults.workers)
    return tally, waits


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the faults' names")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as pg, RedisServer() as redis:
        settings = {
            "CASEMILL_DATABASE_URL": pg.new_database(),
            "CASEMILL_BROKER_URL": redis.url,
            "CASEMILL_LEASE_SECONDS": str(LEASE_SECONDS),
            "CASEMILL_ALLOW_CODE": "1",
            "CASEMILL_LANGUAGES": f"{folder}/languages.toml",
        }
        Path(settings["CASEMILL_LANGUAGES"]).write_text(UNUSED_LANGUAGES)
        with Cli(Path(folder), **settings) as cli, Scene(cli) as scene:
            faults = Faults(scene, redis, pg, rng, 2)
            faults.all = [each for each in faults.all if re.search(options.only, each.__name__)]
            tally, waits = soak(scene, faults, rng, options.seconds)
            with psycopg.connect(settings["CASEMILL_DATABASE_URL"], autocommit=True) as connection:
                left = "SELECT FROM jobs"
                eventually(lambda: not connection.execute(left).rowcount, "half uploads to go")

    print(f"{'fault':<20} {'times':>5}  longest time from its end to the end of its jobs")
    for name, seconds in sorted(waits.items()):
        print(f"{name.replace('_', ' '):<20} {len(seconds):>5}  {max(seconds):.1f} s")
    print(f"seed {options.seed}, lease {LEASE_SECONDS} s:", end=" ")
    print(", ".join(f"{count:,} {what}" for what, count in tally.items()))
    return any(count for what, count in tally.items() if what not in ("jobs", "cases", "checks"))


sys.exit(main())
