"""The check of the broker that a worker makes as it starts."""

from casemill.errors import UnavailableError, UsageError
from worker.celery.broker_check import BrokerError, check_broker
from worker.celery.redis_url import RedisUrlError
from worker.logs import log


def require_usable_broker(url: str) -> None:
    """Refuse a broker that can never work. One that is only away is logged, and waited for."""
    try:
        check_broker(url)
    except RedisUrlError as error:
        raise UsageError(f"CASEMILL_BROKER_URL {error}") from None
    except BrokerError as error:
        if error.lasting:
            raise UnavailableError(f"{error}\n  {error.remedy}") from error
        log.warning("%s", error)
