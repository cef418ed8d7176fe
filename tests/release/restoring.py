"""Putting a release's database in place, and comparing it with what that release printed."""

import gzip
import json

import psycopg
from sqlalchemy import create_engine, make_url

from tests.release import samples

# What a job that has not ended shows of these depends on the time of asking.
RATES = ("cases_per_second", "seconds_left")
UNENDED = "jobs WHERE state NOT IN ('done', 'failed', 'cancelled')"


def unpacked(name):
    return gzip.decompress((samples.DATA / name).read_bytes())


class Restorer:
    """Each call makes a new copy of the database, has commands use it, and gives its URL."""

    def __init__(self, schema, request):
        self._request, self._name = request, f"{schema}-{request.param}"
        self.kept = json.loads(unpacked(f"{self._name}.json.gz"))
        self.printed = self.kept["jobs"]

    def __call__(self):
        fixture = self._request.getfixturevalue
        if self._request.param == "sqlite":
            file = fixture("tmp_path_factory").mktemp("released") / "casemill.db"
            file.write_bytes(unpacked(f"{self._name}.db.gz"))
            url = f"sqlite:///{file}"
        else:
            url = fixture("postgres_server").new_database()
            with psycopg.connect(url) as connection:
                connection.execute(unpacked(f"{self._name}.sql.gz"))
        fixture("monkeypatch").setenv("CASEMILL_DATABASE_URL", url)
        return url


def cut_to(then, now):
    """`now` without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: cut_to(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(cut_to, then, now))
    return now


def steady(shown):
    job = shown["job"]
    if job["state"] in ("queued", "running"):
        job = {**job, **dict.fromkeys(RATES), "notice": bool(job["notice"]), "seconds": 0}
    return {**shown, "job": job}


def assert_reads_as_released(released, printed=samples.printed, but=()):
    jobs = {job["id"]: job for job in samples.job_records()}
    assert list(jobs) == [shown["job"]["id"] for shown in reversed(released.values())]
    for label, then in released.items():
        if label in but:
            continue
        now = cut_to(then, printed(jobs[then["job"]["id"]]))
        assert steady(now) == steady(then), label


def count(url, rows):
    """Straight from the tables, since no command shows a job that is hidden."""
    return execute(url, f"SELECT count(*) FROM {rows}")[0][0]


def execute(url, statement):
    engine = create_engine(make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    try:
        with engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None
    finally:
        engine.dispose()
