"""Which URLs a webhook may name: those whose host CASEMILL_WEBHOOK_HOSTS lists."""

import re
from collections.abc import Collection

MOST_URL_LENGTH = 2000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = r"(?P<host>[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
# Narrower than what URL parsers take, so that none of them can find another host in it: there is
# no room for a user, a backslash or a percent sign before the path.
_URL = re.compile(rf"(?P<origin>(?P<scheme>https?)://{_HOST})(?:[/?][!-~]*)?", re.ASCII | re.I)


def is_entry(entry: str) -> bool:
    """Whether this is `host` or `host:port`, in lower case."""
    return re.fullmatch(_HOST, entry) is not None


def refusal(url: str, listed: Collection[str]) -> str | None:
    """Why this URL may not be called, or None if it may. An entry with no port allows any."""
    parts = _URL.fullmatch(url) if len(url) <= MOST_URL_LENGTH else None
    port = parts and int(parts["port"] or _DEFAULT_PORTS[parts["scheme"].lower()])
    if not parts or not port or port >= 2**16:
        return (
            "a webhook must look like https://HOST/PATH: in ASCII, with no user or password, "
            f"and of at most {MOST_URL_LENGTH:,} characters"
        )
    host = parts["host"].lower()
    if host in listed or f"{host}:{port}" in listed:
        return None
    return f"the webhook's host {host}:{port} is not listed in CASEMILL_WEBHOOK_HOSTS"


def origin_of(url: str) -> str:
    """The URL up to its path, as it is written."""
    parts = _URL.match(url)
    return parts["origin"] if parts else url
