import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import update

from casemill.errors import IdempotencyError, UsageError
from casemill.service.chores import webhook_sender
from casemill.settings import Settings
from db import events, schema
from tests.api.serving import Server, failure
from tests.support.commands import eventually
from tests.support.scene import QUICK
from tests.teams.team import NO_CASES, ONE_CASE, WEBHOOKS, Receiver
from worker import webhook_hosts, webhooks


def deliver(team, **changes):
    webhook_sender(replace(team.settings, **changes)).deliver_due(team.database)


def make_due(team, **values):
    with team.database.writing() as connection:
        waiting = schema.events.c.due_at.is_not(None)
        connection.execute(update(schema.events).where(waiting).values(due_at=1, **values))


def delivery(team, job):
    return team.service.job(job)["webhook"]


def test_each_of_200_jobs_is_told_though_a_worker_dies_and_half_of_the_calls_fail(scene):
    scene.cli.env.update(WEBHOOKS)
    coin, holding, killed = random.Random(1), threading.Event(), threading.Event()

    def answer(message):
        # The first worker dies with deliveries under way, which must then be made again.
        if len(receiver.calls) > 20 and not killed.is_set():
            holding.set()
            killed.wait(100)
            return 500
        return coin.choice([204, 500])

    with Receiver(answer) as receiver, Server(scene.cli) as server:
        actions = [[scene.held] if number == 60 else [QUICK] for number in range(200)]
        jobs = [server.probe(each, webhook=receiver.url) for each in actions]
        assert jobs[0].record["webhook"]["state"] == "waiting"
        first = scene.worker(2)
        eventually(lambda: holding.is_set() and jobs[60].refresh().state == "running", "the middle")
        scene.kill(first)
        killed.set()
        scene.gate.touch()
        scene.worker(2)

        assert {job.state for job in server.client.wait(jobs, 150)} == {"done"}

        def deliveries():
            return [job.record["webhook"] for job in server.client.jobs(ids=[j.id for j in jobs])]

        eventually(lambda: {d["state"] for d in deliveries()} == {"delivered"}, "webhooks", 150)
        told = {each["data"]["id"]: each for each in receiver.accepted}
        assert set(told) == {job.id for job in jobs}
        for job in jobs:
            message = told[job.id]
            assert (message["type"], message["data"]["state"]) == ("job.ended", "done")
            assert message["data"]["cases"] == job.record["cases"]
        assert sum(each["attempts"] for each in deliveries()) >= len(receiver.calls) > 300
        assert len({(headers["webhook-id"], body) for headers, body in receiver.calls}) == 200
        failure(
            server.post(NO_CASES, "hole-of-black", webhook="http://localhost/"), 422, "bad-request"
        )


def test_a_failed_delivery_is_shown_repeated_later_and_at_last_given_up(team):
    with Receiver(lambda message: (503, {"Retry-After": "1000", "Set-Cookie": "a=b"})) as receiver:
        job = team.submit(NO_CASES, webhook=receiver.url)
        for _ in range(2):
            deliver(team)
        shown = delivery(team, job)
        assert (shown["state"], shown["attempts"]) == ("pending", 1)
        assert shown["last_error"] == "the receiver answered 503"
        make_due(team, attempts=webhooks.MOST_ATTEMPTS - 1)
        deliver(team)
    shown = delivery(team, job)
    assert (shown["state"], shown["next_attempt_at"]) == ("failed", None)
    assert [headers["Cookie"] for headers, _ in receiver.calls] == [None, None]


def test_with_no_worker_up_the_command_that_does_the_work_tells_its_end(cli):
    cli.env.update(WEBHOOKS)
    with Receiver() as receiver:
        job = cli.json("submit", "runaway-robot", "-", "--webhook", receiver.url, stdin=ONE_CASE)
        assert cli("result", job["id"], "--wait").stdout == "2\n"
    assert [each["data"]["id"] for each in receiver.accepted] == [job["id"]]


def test_the_pauses_grow_and_add_up_to_about_three_days():
    pauses = [webhooks.pause_after(tries) for tries in range(1, webhooks.MOST_ATTEMPTS)]
    assert pauses == sorted(pauses)
    assert (pauses[0], pauses[-1], round(sum(pauses) / 86_400)) == (0.5, 3600, 3)


def test_a_redirect_is_not_followed_and_gone_ends_the_tries(team):
    with (
        Receiver() as elsewhere,
        Receiver(lambda message: (307, {"Location": elsewhere.url})) as moved,
        Receiver(lambda message: 410) as gone,
    ):
        jobs = [team.submit(NO_CASES, webhook=each.url) for each in (moved, gone)]
        deliver(team)
    assert elsewhere.calls == []
    assert "redirects are not followed" in delivery(team, jobs[0])["last_error"]
    assert [delivery(team, job)["state"] for job in jobs] == ["pending", "failed"]


def test_a_worker_calls_no_host_that_its_own_list_lacks(team):
    with Receiver() as receiver:
        job = team.submit(NO_CASES, webhook=receiver.url)
        deliver(team, webhook_hosts=("localhost",))
    assert receiver.calls == []
    assert "is not listed" in delivery(team, job)["last_error"]


def test_a_receiver_that_hangs_holds_up_no_other(team, monkeypatch):
    monkeypatch.setattr(webhooks, "_ROUND_SECONDS", 100)
    monkeypatch.setattr(webhooks, "ANSWER_SECONDS", 100)
    release = threading.Event()
    with (
        Receiver(lambda message: release.wait(100) and 204) as slow,
        Receiver() as quick,
        ThreadPoolExecutor() as pool,
    ):
        for _ in range(70):
            team.submit(NO_CASES, webhook=slow.url)
        job = team.submit(NO_CASES, webhook=quick.url)
        delivering = pool.submit(deliver, team)
        try:
            eventually(lambda: delivery(team, job)["state"] == "delivered", "the quick one")
            assert len(slow.calls) < 64
        finally:
            release.set()
        delivering.result()


def test_a_receiver_gets_only_so_long(team, monkeypatch):
    monkeypatch.setattr(webhooks, "ANSWER_SECONDS", 0.05)
    release = threading.Event()
    with Receiver(lambda message: release.wait(100) and 204) as receiver:
        job = team.submit(NO_CASES, webhook=receiver.url)
        deliver(team)
        release.set()
    assert delivery(team, job)["last_error"] == "no answer within 0.05 s"


def test_each_end_is_told_as_it_was_though_the_job_has_been_retried(team):
    with Receiver() as receiver:
        job = team.submit(webhook=receiver.url)
        team.service.cancel(job)
        assert team.service.retry(job)["webhook"]["state"] == "waiting"
        deliver(team)
        assert [each["data"]["state"] for each in receiver.accepted] == ["cancelled"]
        team.service.cancel(job)
        deliver(team)
    assert len({headers["webhook-id"] for headers, _ in receiver.calls}) == 2
    assert delivery(team, job)["state"] == "delivered"


def test_only_one_worker_gets_an_event_and_a_late_failure_undoes_no_success(team):
    job = team.submit(NO_CASES, webhook="http://127.0.0.1/never-called")
    ids = [event for event, _ in events.due(team.database, 10, [])]
    ((first, _),) = events.claim(team.database, ids, 1000)
    assert events.claim(team.database, ids, 1000) == []
    make_due(team)
    ((second, _),) = events.claim(team.database, ids, 1000)
    events.mark_delivered(team.database, second)
    events.mark_failed(team.database, first, "late", 1)
    assert delivery(team, job)["state"] == "delivered"


def test_the_webhook_is_part_of_the_request_that_a_key_stands_for(team):
    team.submit(idempotency_key="k", webhook="http://127.0.0.1/a")
    with pytest.raises(IdempotencyError):
        team.submit(idempotency_key="k", webhook="http://127.0.0.1/b")


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://ci.example/hook?key=a%20b", True),
        ("HTTP://CI.example:8080", True),
        ("https://bot.example/", True),
        ("http://[::1]:9/x", True),
        ("http://bot.example/", False),
        ("https://ci.example.other.example/", False),
        ("https://ci.example@other.example/", False),
        ("https://ci.example\\@other.example/", False),
        ("https://ci.example#@other.example/", False),
        ("https://ci.example:99999/", False),
        ("https://ci.example/a\r\nHost: b", False),
        ("https://ci.example/\n", False),
        ("https://c\u0131.example/", False),
        ("ftp://ci.example/", False),
        ("https://ci.example/" + "a" * 2000, False),
        ("", False),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_a_url_must_name_a_listed_host(url, allowed):
    listed = Settings.from_env({"CASEMILL_WEBHOOK_HOSTS": "CI.example, bot.example:443,[::1]:9"})
    assert (webhook_hosts.refusal(url, listed.webhook_hosts) is None) == allowed
    assert webhook_hosts.refusal(url, ()) is not None


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"CASEMILL_WEBHOOK_HOSTS": "https://ci.example/"}, "HOST:PORT"),
        ({"CASEMILL_WEBHOOK_HOSTS": "ci.example"}, "CASEMILL_WEBHOOK_SECRET"),
        ({**WEBHOOKS, "CASEMILL_WEBHOOK_SECRET": "whsec_a"}, "base64"),
    ],
)
def test_a_wrong_setting_is_named(settings, says):
    with pytest.raises(UsageError, match=says):
        webhook_sender(Settings.from_env(settings))
