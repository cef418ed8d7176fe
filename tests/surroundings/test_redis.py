"""Redis as people have it: with TLS, users, sockets, options and other installations."""

import re
import tempfile

import psycopg
import pytest

from tests.conftest import server
from tests.support.commands import ROOT, Cli, eventually
from tests.support.doctor import diagnosis
from tests.support.proxies import certificate
from tests.support.scene import QUICK, Scene
from tests.support.servers import RedisServer, free_port
from worker.celery.app import make_app


def broker(url):
    return diagnosis("broker", broker_url=url)


@pytest.fixture
def tls(tmp_path):
    """The URL of a Redis with a self-signed certificate, and that certificate."""
    crt, key = certificate(tmp_path)
    port = free_port()
    options = ("--tls-port", port, "--tls-cert-file", crt, "--tls-key-file", key)
    with server(lambda: RedisServer(*options, "--tls-auth-clients", "no")):
        yield f"rediss://127.0.0.1:{port}/0", crt


def test_a_certificate_is_verified_unless_the_url_says_otherwise(tls):
    url, crt = tls
    found = broker(url)
    assert (found.state, "not trusted" in found.detail) == ("failed", True)
    assert "ssl_cert_reqs=none" in found.remedy
    other_name = url.replace("127.0.0.1", "localhost")
    assert "mismatch" in broker(f"{other_name}?ssl_ca_certs={crt}").detail
    for accepted in (
        f"{url}?ssl_ca_certs={crt}",
        f"{url}?ssl_cert_reqs=none",
        f"{url}?ssl_cert_reqs=CERT_NONE",
        f"{other_name}?ssl_ca_certs={crt}&ssl_check_hostname=false",
    ):
        assert broker(accepted).state == "ok", accepted


def test_a_worker_refuses_an_unknown_certificate_and_works_with_a_known_one(local_scene, tls):
    url, crt = tls
    said = local_scene.cli("worker", env={"CASEMILL_BROKER_URL": url}, code=3).stderr
    assert "ssl_cert_reqs=none" in said
    options = f"ssl_ca_certs={crt}&socket_timeout=5&protocol=3&retry_on_timeout=true"
    local_scene.worker(env={"CASEMILL_BROKER_URL": f"{url}?{options}"})
    local_scene.ends_whole(local_scene.submit([QUICK] * 5))


def test_the_documented_user_works_with_any_password_and_without_info(local_scene, redis_server):
    rule = re.search("^ACL SETUSER.*", (ROOT / "docs/deployment.md").read_text(), re.M)[0]
    redis_server.client.execute_command(*rule.replace("PASSWORD", "se;cr+e:t@x/").split())
    url = redis_server.url.replace("//", "//casemill:se;cr+e:t@x%2F@")
    assert broker(url).state == "ok"
    worker = local_scene.worker(env={"CASEMILL_BROKER_URL": url})
    local_scene.ends_whole(local_scene.submit([QUICK] * 5))
    with make_app(url) as app:
        assert app.control.ping([worker.name], timeout=30) == [{worker.name: {"ok": "pong"}}]
    assert "warning" not in worker.log.read_text()
    assert {entry["object"] for entry in redis_server.client.acl_log()} == {"info"}


@pytest.mark.parametrize("lack", ["resetchannels", "-brpop", "-publish", "resetkeys ~casemill*"])
def test_doctor_fails_a_user_who_cannot_work(redis_server, lack):
    redis_server.client.execute_command(*f"ACL SETUSER u on >p ~* &* +@all {lack}".split())
    found = broker(redis_server.url.replace("//", "//u:p@"))
    assert (found.state, "denies" in found.detail) == ("failed", True)


def test_a_socket_uses_the_database_that_it_names():
    # A socket's path is limited to about a hundred bytes.
    with (
        tempfile.TemporaryDirectory() as folder,
        server(lambda: RedisServer("--unixsocket", f"{folder}/r.sock")) as running,
    ):
        for start, option in [
            ("redis+socket", "db"),
            ("redis+socket", "virtual_host"),
            ("unix", "db"),
        ]:
            url = f"{start}://{folder}/r.sock?{option}=1&socket_timeout=5"
            assert broker(url).state == "ok"
            with make_app(url).connection_for_write() as connection:
                assert connection.default_channel.client.client_info()["db"] == 1
        assert "no such database" in broker(running.url.removesuffix("0") + "99").detail


@pytest.mark.parametrize("protocol", [2, 3])
def test_options_reach_the_connection(redis_server, protocol):
    url = f"{redis_server.url.removesuffix('/0')}?db=2&protocol={protocol}&client_name=mill"
    with make_app(url).connection_for_write() as connection:
        seen = connection.default_channel.client.client_info()
    assert (seen["db"], int(seen["resp"]), seen["name"]) == (2, protocol, "mill")


@pytest.mark.parametrize(
    ("ending", "named"),
    [
        (":hunter2@127.0.0.1:1/0?socket_timeout=soon", "socket_timeout"),
        (":hunter2@127.0.0.1:1/0?sockettimeout=5", "'sockettimeout'"),
        (":hunter2@127.0.0.1:1/0?ssl_cert_reqs=none", "rediss://"),
        (":hunter2@127.0.0.1:1/0?db=1", "another"),
        (":1?hunter2=x@127.0.0.1:1/0", "percent-encoded"),
        (":1#hunter2@127.0.0.1:1/0", "percent-encoded"),
        ("127.0.0.1:1/0?password=x&hunter2", "a bad option"),
    ],
)
def test_a_malformed_url_is_refused_without_its_password(ending, named):
    found = broker(f"redis://{ending}")
    assert (found.exit_code, named in found.detail) == (2, True), found
    assert "hunter2" not in found.detail


def test_two_installations_on_one_redis_database_keep_their_messages(scene, redis_server, tmp_path):
    (tmp_path / "other").mkdir()
    # With so long a lease, a message that the wrong worker took would hold its job up for good.
    scene.cli.env["CASEMILL_LEASE_SECONDS"] = "1000"
    settings = {"CASEMILL_BROKER_URL": redis_server.url, "CASEMILL_LEASE_SECONDS": "1000"}
    with Cli(tmp_path / "other", **settings) as cli, Scene(cli) as other:
        scene.worker()
        other.worker()
        jobs = [(each, each.submit([QUICK] * 40)) for each in (scene, other)]
        for each, job in jobs:
            each.ends_whole(job)


def test_a_job_says_why_it_waits_while_redis_is_down_or_full(scene, redis_server):
    def notice_with(word):
        return lambda: word in (scene.service.job(job)["notice"] or "")

    scene.worker()
    redis_server.fill()
    job = scene.submit([scene.held])
    eventually(notice_with("maxmemory"), "a notice that Redis is full")
    redis_server.kill()
    eventually(notice_with("refused"), "a notice that Redis is down")
    redis_server.start()
    eventually(lambda: scene.service.job(job)["notice"] is None, "the notice to go")
    scene.ends_whole(job)


def test_two_workers_of_one_name_show_as_two_even_if_the_database_came_late(scene, postgres_server):
    allow = f"ALTER DATABASE {scene.service.settings.database_url.rpartition('/')[2]}"
    with psycopg.connect(postgres_server.url(), autocommit=True) as admin:
        admin.execute(f"{allow} ALLOW_CONNECTIONS false")
        twins = [scene.cli.start("worker", "--name", "twin@test", "--concurrency", 1) for _ in "ab"]
        eventually(lambda: all("paused" in each.log.read_text() for each in twins), "them to wait")
        admin.execute(f"{allow} ALLOW_CONNECTIONS true")
    eventually(lambda: scene.alive() == ["twin@test"] * 2, "both to show")
    twins[0].terminate()
    assert twins[0].wait() == 0
    assert scene.alive() == ["twin@test"]
