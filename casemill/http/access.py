"""Who may ask: the token, the page's cookie, and the checks on Host and Origin."""

import hashlib
import hmac
import re
import time
from ipaddress import ip_address

from starlette.requests import Request

from casemill.errors import ForbiddenError, UnauthorizedError

COOKIE = "casemill_session"
SESSION_SECONDS = 30 * 86_400

_PROBES = ("/healthz", "/readyz")
_HOST = re.compile(r"(?:\[(?P<six>[0-9a-fA-F:.]+)\]|(?P<name>[^:\[\]]+))(?::[0-9]{1,5})?")
_SESSION = re.compile(r"([0-9]{1,12})\.[0-9a-f]{64}")


def is_loopback(host: str) -> bool:
    """Judged by its spelling: what a name resolves to is for its owner to change."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check(request: Request, token: str | None) -> None:
    """Everything is closed unless it is named here."""
    path = request.scope["path"]
    if path in _PROBES:
        return
    if token is None:
        _check_local(request)
    elif path == "/login" or path.startswith("/static/"):
        _check_own_page(request)
    elif (header := request.headers.get("authorization", "")).lower().startswith("bearer "):
        if not is_token(header[len("bearer ") :].strip(), token):
            raise UnauthorizedError("the server refuses the token; check CASEMILL_TOKEN")
    elif _is_session(request.cookies.get(COOKIE, ""), token):
        _check_own_page(request)
    else:
        raise UnauthorizedError(
            "the server needs a token; set CASEMILL_TOKEN, or send `Authorization: Bearer TOKEN`"
        )


def is_token(given: str, token: str) -> bool:
    # Digests, so that the time taken does not tell the token's length either.
    first, second = (hashlib.sha256(text.encode()).digest() for text in (given, token))
    return hmac.compare_digest(first, second)


def new_session(token: str) -> str:
    """A signed deadline. Any server with the token accepts it, and a new token ends it."""
    return _signed(int(time.time()) + SESSION_SECONDS, token)


def _is_session(cookie: str, token: str) -> bool:
    match = _SESSION.fullmatch(cookie)
    if match is None or int(match[1]) < time.time():
        return False
    return hmac.compare_digest(cookie, _signed(int(match[1]), token))


def _signed(deadline: int, token: str) -> str:
    signature = hmac.digest(token.encode(), b"casemill session %d" % deadline, "sha256")
    return f"{deadline}.{signature.hex()}"


def _check_local(request: Request) -> None:
    """With no token, these two checks keep out the sites that the user's browser visits."""
    host = _HOST.fullmatch(request.headers.get("host", ""))
    if host is None or not is_loopback(host["six"] or host["name"]):
        raise ForbiddenError(
            "with no token, this server answers only as localhost or a loopback address; "
            "set CASEMILL_TOKEN to reach it by another name"
        )
    if "origin" in request.headers and not _is_own_origin(request):
        raise ForbiddenError("requests from pages of other sites are refused")


def _check_own_page(request: Request) -> None:
    """A browser adds the cookie whoever asks, so a change must come from this server's page."""
    if request.method in ("GET", "HEAD"):
        return
    # A proxy may rewrite Host, so the browser's own word comes first.
    site = request.headers.get("sec-fetch-site")
    if not (_is_own_origin(request) if site is None else site == "same-origin"):
        raise ForbiddenError("requests from pages of other sites are refused")


def _is_own_origin(request: Request) -> bool:
    host = request.headers.get("host", "").lower()
    return request.headers.get("origin", "").lower() in (f"http://{host}", f"https://{host}")
