"""Listening, serving and stopping."""

import errno
import gc
import logging
import signal
import socket

import uvicorn

from casemill.app import create_app
from casemill.bearer import check_token
from casemill.errors import UsageError
from casemill.http.access import Gate, is_loopback
from casemill.http.context import Shared
from casemill.http.poller import Watcher
from casemill.http.run_waiter import RunWaiter
from casemill.http.uploads import Uploads
from casemill.service.jobs import Service
from worker.logs import log

_GRACE_SECONDS = 10
# Longer than clients and load balancers keep an idle connection, so that they close it first.
_IDLE_SECONDS = 75


def check_exposure(host: str, token: str | None) -> None:
    check_token(token)
    if token is None and not is_loopback(host):
        raise UsageError(
            f"refusing to listen on '{host}' with no token: anyone who can reach it could read "
            "and delete jobs.\n  Set CASEMILL_TOKEN, or keep to 127.0.0.1."
        )


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # `localhost` has both kinds of address, and more clients reach the IPv4 one.
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "it is in use; choose another with --port" if taken else error
        raise UsageError(f"cannot listen on {host} port {port}: {cause}") from error
    # Accepted sockets inherit this; without it each small answer waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(service: Service, listener: socket.socket, stall_seconds: float) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    uploads, runs = Uploads(service.settings, stall_seconds), RunWaiter(service.code_runs)
    shared = Shared(service, Watcher(service), uploads, Gate(service), runs)
    config = uvicorn.Config(
        create_app(shared),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        # Later than the uploads' own deadline, so that they can still be answered.
        timeout_graceful_shutdown=_GRACE_SECONDS + 5,
    )
    # It logs every damaged form, which the client is told about anyway.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    server = _Server(config, shared)
    # uvicorn raises the signal again as it leaves, which must not cut our own stop short.
    signal.signal(signal.SIGTERM, server.handle_exit)
    gc.freeze()
    server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, shared: Shared) -> None:
        super().__init__(config)
        self._shared = shared

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or []:
            host, port = listener.getsockname()[:2]
            log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("stopping; requests under way get %d s to end", _GRACE_SECONDS)
        self._shared.watcher.close()
        self._shared.uploads.close_in(_GRACE_SECONDS)
        self._shared.runs.close_in(_GRACE_SECONDS)
        await super().shutdown(sockets)
