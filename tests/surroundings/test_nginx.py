"""The server behind a real nginx: as the manual configures it, and with nothing configured."""

import re
import ssl
from contextlib import contextmanager

import httpx
import pytest

import casemill
from tests.api.serving import SAMPLE, SAMPLE_OUTPUT, TOKEN, Server, shared_server
from tests.support.commands import ROOT
from tests.support.proxies import certificate, nginx
from tests.support.servers import free_port

BARE = "server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {server}; {more} }} }}"


@pytest.fixture(scope="module")
def mill(tmp_path_factory):
    with shared_server(tmp_path_factory, CASEMILL_TOKEN=TOKEN) as running:
        yield running


@contextmanager
def bare_nginx(server, more=""):
    port = free_port()
    with nginx(BARE.format(port=port, server=server.url, more=more), port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def documented(mill, tmp_path, monkeypatch):
    """Only the addresses and the certificate's paths differ from the manual."""
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)[1]
    crt, key = certificate(tmp_path)
    port = free_port()
    for written, here in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/mill.crt": crt,
        "/etc/ssl/mill.key": key,
        "http://127.0.0.1:8640": mill.url,
    }.items():
        assert written in block
        block = block.replace(written, str(here))
    monkeypatch.setenv("SSL_CERT_FILE", str(crt))
    with nginx(block, port):
        yield f"https://127.0.0.1:{port}"


def browser(url):
    """Sends Origin but no Sec-Fetch-Site, as browsers do over plain HTTP to another host."""
    trust = ssl.create_default_context()
    return httpx.Client(
        base_url=url, headers={"Origin": url}, verify=trust, trust_env=False, timeout=100
    )


def signs_in_and_changes_only_from_its_own_pages(url, mill):
    path = f"/v1/jobs/{mill.client.submit('auto', SAMPLE).id}"
    with browser(url) as page:
        assert page.post("/login", data={"token": "wrong"}).status_code == 401
        assert page.post("/login", data={"token": TOKEN}).status_code == 303
        for other in ("http://other.example", "http://127.0.0.1:1", "null"):
            assert page.delete(path, headers={"Origin": other}).status_code == 403
        assert page.delete(path).status_code == 204
        assert page.post("/logout").status_code == 303
        assert not page.cookies


def test_the_documented_set_up_signs_in_and_carries_large_files_and_events(documented, mill):
    signs_in_and_changes_only_from_its_own_pages(documented, mill)
    with casemill.Client(documented, TOKEN) as client:
        job = client.submit("nightmare-ii", SAMPLE.read_bytes() + b"\n" * (2 << 20))
        assert job.wait().output() == SAMPLE_OUTPUT
    with browser(documented) as page:
        assert "event: end" in page.get(f"/v1/jobs/{job.id}/events", headers=mill.headers).text
        foreign = {"Origin": "https://other.example"}
        assert page.post("/login", data={"token": TOKEN}, headers=foreign).status_code == 403


@pytest.mark.parametrize(
    "more",
    [
        "",
        "proxy_http_version 1.1; proxy_set_header Host $host;",
        "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;",
    ],
)
def test_signing_in_works_behind_an_nginx_that_hides_its_address(mill, more):
    with bare_nginx(mill, more) as url:
        signs_in_and_changes_only_from_its_own_pages(url, mill)


def test_with_no_proxy_another_sites_page_cannot_sign_in(mill):
    with browser(mill.url) as page:
        foreign = {"Origin": "http://other.example"}
        assert page.post("/login", data={"token": TOKEN}, headers=foreign).status_code == 403


def test_head_answers_as_get_does_and_ends_at_once(mill, tmp_path):
    done = f"/v1/jobs/{mill.client.submit('auto', SAMPLE).wait().id}"
    for path in ("/", "/healthz", done, f"{done}/output", f"{done}/cases/1/input", "/v1/jobs/0x"):
        head, get = mill.http.head(path), mill.http.get(path)
        assert (head.status_code, head.content) == (get.status_code, b"")
        assert head.headers["content-type"] == get.headers["content-type"]
    assert mill.http.head(f"{done}/output").headers["content-length"] == str(len(SAMPLE_OUTPUT))
    running = mill.probe([f"gate {tmp_path}/never"])
    assert mill.http.head(f"/v1/jobs/{running.id}/events").status_code == 200
    # On the same connection, which a stream that went on would block.
    assert mill.http.delete(f"/v1/jobs/{running.id}").status_code == 204
    assert "HEAD" in mill.http.put(done).headers["allow"]


def test_a_server_killed_in_mid_download_is_an_error_behind_a_bare_nginx(cli):
    case = b"1 echo " + b"0" * (1 << 20) + b"\n"
    with (
        Server(cli, "--concurrency", 1) as server,
        # With no file to buffer in, nginx cannot fetch the whole download ahead of its reader.
        bare_nginx(server, "proxy_max_temp_file_size 0;") as url,
        casemill.Client(url, retries=0) as client,
    ):
        job = server.client.submit("probe", case * 40)
        job.cancel()
        assert client.job(job.id).case_input(1, 40) == case * 40
        ours = client._routes.case_input(job.id, 1, 40)
        path = f"{url}/v1/jobs/{job.id}/cases/1/input?last=40"
        with httpx.stream("GET", path, trust_env=False, timeout=100) as any_clients:
            next(ours)
            server.process.kill()
            with pytest.raises(casemill.UnavailableError, match="lost the download"):
                list(ours)
            with pytest.raises(httpx.RemoteProtocolError):
                any_clients.read()


def test_a_download_that_a_proxy_alters_is_an_error_and_one_that_it_packs_is_not(mill):
    job = mill.client.submit("auto", SAMPLE).wait()
    packing = "gzip on; gzip_min_length 0; gzip_types *;"
    with bare_nginx(mill, packing) as url, casemill.Client(url, TOKEN) as client:
        assert client.job(job.id).output() == SAMPLE_OUTPUT
    with (
        bare_nginx(mill, "sub_filter_types text/plain; sub_filter -1 '';") as url,
        casemill.Client(url, TOKEN, retries=0) as client,
        pytest.raises(casemill.UnavailableError, match="digest"),
    ):
        client.job(job.id).output()
