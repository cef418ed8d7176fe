import pytest
from sqlalchemy import func, select, update

from casemill.errors import UsageError
from casemill.settings import Settings
from casemill_core.execution import cache
from db import schema
from db.retention import remove_oldest
from tests.support.commands import eventually
from tests.teams.team import NO_CASES, ONE_CASE, Team

DAY = 86_400


def age(team, job, days):
    jobs = schema.jobs
    earlier = {name: jobs.c[name] - days * DAY for name in ("created_at", "finished_at")}
    with team.database.writing() as connection:
        connection.execute(update(jobs).where(jobs.c.id == job).values(earlier))
    return job


def ids(team):
    return {job["id"] for job in team.service.jobs()}


def cancelled(team):
    return team.service.cancel(team.submit())["id"]


def test_only_jobs_that_ended_long_ago_go_and_the_oldest_first(team):
    old, older = age(team, team.submit(NO_CASES), 31), age(team, cancelled(team), 40)
    staying = {
        age(team, team.submit(NO_CASES), 29),
        age(team, team.submit(), 50),
        team.service.retry(age(team, cancelled(team), 50))["id"],
        age(team, team.submit(NO_CASES, webhook="http://127.0.0.1/never-called"), 50),
    }
    assert [remove_oldest(team.database, 30 * DAY) for _ in range(3)] == [older, old, None]
    assert ids(team) == staying
    with team.database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.inputs)) == 2


def test_a_worker_removes_old_jobs_beside_its_work(cli):
    cli.env.update(CASEMILL_DATABASE_URL=f"sqlite:///{cli.folder}/db", CASEMILL_KEEP="30d")
    with Team(cli.env["CASEMILL_DATABASE_URL"]) as team:
        for _ in range(20):
            age(team, cancelled(team), 31)
        new = team.submit()
        cli.start("worker", "--concurrency", 1)
        eventually(lambda: ids(team) == {new}, "the old jobs to go")
        eventually(lambda: team.service.job(new)["state"] == "done", "the new job to end")


def test_an_expired_jobs_folders_leave_the_cache(cli, monkeypatch):
    monkeypatch.setenv("CASEMILL_HOME", str(cli.folder / "home"))
    cli.env.update(CASEMILL_DATABASE_URL=f"sqlite:///{cli.folder}/db", CASEMILL_KEEP="30d")
    with Team(cli.env["CASEMILL_DATABASE_URL"]) as team:
        old, new = (age(team, cancelled(team), days) for days in (31, 29))
    folders = {}
    for job in (old, new):
        with cache.working_for(job):
            folders[job] = cache.cached_folder(job, lambda folder: None).path
    cli.start("worker", "--concurrency", 1)
    eventually(lambda: cache.jobs_with_folders() == {new}, "the old job's folders to go")
    assert (folders[old].exists(), folders[new].exists()) == (False, True)


def test_a_command_gets_its_output_however_short_the_age(cli):
    done = cli("run", "runaway-robot", "-", stdin=ONE_CASE, env={"CASEMILL_KEEP": "0.001s"})
    assert done.stdout == "2\n"


@pytest.mark.parametrize("text", ["30", "0d", "-1d", "1y", "9" * 400 + "d"], ids=lambda t: t[:5])
def test_a_wrong_age_is_refused(text):
    with pytest.raises(UsageError, match="CASEMILL_KEEP"):
        Settings.from_env({"CASEMILL_KEEP": text})
