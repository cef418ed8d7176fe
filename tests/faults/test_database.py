"""The database crashes, fills up or is shared, and submitters die."""

import os
import subprocess
import sys
import time

import psycopg
import pytest
from sqlalchemy import func, select

from db import schema
from db.database import Database
from tests.support.commands import CASES, ROOT, eventually
from tests.support.needs import missing, program
from tests.support.scene import PROBE, QUICK, probe_file, tags

SAMPLE = CASES / "nightmare-ii.sample.in"
ANSWERS = SAMPLE.with_suffix(".ans").read_text()


def rows(scene, table):
    database = Database(scene.service.settings.database_url)
    with database.reading() as connection:
        count = connection.scalar(select(func.count()).select_from(table))
    database.close()
    return count


def has_a_waiter(url, since):
    """Whether a command that connected after that time has gone on asking for a second."""
    query = (
        "SELECT 1 FROM pg_stat_activity WHERE application_name = 'casemill'"
        " AND backend_start > to_timestamp(%s) AND query_start > backend_start + interval '1 s'"
    )
    with psycopg.connect(url) as connection:
        return connection.execute(query, [since]).fetchone()


def test_postgres_crashes_and_returns(scene, postgres_server, postgres_url):
    workers = [scene.worker(), scene.worker()]
    job = scene.halfway(slots=2)
    # A command that has never reached the database gives up after 20 s, which a restart can take.
    started = time.time()
    waiter = scene.cli.start("result", job, "--wait")
    eventually(lambda: has_a_waiter(postgres_url, started), "the waiter to reach the database")
    postgres_server.crash()
    try:
        scene.gate.touch()
        assert "cannot reach the database" in scene.cli("status", job, code=3).stderr
        eventually(lambda: "again for 600 s" in waiter.log.read_text(), "the waiter to notice")
    finally:
        postgres_server.start()
    scene.ends_whole(job)
    assert (waiter.stdout.read().decode(), waiter.wait()) == (tags(40), 0)
    assert [worker.poll() for worker in workers] == [None, None]


FROZEN_WRITER = """
import os, signal, sys
from db import schema
from db.database import Database
with Database(sys.argv[1], 2, for_worker=True).writing() as connection:
    leased = schema.tasks.select().where(schema.tasks.c.state == "leased")
    connection.execute(leased.with_for_update())
    cursor = connection.connection.driver_connection.cursor()
    copy = cursor.copy("COPY totals FROM STDIN")
    if sys.argv[2] == "in a statement":
        copy.__enter__()
    print("locked", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.parametrize("where", ["between statements", "in a statement"])
def test_a_process_frozen_inside_a_transaction_loses_its_locks(scene, postgres_url, where):
    first = scene.worker()
    job = scene.halfway(slots=1)
    scene.kill(first)
    command = [sys.executable, "-c", FROZEN_WRITER, postgres_url, where]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as frozen:
        try:
            assert frozen.stdout.readline() == b"locked\n"
            scene.worker()
            scene.ends_whole(job)
        finally:
            frozen.kill()


def test_embedded_runs_share_one_new_sqlite_file_and_wait_only_for_their_own(local_scene):
    cli = local_scene.cli
    (cli.folder / "stuck.in").write_text(probe_file([local_scene.held] * 4))
    stuck = cli.start("run", PROBE, "stuck.in")
    file = CASES / "hole-of-black.random.in"
    runs = [cli.start("run", "auto", file, "--cases-per-task", 2) for _ in range(4)]
    for run in runs:
        assert run.stdout.read() == file.with_suffix(".ans").read_bytes(), run.log.read_text()
        assert run.wait() == 0
    assert stuck.poll() is None
    local_scene.gate.touch()
    assert (stuck.stdout.read().decode(), stuck.wait()) == (tags(4), 0)
    for job in local_scene.service.jobs():
        assert len({case["worker"] for case in local_scene.service.cases(job["id"])}) == 1


@pytest.mark.parametrize("which", ["scene", "local_scene"])
def test_a_dead_submitters_half_job_never_shows_and_is_cleared_away(request, which):
    scene = request.getfixturevalue(which)
    scene.worker()
    words = ("submit", PROBE, "-", "--cases-per-task", 1)
    submitter = scene.cli.start(*words, stdin=subprocess.PIPE)
    submitter.stdin.write(probe_file(["echo " + "x" * 200] * 5000).encode())
    submitter.stdin.flush()
    eventually(lambda: rows(scene, schema.inputs), "part of the upload to be stored")
    # A submitter that is only slow keeps its upload, for longer than a dead one's would last.
    time.sleep(5.5)
    assert rows(scene, schema.inputs)
    assert scene.cli.json("jobs") == []

    scene.kill(submitter)
    eventually(lambda: not rows(scene, schema.jobs), "the upload to be cleared away")
    assert (rows(scene, schema.inputs), rows(scene, schema.tasks), scene.starts()) == (0, 0, [])


@pytest.fixture
def small_disk(cli):
    """Puts CASEMILL_HOME on 4 MB that only the commands of this test can see."""
    home = cli.folder / "home"
    home.mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo ready && exec cat'
    command = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"ready\n":
            missing("this user may not mount a tmpfs in a namespace")
        namespaces = ["--user", "--mount", "--preserve-credentials", f"--wd={cli.folder}"]
        cli.prefix = [program("nsenter"), f"--target={holder.pid}", *namespaces]
        yield lambda size: subprocess.run(
            [*cli.prefix, "mount", "-o", f"remount,size={size}", home], check=True
        )


def test_a_full_disk_refuses_an_upload_and_keeps_earlier_jobs(cli, small_disk):
    assert cli("run", "auto", SAMPLE).stdout == ANSWERS
    big = probe_file(["echo " + os.urandom(500).hex()] * 10_000)
    refusal = cli("submit", PROBE, "-", stdin=big, code=5)
    assert (refusal.stdout, "is full" in refusal.stderr) == ("", True)
    assert len(cli.json("jobs")) == 1
    assert cli("result", "last").stdout == ANSWERS
    assert cli("run", PROBE, "-", stdin=probe_file([QUICK] * 3)).stdout == tags(3)


def test_a_disk_that_fills_during_a_run_stops_it_and_loses_nothing(cli, small_disk):
    many = "2\nOO\nOO\n0 1\n" * 100_000 + "0\n"
    stopped = cli("run", "hole-of-black", "-", stdin=many, code=5)
    assert stopped.stdout == ""
    assert "is full" in stopped.stderr
    assert "casemill resume" in stopped.stderr
    small_disk("64m")
    cli.env["CASEMILL_LEASE_SECONDS"] = "2"
    assert cli("resume", "last").stdout == "Wodex lost the game!\n" * 100_000


def fill(cli):
    """Take all the room that is left, as another program would."""
    script = 'cat /dev/zero >> "$0/filler"; exit 0'
    subprocess.run([*cli.prefix, "sh", "-c", script, cli.folder / "home"], capture_output=True)


def used_megabytes(cli):
    command = [*cli.prefix, "du", "-sm", "--exclude=filler", cli.folder / "home"]
    return int(subprocess.check_output(command).split()[0])


@pytest.mark.parametrize("removal", [("delete", "last"), ("prune", "--older-than", "0s")])
def test_on_a_disk_with_no_byte_free_jobs_can_be_read_and_removed(cli, small_disk, removal):
    small_disk("80m")
    # Long tags, so that the job is large both in its input and in its rows.
    tagged = [os.urandom(300).hex() for _ in range(20_000)]
    output = cli("run", PROBE, "-", stdin="".join(f"{tag} echo 0\n" for tag in tagged)).stdout
    assert used_megabytes(cli) > 24
    fill(cli)
    assert cli("result", "last").stdout == output
    refused = cli("submit", "auto", SAMPLE, code=5)
    assert "is full" in refused.stderr
    cli(*removal)
    assert (cli.json("jobs"), used_megabytes(cli) < 5) == ([], True)
    assert cli("run", "auto", SAMPLE).stdout == ANSWERS
