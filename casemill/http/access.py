"""Who is asking: tokens, the page's cookie, and the checks on Host and Origin."""

import asyncio
import hashlib
import hmac
import re
import time
from base64 import b64decode
from contextlib import suppress
from ipaddress import ip_address

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request

from casemill.errors import ForbiddenError, UnauthorizedError
from casemill.http.sessions import COOKIE, ORIGIN_COOKIE, BrowserSession, session_in, signed_origin
from casemill.http.throttle import Throttle
from casemill.service.callers import OPERATOR, STRANGER, Caller
from casemill.service.jobs import Service
from casemill.service.tokens import hash_of

SESSION_SECONDS = 30 * 86_400

_PROBES = ("/healthz", "/readyz")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")
_HOST = re.compile(r"(?:\[(?P<six>[0-9a-fA-F:.]+)\]|(?P<name>[^:\[\]]+))(?::[0-9]{1,5})?")
_OPEN_TO_MEMBERS = re.compile(r"/v1/jobs(/.*)?|/run_code|/logout", re.DOTALL)
_LOOKUPS_AT_ONCE = 8


def is_loopback(host: str) -> bool:
    """Judged by its spelling: what a name resolves to is for its owner to change."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Gate:
    """Recognises callers. Named tokens count only where CASEMILL_TOKEN is set."""

    def __init__(self, service: Service) -> None:
        self._token = service.settings.token
        self._tokens = service.tokens
        self._throttle = Throttle()
        # Threads of their own, so that a flood of wrong tokens holds up no other work.
        self._lookups = CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def admit(self, request: Request) -> Caller:
        """Everything is closed unless it is named here."""
        path = request.scope["path"]
        if path in _PROBES:
            return STRANGER
        if self._token is None:
            _check_local(request)
            return OPERATOR
        if path == "/login" or path.startswith("/static/"):
            _check_own_page(request, origin_fits=_may_sign_in(request))
            return STRANGER
        caller = await self._identify(request, self._token)
        if request.method not in ("GET", "HEAD") and not _OPEN_TO_MEMBERS.fullmatch(path):
            caller.require_admin("change anything but jobs")
        return caller

    async def holder_of(self, given: str, request: Request) -> Caller | None:
        """None for a wrong token, after a delay that grows with each."""
        if self._token is not None and _is_same(given, self._token):
            return OPERATOR
        if (token_hash := hash_of(given)) and (caller := await self._named(token_hash)):
            return caller
        address = request.client.host if request.client else ""
        await asyncio.sleep(self._throttle.delay_for(address, given))
        return None

    async def _identify(self, request: Request, key: str) -> Caller:
        if (token := _given_token(request)) is not None:
            if caller := await self.holder_of(token, request):
                return caller
            raise UnauthorizedError("the server refuses the token; check CASEMILL_TOKEN")
        if session := session_in(request.cookies.get(COOKIE, ""), key):
            caller = await self._named(session.token_hash) if session.token_hash else OPERATOR
            if caller is not None:
                due = signed_origin(request.headers.get("origin", ""), key)
                fits = _is_same(request.cookies.get(ORIGIN_COOKIE, ""), due)
                _check_own_page(request, origin_fits=fits)
                return caller
        raise UnauthorizedError(
            "the server needs a token; set CASEMILL_TOKEN, or send `Authorization: Bearer TOKEN`"
        )

    async def _named(self, token_hash: str) -> Caller | None:
        found = await to_thread.run_sync(self._tokens.holders, [token_hash], limiter=self._lookups)
        return found[0] if found else None


def new_session(key: str, caller: Caller = OPERATOR) -> str:
    """The cookie for a browser that has just signed in. `key` is CASEMILL_TOKEN."""
    return BrowserSession(int(time.time()) + SESSION_SECONDS, caller.token_hash).cookie(key)


def _given_token(request: Request) -> str | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip()
    # Its clients can only put a password in the address. Elsewhere a browser might send one along.
    if scheme.lower() == "basic" and request.scope["path"] == "/run_code":
        with suppress(ValueError):
            return b64decode(credentials).decode().partition(":")[2]
    return None


def _is_same(given: str, secret: str) -> bool:
    # Digests, so that the time taken does not tell the secret's length either.
    first, second = (hashlib.sha256(text.encode()).digest() for text in (given, secret))
    return hmac.compare_digest(first, second)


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
