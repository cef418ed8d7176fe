"""Who may ask: the token, the page's cookie, and the checks on Host and Origin."""

import hashlib
import hmac
import re
import time
from ipaddress import ip_address

from starlette.requests import Request

from casemill.errors import ForbiddenError, UnauthorizedError

COOKIE = "casemill_session"
#: Holds a signature of the origin at which the user signed in.
ORIGIN_COOKIE = "casemill_origin"
SESSION_SECONDS = 30 * 86_400

_PROBES = ("/healthz", "/readyz")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")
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
        _check_own_page(request, origin_fits=_may_sign_in(request))
    elif (header := request.headers.get("authorization", "")).lower().startswith("bearer "):
        if not is_token(header[len("bearer ") :].strip(), token):
            raise UnauthorizedError("the server refuses the token; check CASEMILL_TOKEN")
    elif _is_session(request.cookies.get(COOKIE, ""), token):
        signed = request.cookies.get(ORIGIN_COOKIE, "")
        _check_own_page(request, origin_fits=is_token(signed, signed_origin(request, token)))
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


def signed_origin(request: Request, token: str) -> str:
    """Lets a session recognise its own pages behind a proxy that hides the public address."""
    origin = request.headers.get("origin", "")
    return hmac.digest(token.encode(), f"casemill origin {origin}".encode(), "sha256").hex()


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


def _check_own_page(request: Request, *, origin_fits: bool) -> None:
    """A browser adds the cookie whoever asks, so a change must come from this server's page.

    `origin_fits` accepts an Origin that differs from Host, which a proxy may have rewritten.
    """
    if request.method in ("GET", "HEAD"):
        return
    # Browsers send this header only over HTTPS and to loopback.
    if (site := request.headers.get("sec-fetch-site")) is not None:
        is_own = site == "same-origin"
    else:
        has_origin = request.headers.get("origin", "null") != "null"
        is_own = _is_own_origin(request) or (has_origin and origin_fits)
    if not is_own:
        raise ForbiddenError(
            "requests from pages of other sites are refused. "
            "If this server is behind a proxy, have it pass on the Host header, and sign in again"
        )


def _may_sign_in(request: Request) -> bool:
    """Whether Origin may be the address of a proxy in front of this server.

    The benefit of the doubt is safe here, since a page that signs in has to know the token.
    """
    headers = request.headers
    address = headers.get("origin", "").lower().partition("://")[2]
    announced = headers.get("x-forwarded-host", headers.get("host", "")).partition(",")[0].lower()
    # nginx's $host leaves out the port.
    if announced in (address, re.sub(r":[0-9]+$", "", address)):
        return True
    # No browser speaks HTTP/1.0, and a default nginx shows itself in no other way.
    proxied = request.scope["http_version"] == "1.0" or any(h in headers for h in _PROXY_HEADERS)
    return proxied and "x-forwarded-host" not in headers


def _is_own_origin(request: Request) -> bool:
    host = request.headers.get("host", "").lower()
    return request.headers.get("origin", "").lower() in (f"http://{host}", f"https://{host}")
