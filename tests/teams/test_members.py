"""Named tokens on real servers, with Redis and PostgreSQL."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from sqlalchemy import insert, select
from starlette.routing import Route

from casemill import Client, NotFoundError, WaitTimeoutError
from casemill.web import login, pages, rendering
from db import schema
from tests.api.serving import SAMPLE, TOKEN, Server, answer, failure
from tests.conftest import server as started
from tests.support.commands import Cli, eventually
from tests.support.scene import Scene, probe_file
from tests.support.servers import RedisServer
from tests.teams.team import NO_CASES, Team

ABSENT = "0" * 12
#: How to try each route that names no job, and what a member gets. A new route must be added.
OTHER_ROUTES = {
    "POST /v1/jobs": 202,
    "POST /run_code": 403,
    "GET /v1/jobs": 200,
    "GET /v1/problems": 200,
    "GET /v1/workers": 200,
    "GET /v1/languages": 200,
    "PUT /v1/problems/{name}": 403,
    "DELETE /v1/problems/{name}": 403,
    "GET /v1/problems/{name}/standings": 403,
    "GET /v1/problems/{name}": 404,
    "POST /v1/tokens": 403,
    "GET /v1/tokens": 403,
    "DELETE /v1/tokens/{name}": 403,
    "GET /metrics": 403,
    "GET /healthz": 200,
    "GET /readyz": 200,
    "GET /": 200,
    "GET /workers": 200,
    "GET /problems": 200,
    "GET /problems/{name}": 404,
    "GET /static/{name}": 404,
    "GET /login": 303,
    "POST /login": 401,
    "POST /logout": 303,
}


@pytest.fixture(scope="module")
def scene(tmp_path_factory, postgres_server):
    with ExitStack() as stack:
        settings = {
            "CASEMILL_DATABASE_URL": postgres_server.new_database(),
            "CASEMILL_BROKER_URL": stack.enter_context(started(RedisServer)).url,
            "CASEMILL_TOKEN": TOKEN,
        }
        cli = stack.enter_context(Cli(tmp_path_factory.mktemp("team"), **settings))
        shared = stack.enter_context(Scene(cli))
        shared.server = stack.enter_context(Server(cli))
        shared.worker(2)
        yield shared


@pytest.fixture
def join(scene):
    """Makes a token, and gives its holder's client, bearer requests and signed-in browser."""
    with ExitStack() as stack:

        def member(name, admin=False):
            url, token = scene.server.url, scene.service.tokens.create(name, admin=admin)["token"]
            client = stack.enter_context(Client(url, token))
            client.token = token
            client.bearer, client.browser = (
                stack.enter_context(
                    httpx.Client(base_url=url, headers=each, trust_env=False, timeout=100)
                )
                for each in ({"Authorization": f"Bearer {token}"}, {"Origin": url})
            )
            assert client.browser.post("/login", data={"token": token}).status_code == 303
            return client

        yield member


def every_route(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    for router in (pages.router, login.router, rendering.router):
        assert all(isinstance(route, Route) for route in router.routes)
        routes += [(method, route.path) for route in router.routes for method in route.methods]
    return routes


def filled(path, job):
    """The path for the first case of a job. An unknown parameter raises KeyError."""
    name = "unpublished" if "problems" in path else "first-owner"
    return path.format(id=job, ref=job, n=1, number=1, name=name, field="file")


def test_a_member_learns_nothing_of_another_on_any_route_or_page(scene, join):
    first, second = join("first-owner"), join("second")
    gate = scene.cli.folder / "walk"
    done = first.submit("auto", SAMPLE, name="private-done", idempotency_key="same").wait(100)
    held = first.submit("probe", probe_file([f"gate {gate}"]).encode(), name="private-held")
    eventually(lambda: any(worker["work"] for worker in first.workers()), "the job to be held")
    secrets = ("first-owner", "private-", done.id, held.id)
    routes = every_route(scene.server)

    for method, path in routes:
        route = f"{method} {path}"
        if not re.search(r"/jobs/\{(id|ref)\}", path):
            assert route in OTHER_ROUTES, f"this test does not know how to try {route}"
            continue
        query = {"n": 1} if path == "/jobs/{ref}/cases" else {}
        for http in (second.bearer, second.browser):
            unknown = http.request(method, filled(path, ABSENT), params=query)
            for ref in (done.id, held.id, held.id[:7]):
                reply = http.request(method, filled(path, ref), params=query)
                assert reply.status_code == 404, route
                assert reply.text.replace(ref, ABSENT) == unknown.text, route
        if method == "GET" and not path.endswith("/report"):
            # The same request does reach the job for its owner.
            reply = first.browser.get(filled(path, done.id), params=query)
            assert reply.status_code in (200, 303), route

    requests = {
        "POST /v1/jobs": {
            "params": {"problem": "auto"},
            "content": SAMPLE.read_bytes(),
            "headers": {"Idempotency-Key": "same"},
        },
        "POST /v1/tokens": {"params": {"name": "mine", "admin": True}},
    }
    for http in (second.bearer, second.browser):
        # Signing out comes last.
        for method, path in sorted(routes, key=lambda route: route[1] == "/logout"):
            if (route := f"{method} {path}") in OTHER_ROUTES:
                options = requests.get(route, {})
                headers = {"Origin": scene.server.url, **options.get("headers", {})}
                reply = http.request(method, filled(path, ""), **{**options, "headers": headers})
                assert reply.status_code == OTHER_ROUTES[route], (route, reply.text)
                assert not [each for each in secrets if each in reply.text], route
    for query in ({"ids": f"{done.id},{held.id[:7]}", "wait": 60}, {"state": "cancelled"}):
        assert second.bearer.get("/v1/jobs", params=query).json()["items"] == []

    assert (done.refresh().state, held.refresh().state) == ("done", "running")
    assert [job.record["owner"] for job in second.jobs()] == ["second"]
    admin = join("an-admin", admin=True)
    assert {done.id, held.id} < {job.id for job in admin.jobs()}
    assert held.id in admin.browser.get("/workers").text
    assert admin.bearer.get("/metrics").status_code == 200
    gate.touch()
    held.wait(100)


def test_a_revoked_token_ends_at_once_on_every_server_and_in_open_requests(scene, join):
    leaver, server = join("leaver"), scene.server
    job = leaver.submit("probe", probe_file([f"gate {scene.cli.folder / 'never'}"]).encode())
    bearer = f"Bearer {leaver.token}"
    with (
        Server(scene.cli) as other,
        leaver.bearer.stream("GET", f"/v1/jobs/{job.id}/events") as stream,
    ):
        poll = server.begin(f"GET /v1/jobs/{job.id}?wait=60", Authorization=bearer)
        eventually(lambda: server.metric("casemill_waiting_requests") == 2, "both to wait")
        assert leaver.browser.get(f"{other.url}/v1/jobs").status_code == 200

        scene.cli("token", "revoke", "leaver", env={"CASEMILL_URL": other.url})
        for url in (server.url, other.url):
            failure(leaver.bearer.get(f"{url}/v1/jobs"), 401, "unauthorized")
            assert leaver.browser.get(f"{url}/").status_code == 401
        assert answer(poll)[0] == 401
        assert "event: end" not in stream.read().decode()

    token = scene.cli("token", "create", "leaver").stdout.removesuffix("\n")
    assert leaver.browser.get("/").status_code == 401
    with Client(server.url, token) as again:
        assert again.job(job.id).cancel().state == "cancelled"
    listed = scene.cli("token", "list", "--json", env={"CASEMILL_URL": server.url}).stdout
    assert "leaver" in [each["name"] for each in json.loads(listed)]
    assert token not in listed + server.log()


def test_wrong_tokens_are_slowed_while_right_ones_are_served(scene, join):
    member, server = join("patient"), scene.server

    def guess(number):
        began = time.monotonic()
        reply = server.http.get("/v1/jobs", headers={"Authorization": f"Bearer cmt_{number}"})
        assert reply.status_code == 401
        return time.monotonic() - began

    with ThreadPoolExecutor(12) as pool:
        guesses = pool.map(guess, range(12))
        assert list(member.jobs()) == []
        assert max(guesses) >= 2
    assert list(member.jobs()) == []
    assert server.http.get("/v1/jobs").status_code == 200


def copies_of(team, job, count):
    """The ids of that many jobs like this one. Submitting each would take seconds."""
    ids = [f"c{number:011x}" for number in range(count)]
    with team.database.writing() as connection:
        row = connection.execute(select(schema.jobs).where(schema.jobs.c.id == job)).one()._asdict()
        del row["key"]
        connection.execute(insert(schema.jobs), [{**row, "id": each} for each in ids])
    return ids


def test_the_client_waits_for_a_thousand_jobs_with_five_requests(scene, join, monkeypatch):
    member = join("busy")
    with Team(scene.cli.env["CASEMILL_DATABASE_URL"]) as team:
        ids = copies_of(team, team.submit(NO_CASES, owner="busy"), 999)
    gate = scene.cli.folder / "thousand"
    last = member.submit("probe", probe_file([f"gate {gate}"]).encode())
    jobs = [*member.jobs(ids=[*ids, ABSENT, "../workers"]), last]
    assert len(jobs) == 1000
    with pytest.raises(WaitTimeoutError, match="1 of 1,000 jobs"):
        member.wait(jobs, timeout=0)

    sent, send = [], httpx.Client.send
    with ThreadPoolExecutor() as pool, monkeypatch.context() as patch:
        patch.setattr("casemill.client.handles._POLL_SECONDS", 200)
        patch.setattr(httpx.Client, "send", lambda *a, **k: sent.append(a) or send(*a, **k))
        waiting = pool.submit(member.wait, jobs, 200)
        eventually(lambda: len(sent) == 5, "the last request")
        gate.touch()
        assert {job.state for job in waiting.result()} == {"done"}
    assert len(sent) == 5

    too_many = member.bearer.get("/v1/jobs", params={"ids": ",".join(ids[:201])})
    failure(too_many, 422, "bad-request")
    last.delete()
    with pytest.raises(NotFoundError, match=last.id):
        member.wait([last])
