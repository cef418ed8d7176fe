"""Tries on Redis what a worker does there, and says why it fails."""

import ssl
from contextlib import closing, suppress
from typing import Any

import redis
from kombu import Exchange, Queue
from kombu.exceptions import KombuError

from worker.celery.app import make_app
from worker.celery.redis_url import RedisUrl

_NAME = "casemill.doctor"
_SUBSCRIBE_SECONDS = 3


class BrokerError(Exception):
    """`lasting` if it is a matter of configuration, which no waiting mends."""

    def __init__(self, message: str, remedy: str, *, lasting: bool = False) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.lasting = lasting


def check_broker(url: str) -> str | None:
    """Redis's eviction policy, or None if this user may not ask for it.

    Raises RedisUrlError or BrokerError. A ping would prove little: a full Redis, a replica and a
    user with few rights all answer one.
    """
    place = RedisUrl.parse(url).place
    try:
        with make_app(url) as app, app.connection_for_write() as connection:
            channel: Any = connection.default_channel
            _use_a_queue(channel)
            _use_the_channels(app, channel)
            with suppress(redis.ResponseError):
                policy: str | None = channel.client.info("memory").get("maxmemory_policy")
                return policy
            return None
    except (redis.RedisError, KombuError, OSError) as error:
        raise _explained(error, place) from error


def _use_a_queue(channel: Any) -> None:
    queue: Any = Queue(_NAME, Exchange(_NAME), _NAME, channel=channel)
    queue.declare()
    channel.client.lpush(_NAME, "")
    channel.client.brpop([_NAME], 1)
    # Only tidying up, which a worker does not need the rights for.
    with suppress(redis.ResponseError):
        queue.delete()


def _use_the_channels(app: Any, channel: Any) -> None:
    """Celery's remote control and heartbeats, without which its consumer does not start."""
    mailbox = app.control.mailbox.get_queue(_NAME)(channel)
    mailbox.declare()
    with suppress(redis.ResponseError):
        mailbox.delete()
    with closing(channel.client.pubsub()) as subscriber:
        subscriber.psubscribe(channel.keyprefix_fanout + mailbox.exchange.name)
        subscriber.get_message(timeout=_SUBSCRIBE_SECONDS)
    with app.events.Dispatcher(channel=channel, buffer_while_offline=False) as dispatcher:
        dispatcher.send("casemill-doctor")


def _explained(error: BaseException, place: str) -> BrokerError:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return BrokerError(
                f"the certificate of {place} is not trusted: {cause.verify_message}",
                "Name its authority with ?ssl_ca_certs=FILE in CASEMILL_BROKER_URL, and use the "
                "host name that it is for. ?ssl_cert_reqs=none turns the check off.",
                lasting=True,
            )
        if isinstance(cause, redis.exceptions.NoPermissionError):
            return BrokerError(
                f"{place} denies what a worker needs: {error}",
                "Give the user keys, channels and commands: ACL SETUSER NAME ~* &* +@all -@admin.",
                lasting=True,
            )
        if isinstance(cause, redis.AuthenticationError):
            return BrokerError(
                f"{place} refuses the user or password: {error}",
                "Correct CASEMILL_BROKER_URL, with the password percent-encoded.",
            )
    if "DB index is out of range" in str(error):
        remedy = "Name a database that it has in CASEMILL_BROKER_URL, such as 0."
        return BrokerError(f"{place} has no such database: {error}", remedy, lasting=True)
    return BrokerError(
        f"cannot write to {place}: {error}",
        "Start Redis or give it memory, and check CASEMILL_BROKER_URL. "
        "Jobs are still accepted, and run once it is back.",
    )
