"""Makes the databases in tests/data/release with the code of the first release.

    git worktree add ../casemill-0.1.0 663baa2
    (cd ../casemill-0.1.0 && python setup.py build_ext --inplace)
    python -m tests.release.make_databases ../casemill-0.1.0

Every row is written by that release's own commands. An unfinished state is what a command leaves
when it is killed at that point. The results are committed, and need never be made again.
"""

import gzip
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psycopg

from tests.release import samples
from tests.support.servers import PostgresServer

#: Does something else wrong for each of these numbers. 8 is wrong only after 7.
PROGRAM = """\
import os, time
last = None
for case in range(1, int(input()) + 1):
    n = int(input())
    if n == 9: os.abort()
    if n == 10: time.sleep(600)
    if n == 11: hoard = b"x" * (200 << 20); time.sleep(1)
    if n != 12: print(f"Case #{case}:", n * n + (n == 3) + ((last, n) == (7, 8)))
    last = n
"""
FILES = {
    "program.py": PROGRAM,
    "right.in": "6\n1\n2\n4\n6\n14\n15\n",
    "wrong.in": "6\n1\n3\n7\n8\n4\n6\n",
    "every.in": "10\n1\n3\n7\n8\n9\n10\n11\n12\n13\n2\n",
    "unlucky.in": "6\n1\n13\n4\n6\n14\n15\n",
    "wrong.out": "Case #1: 1\nCase #2: 5\nCase #3: 16\nCase #4: 36\nCase #5: 196\n",
    "right.ans": "".join(f"Case #{k}: {n * n}\n" for k, n in enumerate([1, 2, 4, 6, 14, 15], 1)),
    "empty.in": "0\n",
    "many.in": samples.SOLVE_JOBS["built-in"][1] * 25,
}


def die():
    os.killpg(0, signal.SIGKILL)


def while_uploading():
    from db.uploads import Upload

    Upload.accept = lambda self, pieces, fingerprint: (self.add(pieces), die())


def once_queued():
    from db.uploads import Upload

    accept = Upload.accept
    Upload.accept = lambda *args: (accept(*args), die())


def while_running():
    from worker.runner import Runner

    solve, command = Runner._solve, os.getpid()

    def stop_at_the_fourth_case(self, problem, claimed, batch):
        if batch.first >= 4:
            time.sleep(3)  # Lets the earlier results reach the database.
            os.kill(command, signal.SIGKILL)
            die()
        return solve(self, problem, claimed, batch)

    Runner._solve = stop_at_the_fourth_case


def while_deleting():
    from db import removal

    step = removal._step
    removal._step = lambda *args: (step(*args), die())


def run(*words, killed=None):
    """Run one of the release's commands in a process group of its own."""
    from casemill.cli import main

    if not (pid := os.fork()):
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.argv = ["casemill", *map(str, words)]
        if killed:
            killed()
        try:
            main()
        except SystemExit as stop:
            os._exit(stop.code)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in ([-signal.SIGKILL] if killed else [0, 1]), (words, code)


def newest():
    return samples.job_records()[0]["id"]


def fill():
    """Store jobs of each kind in each state. Returns the ids of the visible ones, by label."""
    ids = {}

    def keep(label, *words, killed=None):
        run(*words, killed=killed)
        ids[label] = newest()

    def each_state(kind, good, failing):
        good, failing = (*good, "--concurrency", 2), (*failing, "--concurrency", 2)
        keep(f"{kind} done", *good)
        keep(f"{kind} failed", *failing)
        keep(f"{kind} queued", *good, killed=once_queued)
        keep(f"{kind} running", *good, killed=while_running)
        keep(f"{kind} cancelled", *good, killed=while_running)
        run("cancel", newest())
        run(*good, killed=while_uploading)
        run(*good)
        run("delete", newest(), killed=while_deleting)

    for name, text in FILES.items():
        Path(name).write_text(text)
    for kind, (problem, good, failing) in samples.SOLVE_JOBS.items():
        Path(f"{kind}.in").write_text(good)
        Path("failing.in").write_text(failing)
        limit = ("--time-limit", "1e-9") if kind == "built-in" else ()
        each_state(kind, ("run", problem, f"{kind}.in"), ("run", problem, "failing.in", *limit))
        keep(f"{kind} keyed", "submit", problem, f"{kind}.in", "--idempotency-key", kind)
    keep("no cases", "run", "hole-of-black", "empty.in")
    keep("shared tasks", "run", "runaway-robot", "many.in", "--cases-per-task", 64)

    check = ("check", "squares")
    program = ("--program", f"{sys.executable} program.py", "--time-limit", 5, "--memory-limit", 99)
    each_state("program", (*check, "right.in", *program), (*check, "every.in", *program))
    keep("program wrong", *check, "wrong.in", *program)
    output = ("--output", "wrong.out")
    each_state("output", (*check, "right.in", *output), (*check, "unlucky.in", *output))
    keep("output expected", *check, "right.in", *output, "--expect", "right.ans")
    return ids, {}


def record(name, url, connect, fill, printed):
    os.environ["CASEMILL_DATABASE_URL"] = url
    ids, more = fill()
    # As on a machine that has been off since: every lease has run out, whatever the reader's clock.
    with closing(connect()) as connection:
        for table in ("jobs", "tasks", "workers"):
            connection.execute(f"UPDATE {table} SET due_at = 1 WHERE due_at IS NOT NULL")
        connection.commit()
    jobs = {job["id"]: job for job in samples.job_records()}
    shown = {label: printed(jobs[job]) for label, job in ids.items()}
    save(f"{name}.json.gz", json.dumps({"jobs": shown, **more}, indent=1).encode())


def save(name, data):
    (samples.DATA / name).write_bytes(gzip.compress(data, mtime=0))


def main(release, schema, *makers):
    sys.path[:0] = [str(release), str(samples.PROBLEMS)]
    import casemill.cli.running

    assert Path(casemill.__file__).is_relative_to(release)
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as postgres:
        os.chdir(folder)
        # Leases outlast this script, so that no command clears away what an earlier one left.
        os.environ.update(samples.ENVIRONMENT, CASEMILL_HOME=folder, CASEMILL_LEASE_SECONDS="3600")

        file = Path(folder, "casemill.db")
        record(f"{schema}-sqlite", f"sqlite:///{file}", partial(sqlite3.connect, file), *makers)
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        save(f"{schema}-sqlite.db.gz", file.read_bytes())

        url = postgres.new_database()
        record(f"{schema}-postgres", url, partial(psycopg.connect, url), *makers)
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
        # Plain SQL for any version of the server: no commands of psql, and no session settings.
        dump = re.sub(r"(?m)^(\\|--|SET |SELECT pg_catalog.set_config).*\n", "", dump)
        save(f"{schema}-postgres.sql.gz", dump.encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), "0001", fill, samples.printed)
