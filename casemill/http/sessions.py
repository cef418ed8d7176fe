"""The cookies of a signed-in browser. They are signed with CASEMILL_TOKEN, and stored nowhere.

Any server with that token accepts them, and a new token ends them all. A named token's session
holds its hash, which is looked up for each request, so revoking the token ends the session too.
"""

import hmac
import re
import time
from typing import NamedTuple

COOKIE = "casemill_session"
#: Holds a signature of the origin at which the user signed in.
ORIGIN_COOKIE = "casemill_origin"

_SESSION = re.compile(r"([0-9]{1,12})\.(?:([0-9a-f]{64})\.)?[0-9a-f]{64}")


class BrowserSession(NamedTuple):
    """`token_hash` is None for a session that stands for CASEMILL_TOKEN itself."""

    deadline: int
    token_hash: str | None

    def cookie(self, key: str) -> str:
        text = f"{self.deadline}.{self.token_hash}" if self.token_hash else str(self.deadline)
        return f"{text}.{_signature(key, f'session {text}')}"


def session_in(cookie: str, key: str) -> BrowserSession | None:
    """None for a cookie that has run out, or that this key did not sign."""
    if (match := _SESSION.fullmatch(cookie)) is None or int(match[1]) < time.time():
        return None
    session = BrowserSession(int(match[1]), match[2])
    return session if hmac.compare_digest(cookie, session.cookie(key)) else None


def signed_origin(origin: str, key: str) -> str:
    """Lets a session recognise its own pages behind a proxy that hides the public address."""
    return _signature(key, f"origin {origin}")


def _signature(key: str, text: str) -> str:
    return hmac.digest(key.encode(), f"casemill {text}".encode(), "sha256").hex()
