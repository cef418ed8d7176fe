"""Databases that the second release wrote must open, and their unfinished jobs must end."""

import json
import re

import pytest

from casemill import Client, IdempotencyError
from casemill_core.grading.report import JudgedTest, Report
from tests.api.serving import Server
from tests.release import samples, second_samples
from tests.release.restoring import UNENDED, Restorer, assert_reads_as_released, count, execute
from tests.release.samples import command
from tests.release.second_samples import ADMIN_TOKEN, JOBS, printed, submit
from tests.support.commands import eventually
from tests.teams.team import WEBHOOKS, Receiver


@pytest.fixture(params=["sqlite", "postgres"])
def restore(request):
    return Restorer("0002", request)


def outcome(shown):
    """What must not depend on which release ran the job."""
    job, report = shown["job"], shown["report"] or {}
    verdicts = [case["verdict"] for case in shown["cases"]]
    output = shown["output"] if job["kind"] == "solve" else None
    return job["state"], job["verdict"], report.get("accepted"), verdicts, output


def test_the_databases_hold_a_job_at_each_stage(restore):
    for label, (_, _, stages) in JOBS.items():
        for stage in stages.split():
            job = restore.printed[f"{label}: {stage}"]["job"]
            assert (job["stage"], job["finished_at"]) == (stage, None), label


def test_every_job_and_problem_reads_as_the_release_printed_it(restore):
    restore()
    # A run or a check that was under way starts afresh, so only its end is compared.
    restarted = [label for label in restore.printed if re.search("(solver|check): (?!done)", label)]
    assert_reads_as_released(restore.printed, printed, restarted)
    for then in restore.printed.values():
        if report := printed(then["job"])["report"]:
            assert report.keys() == Report.__annotations__.keys()
            assert all(test.keys() == JudgedTest.__annotations__.keys() for test in report["tests"])
    problems = json.loads(command("problems", "--json")[1])
    for then in restore.kept["problems"]:
        assert any(then.items() <= now.items() for now in problems), then


def test_a_server_takes_over_the_jobs_keys_tokens_and_webhooks(restore, cli, monkeypatch):
    url, released = restore(), restore.printed
    ids = {label: shown["job"]["id"] for label, shown in released.items()}
    second_samples.write_files(cli.folder)
    monkeypatch.chdir(cli.folder)
    cli.env.update(WEBHOOKS, CASEMILL_DATABASE_URL=url, CASEMILL_TOKEN=ADMIN_TOKEN)
    with Receiver(lambda message: 204) as receiver:
        execute(url, f"UPDATE jobs SET webhook = '{receiver.url}' WHERE webhook IS NOT NULL")
        for stage in "split", "cases":
            resumed = cli("resume", ids[f"local solver: {stage}"], "--pack", "slow.py")
            assert resumed.stdout == released["shared solver: done"]["output"]
        with Server(cli, "--allow-code", "--concurrency", 2) as server:
            member = Client(server.url, restore.kept["token"])
            # That one sets a tolerance, which only an admin may do on a published problem.
            for label in JOBS.keys() - {"judging"}:
                assert submit(member, label, idempotency_key=label).id == ids[f"{label}: done"]
            with pytest.raises(IdempotencyError):
                submit(member, "check", idempotency_key="check", ignore_case=True)
            anew = {label: submit(server.client, label) for label in ("judging", "published pack")}
            eventually(lambda: count(url, UNENDED) == 0, "the old jobs to end", seconds=300)
            hooked = [member.job(ids[each]) for each in ("judging: queued", "published pack: told")]
            eventually(
                lambda: all(job.refresh().record["webhook"]["delivered_at"] for job in hooked),
                "the webhooks",
            )
            for label, job_id in ids.items():
                assert server.http.get(f"/jobs/{job_id}").status_code == 200, label

    jobs = {job["id"]: job for job in samples.job_records()}
    # Its program was on its user's disk, so nobody can finish it.
    assert jobs[ids.pop("local judging: whole")]["state"] == "cancelled"
    for label, job_id in [*ids.items(), *((label, job.id) for label, job in anew.items())]:
        twin = label.partition(":")[0].replace("local", "shared")
        assert outcome(printed(jobs[job_id])) == outcome(released[f"{twin}: done"]), label
