"""What a worker does beside solving: cleaning its caches, retention and webhooks."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from casemill.errors import UsageError
from casemill.settings import Settings

if TYPE_CHECKING:
    from worker.options import Chore
    from worker.webhooks import WebhookSender


def worker_chores(settings: Settings) -> list[Chore]:
    """Raises UsageError if webhooks are allowed but cannot be signed."""
    from worker.cleanup import clean_caches

    sender = webhook_sender(settings)
    return [clean_caches, *retention_chores(settings), *([sender.run] if sender else [])]


def retention_chores(settings: Settings, *, spare_new: bool = False) -> list[Chore]:
    if settings.keep_seconds is None:
        return []
    from worker.cleanup import remove_old_jobs

    return [partial(remove_old_jobs, keep_seconds=settings.keep_seconds, spare_new=spare_new)]


def deliver_due_webhooks(settings: Settings) -> None:
    """For a command that has run jobs with no broker, where no other worker need be up."""
    if settings.webhook_secret and not settings.broker_url and (sender := webhook_sender(settings)):
        from db.database import Database

        with closing(Database(settings.database_url, settings.lease_seconds)) as database:
            sender.deliver_due(database)


def webhook_sender(settings: Settings) -> WebhookSender | None:
    if not settings.webhook_hosts:
        return None
    from casemill.service.serializers import event_record
    from worker.webhooks import WebhookSender

    try:
        return WebhookSender(settings.webhook_hosts, settings.webhook_secret or "", event_record)
    except ValueError:
        raise UsageError(
            "CASEMILL_WEBHOOK_HOSTS is set, so a worker needs CASEMILL_WEBHOOK_SECRET to sign its "
            "deliveries: whsec_ and then base64.\n"
            '  To make one: echo "whsec_$(head -c 32 /dev/urandom | base64)"'
        ) from None
