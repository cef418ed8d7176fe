"""The client under HTTP_PROXY, ALL_PROXY and NO_PROXY."""

import os
import socket
import threading

import httpx
import pytest

import casemill
from casemill.client.proxies import proxy_for
from tests.support.servers import free_port

EMPTY_PAGE = b'{"items": [], "next_cursor": null}'


@pytest.fixture(autouse=True)
def _no_proxies_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("fd00::/8", "http://mill.example", False),
        ("fd00::/8", "http://[fd00::5]:8640", True),
        ("10.0.0.0/8, .corp", "http://10.1.2.3", True),
        ("10.0.0.0/8, .corp", "http://mill.corp", True),
        ("10.0.0.0/8, corp", "http://megacorp", False),
        ("mill.example:8640", "http://mill.example:8640", True),
        ("mill.example:8640", "http://mill.example", False),
        ("[fd00::5]:80,<local>,", "http://[fd00::5]", True),
        ("*", "https://mill.example", True),
        ("", "http://127.0.0.2:8640", True),
        ("", "http://[::1]:8640", True),
        ("", "http://localhost", True),
    ],
)
def test_no_proxy_takes_domains_addresses_and_networks(monkeypatch, no_proxy, url, direct):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(httpx.URL(url)) is None) == direct


def test_a_proxy_of_an_unknown_kind_matters_only_where_it_would_be_used(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "fd00::/8")
    with (
        casemill.Client(f"http://127.0.0.1:{free_port()}", retries=0) as client,
        pytest.raises(casemill.UnavailableError, match="refused"),
    ):
        client.workers()
    with pytest.raises(casemill.UsageError, match="ALL_PROXY") as refusal:
        casemill.Client("http://mill.invalid")
    assert "hunter2" not in str(refusal.value)


def test_a_socks5_proxy_carries_the_request_and_a_broken_one_is_an_outage(monkeypatch):
    asked = []

    def serve(listener):
        """Plays the proxy and the server behind it once, and then hangs up on the next client."""
        with listener.accept()[0] as peer:
            peer.recv(100)
            peer.sendall(b"\x05\x00")
            asked.append(peer.recv(100))
            peer.sendall(b"\x05\x00\x00\x01" + bytes(6))
            peer.recv(10_000)
            peer.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + EMPTY_PAGE)
        with listener.accept()[0] as peer:
            peer.recv(100)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        with casemill.Client("http://mill.invalid", retries=0) as client:
            assert client.workers() == []
            with pytest.raises(casemill.UnavailableError):
                client.workers()
    assert b"mill.invalid" in asked[0]
