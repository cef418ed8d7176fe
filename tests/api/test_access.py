import json
import re
import time

import httpx
import pytest

from casemill.errors import UsageError
from casemill.http import access
from casemill.server import check_exposure
from tests.api.serving import SAMPLE, TOKEN, failure
from tests.support.commands import eventually


@pytest.fixture
def unexpected(locked):
    with httpx.Client(base_url=locked.url, trust_env=False) as client:
        yield client


def sign_in(client, token=TOKEN, **fields):
    origin = {"Origin": str(client.base_url).rstrip("/")}
    return client.post("/login", data={"token": token, **fields}, headers=origin)


def test_every_route_but_the_probes_needs_the_token(locked, unexpected):
    job = locked.client.submit("auto", SAMPLE, name="private name").wait()
    paths = locked.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    pages = ["/", "/workers", "/jobs/{id}", "/jobs/{id}/cases/1", "/jobs/{id}/cases/1/picture"]
    routes += [("get", path) for path in [*pages, "/openapi.json", "/static/%2e%2e/v1/jobs"]]
    open_ones = set()
    for method, path in routes:
        for header in ("", "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
            url = path.format(id=job.id, n=1, name="any")
            response = unexpected.request(method, url, headers={"Authorization": header.encode()})
            assert "private name" not in response.text
            if response.is_success:
                open_ones.add(path)
            elif not path.startswith("/static"):
                assert response.status_code == 401
                assert response.headers["www-authenticate"].startswith("Bearer")
    assert open_ones == {"/healthz", "/readyz"}
    assert job.refresh().state == "done"


def test_with_the_token_any_host_name_will_do(locked):
    assert locked.http.get("/v1/jobs", headers={"Host": "mill.example"}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:8640"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "evil.example", "Origin": "http://evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_with_no_token_foreign_hosts_and_origins_are_refused(server, headers):
    failure(server.post(SAMPLE.read_bytes(), headers=headers), 403, "forbidden")
    assert server.http.get("/", headers=headers).status_code == 403
    assert server.http.get("/healthz", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "127.0.0.1", "[::1]:8640"])
def test_with_no_token_loopback_names_are_welcome(server, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert server.http.get("/v1/jobs", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "mill.example"])
def test_listening_beyond_loopback_needs_a_token(host):
    with pytest.raises(UsageError, match="CASEMILL_TOKEN"):
        check_exposure(host, None)
    check_exposure(host, TOKEN)


def test_serve_makes_that_check_before_it_listens(monkeypatch):
    from casemill.cli.serve import serve

    monkeypatch.setattr("casemill.server.listen", lambda *_: pytest.fail("it would listen"))
    with pytest.raises(UsageError, match="refusing to listen"):
        serve.main(["--host", "0.0.0.0"], standalone_mode=False)


def test_the_cookie_stands_for_the_token_but_only_on_the_servers_own_pages(locked, unexpected):
    assert "set-cookie" not in sign_in(unexpected, "wrong").headers
    cookie = sign_in(unexpected).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    job = locked.client.submit("auto", SAMPLE).wait()
    path = f"/v1/jobs/{job.id}"
    assert unexpected.get(path).status_code == 200
    for headers in ({}, {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        failure(unexpected.delete(path, headers=headers), 403, "forbidden")
    assert unexpected.delete(path, headers={"Origin": locked.url}).status_code == 204


def test_a_cookie_that_is_old_altered_or_of_another_token_is_refused(unexpected, monkeypatch):
    def status(cookie):
        return unexpected.get(
            "/v1/jobs", headers={"Cookie": f"{access.COOKIE}={cookie}"}
        ).status_code

    good = access.new_session(TOKEN)
    monkeypatch.setattr(access, "SESSION_SECONDS", -10)
    old = access.new_session(TOKEN)
    monkeypatch.undo()
    prolonged = re.sub(r"^\d+", str(int(time.time()) + 100), old)
    bad = [old, prolonged, access.new_session("another"), TOKEN]
    assert [status(cookie) for cookie in [good, *bad]] == [200, 401, 401, 401, 401]


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/workers?a=1", "/workers?a=1"), ("//evil.example", "/"), ("/\\evil.example", "/")],
)
def test_signing_in_leads_only_to_this_server(unexpected, wanted, reached):
    assert sign_in(unexpected, next=wanted).headers["location"] == reached


def test_logs_are_json_with_job_and_case_and_without_the_token(locked, unexpected):
    unexpected.get(
        "/v1/jobs", params={"token": TOKEN}, headers={"Authorization": f"Bearer {TOKEN}x"}
    )
    job = locked.client.submit("auto", SAMPLE).wait()

    def of_job():
        lines = map(json.loads, locked.log().split("\n")[:-1])
        return {line.get("case") for line in lines if line.get("job") == job.id}

    eventually(lambda: of_job() == {None, 1, 2, 3}, "the upload and each case to be logged")
    assert "GET /v1/jobs 401" in locked.log()
    assert TOKEN not in locked.log()
