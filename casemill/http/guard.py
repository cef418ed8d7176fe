"""What every request passes through: access, errors, HEAD, protective headers and the log."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casemill.errors import CasemillError
from casemill.http import failures
from casemill.http.access import Gate
from worker.logs import log

Refuse = Callable[[Request, CasemillError], Response]

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LINGER_SECONDS = 3
_PLACE = re.compile(r"/jobs/(?P<job>[0-9a-f]{1,32})(?:/cases/(?P<case>[0-9]{1,9}))?(?:/|$)")


class Guard:
    def __init__(self, app: ASGIApp, gate: Gate, refuse: Refuse) -> None:
        self._app = app
        self._gate = gate
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        exchange = _Exchange(Request(scope), receive, send)
        is_head = scope["method"] == "HEAD"

        async def send_headers_only(message: Message) -> None:
            await exchange.send(message)
            await exchange.send({"type": "http.response.body"})
            raise _HeadersSentError

        try:
            exchange.request.state.caller = await self._gate.admit(exchange.request)
            if is_head:
                await self._app({**scope, "method": "GET"}, exchange.receive, send_headers_only)
            else:
                await self._app(scope, exchange.receive, exchange.send)
        except Exception as error:
            if exchange.answering and is_head:
                return
            if exchange.answering:
                # The connection then breaks short of the announced length.
                log.error("an answer was cut short", exc_info=error, extra=_place(scope["path"]))
                return
            if (known := failures.public(error)) is None:
                log.error("internal error", exc_info=error, extra=_place(scope["path"]))
                known = CasemillError("internal error; the server's log has its cause")
            await self._refuse(exchange.request, known)(scope, exchange.receive, exchange.send)


class _HeadersSentError(Exception):
    """Ends a GET route that answers a HEAD request. An event stream would otherwise go on."""


class _Exchange:
    """One request and its response, as they pass between the server and the application."""

    def __init__(self, request: Request, receive: Receive, send: Send) -> None:
        self.request = request
        self.answering = False
        self._receive = receive
        self._send = send
        length = int(request.headers.get("content-length", 0))
        self._body_unread = length > 0 or "transfer-encoding" in request.headers

    async def receive(self) -> Message:
        message = await self._receive()
        self._body_unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.answering = True
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
            if self._body_unread:
                headers["Connection"] = "close"
            self._log(message["status"], headers.get("location", ""))
        elif self._body_unread and not message.get("more_body"):
            await self._send({**message, "more_body": True})
            await self._linger()
            message = {"type": "http.response.body"}
        await self._send(message)

    async def _linger(self) -> None:
        """Many clients read an early refusal only after sending all, and lose it on a reset."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while self._body_unread:
                    await self.receive()

    def _log(self, status: int, location: str) -> None:
        """Changes and refusals only, since clients poll. Never the query: it is the user's text."""
        method, path = self.request.method, self.request.scope["path"]
        if status >= 400 or method not in ("GET", "HEAD"):
            log.info("%s %.200s %d", method, path, status, extra=_place(location or path))


def _place(path: str) -> dict[str, object]:
    if (match := _PLACE.search(path)) is None:
        return {}
    return {"job": match["job"], **({"case": int(match["case"])} if match["case"] else {})}
