"""Which proxy the environment names for a server.

httpx can read these variables too, but it fails on entries that do not concern the server at all,
such as an IPv6 network in NO_PROXY, and it sends loopback requests through the proxy.
"""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

import httpx

from casemill.errors import UsageError


def proxy_for(server: httpx.URL) -> httpx.Proxy | None:
    """From HTTP_PROXY or HTTPS_PROXY, or else ALL_PROXY, unless NO_PROXY excepts the server."""
    named = getproxies_environment()
    kind = server.scheme if server.scheme in named else "all"
    exceptions = ["localhost", "127.0.0.0/8", "::1", *named.get("no", "").replace(",", " ").split()]
    if kind not in named or any(_covers(entry.lower(), server) for entry in exceptions):
        return None
    with suppress(ValueError, httpx.InvalidURL):
        return httpx.Proxy(named[kind] if "://" in named[kind] else f"http://{named[kind]}")
    raise UsageError(
        f"{kind.upper()}_PROXY must be an http://, https://, socks5:// or socks5h:// URL. "
        f"Correct it, or add {server.host} to NO_PROXY"
    )


def _covers(entry: str, server: httpx.URL) -> bool:
    """An entry is `*`, an address, a network or a domain, and may have a scheme and a port."""
    port = server.port or (443 if server.scheme == "https" else 80)
    entry = entry.removeprefix(f"{server.scheme}://")
    for spelling in (entry, entry.removesuffix(f":{port}")):
        with suppress(ValueError):
            if ip_address(server.host) in ip_network(spelling.strip("[]"), strict=False):
                return True
        domain = spelling.lstrip("*.")
        if spelling == "*" or f".{server.host}".endswith(f".{domain}"):
            return True
    return False
