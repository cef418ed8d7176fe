"""Databases that the first release wrote must open, and hold what they held."""

import multiprocessing
import os
import signal
from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

from tests.release import samples
from tests.release.restoring import UNENDED, Restorer, assert_reads_as_released, count, cut_to
from tests.release.samples import command
from tests.support.commands import eventually

KILLS = 6


@pytest.fixture(params=["sqlite", "postgres"])
def restore(request, monkeypatch):
    monkeypatch.setenv("CASEMILL_PROBLEMS", str(samples.PROBLEMS))
    monkeypatch.syspath_prepend(samples.PROBLEMS)
    return Restorer("0001", request)


def test_the_databases_hold_every_state_and_verdict(restore):
    states = {"queued", "running", "done", "failed", "cancelled"}
    for kind in (*samples.SOLVE_JOBS, "program", "output"):
        assert {restore.printed[f"{kind} {state}"]["job"]["state"] for state in states} == states
    verdicts = {case["verdict"] for shown in restore.printed.values() for case in shown["cases"]}
    assert len(verdicts - {None}) == 8
    url = restore()
    assert count(url, "jobs WHERE state = 'uploading'") == 5
    assert count(url, "jobs WHERE state = 'deleting'") == 5
    assert count(url, "tasks WHERE state = 'leased'") >= 5


def test_every_job_reads_as_the_release_printed_it(restore):
    restore()
    assert_reads_as_released(restore.printed)


def test_a_stored_idempotency_key_still_finds_its_job(restore, tmp_path, monkeypatch):
    restore()
    monkeypatch.chdir(tmp_path)
    for kind, (problem, text, _) in samples.SOLVE_JOBS.items():
        (tmp_path / f"{kind}.in").write_text(text)
        again = command("submit", problem, f"{kind}.in", "--idempotency-key", kind)
        assert again == (0, restore.printed[f"{kind} keyed"]["job"]["id"] + "\n")


def test_unfinished_jobs_end_and_abandoned_ones_are_cleared_away(restore, cli):
    url, released = restore(), restore.printed
    ids = {label: shown["job"]["id"] for label, shown in released.items()}
    for kind in samples.SOLVE_JOBS:
        assert command("retry", ids[f"{kind} cancelled"], "--no-wait")[0] == 0
    assert command("retry", ids["built-in failed"], "--no-wait", "--time-limit", 60)[0] == 0

    settings = {**samples.ENVIRONMENT, "CASEMILL_DATABASE_URL": url, "CASEMILL_LEASE_SECONDS": "2"}
    cli.start("worker", "--concurrency", 2, env=settings)
    eventually(lambda: count(url, UNENDED) == 0, "the old jobs to end", seconds=180)

    assert count(url, "jobs") == len(released)
    jobs = {job["id"]: job for job in samples.job_records()}
    for kind in samples.SOLVE_JOBS:
        for state in ("queued", "running", "cancelled", "keyed"):
            assert command("result", ids[f"{kind} {state}"]) == (
                0,
                released[f"{kind} done"]["output"],
            )
    assert command("result", ids["built-in failed"]) == (0, released["built-in done"]["output"])
    # The release stored no check's program, so nobody can finish one.
    for label in ("program queued", "program running", "output queued", "output running"):
        now = samples.printed(jobs[ids[label]])
        assert now["job"]["state"] == "cancelled"
        ended = [case for case in released[label]["cases"] if case["state"] != "pending"]
        assert cut_to(ended, [case for case in now["cases"] if case["state"] != "pending"]) == ended


def test_an_upgrade_that_is_killed_half_way_loses_nothing(restore):
    restore()
    statements = []
    with on_each_write(statements.append):
        samples.job_records()

    restore()
    for nth in sorted({1 + (len(statements) - 1) * kill // KILLS for kill in range(KILLS + 1)}):
        opener = multiprocessing.get_context("fork").Process(target=open_and_die, args=(nth,))
        opener.start()
        opener.join()
        assert opener.exitcode == -signal.SIGKILL, statements[nth - 1]
    assert_reads_as_released(restore.printed)


def open_and_die(nth):
    """Be killed right after the `nth` statement that changes the database."""
    seen = []

    def count_down(statement):
        seen.append(statement)
        if len(seen) == nth:
            os.kill(os.getpid(), signal.SIGKILL)

    with on_each_write(count_down):
        samples.job_records()


@contextmanager
def on_each_write(call):
    def listener(_connection, _cursor, statement, *_):
        if statement.split()[0].upper() in (
            "ALTER",
            "CREATE",
            "DROP",
            "INSERT",
            "UPDATE",
            "DELETE",
        ):
            call(statement)

    event.listen(Engine, "after_cursor_execute", listener)
    try:
        yield
    finally:
        event.remove(Engine, "after_cursor_execute", listener)
