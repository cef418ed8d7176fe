"""The app for Celery's own tools: `celery -A casemill.celery_app inspect active`, and Flower."""

import sys
from pathlib import Path
from typing import NoReturn

from celery import Celery, signals

from casemill.errors import CasemillError
from casemill.settings import Settings


def _configured_app() -> Celery:
    try:
        broker_url = Settings.from_env().broker_url
    except CasemillError as error:
        sys.exit(str(error))
    if broker_url is None:
        sys.exit("Celery's tools reach workers through Redis; set CASEMILL_BROKER_URL")
    # Celery puts the current folder first, where a user's own worker.py or db.py would hide ours.
    searched = sys.path[:]
    if Path.cwd() != Path(__file__).parent.parent:
        sys.path[:] = [folder for folder in searched if folder not in ("", str(Path.cwd()))]
    try:
        from worker.celery.app import make_app
        from worker.celery.redis_url import RedisUrlError
    finally:
        sys.path[:] = searched
    try:
        return make_app(broker_url)
    except RedisUrlError as error:
        sys.exit(f"CASEMILL_BROKER_URL {error}")


def _refuse_to_work(**_: object) -> NoReturn:
    """A plain Celery worker would take messages, but neither solve, publish nor reconcile."""
    sys.exit("This app is only for watching. Start a worker with: casemill worker")


app = _configured_app()
signals.celeryd_init.connect(_refuse_to_work)
