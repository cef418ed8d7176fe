"""The publishing side of Celery: queue lengths and sending."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from celery import Celery

from solvers.errors import printable
from worker.celery.app import TASK_NAME, broker_queue
from worker.queues import SHARED


class CeleryBroker:
    """Has a connection of its own, and is for one thread. Any thread may read `trouble`.

    `installation` gives the id that goes into queue names and messages.
    """

    def __init__(self, app: Celery, installation: Callable[[], str], *, in_memory: bool) -> None:
        self._app = app
        self._installation = installation
        self._in_memory = in_memory
        self._producer: Any = None
        # Apart, since a Redis that is full still tells a queue's length.
        self._failures: dict[str, str | None] = {"send": None, "length": None}

    @property
    def trouble(self) -> str | None:
        """Why the broker failed, until the same request has worked again."""
        return self._failures["length"] or self._failures["send"]

    def queue_for(self, job_queue: str | None) -> str:
        return SHARED if self._in_memory or job_queue is None else job_queue

    def length(self, queue: str) -> int:
        name = broker_queue(queue, self._installation())
        with self._request("length") as producer:
            return int(producer.channel.queue_declare(name).message_count)

    def send(self, queue: str, task_ids: Sequence[int]) -> None:
        """Celery's message protocol 2, spelled out, since `send_task` is much slower."""
        if not task_ids:
            return
        installation = self._installation()
        name = broker_queue(queue, installation)
        with self._request("send") as producer, producer.batch():
            for task in task_ids:
                celery_id = str(uuid4())
                producer.publish(
                    f'[[{task:d}, "{installation}"], {{}}, {{}}]',
                    routing_key=name,
                    headers={
                        "lang": "py",
                        "task": TASK_NAME,
                        "id": celery_id,
                        "argsrepr": repr((task, installation)),
                    },
                    correlation_id=celery_id,
                    content_type="application/json",
                    content_encoding="utf-8",
                )

    def reset(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            with suppress(Exception):
                producer.connection.collect()

    @contextmanager
    def _request(self, kind: str) -> Iterator[Any]:
        try:
            if self._producer is None:
                channel = self._app.connection_for_write().default_channel
                self._producer = self._app.amqp.Producer(channel, auto_declare=False)
            yield self._producer
        except Exception as error:
            # redis-py quotes a pipeline's whole command before the server's own words.
            cause = str(error).rpartition("caused error: ")[2] or type(error).__name__
            self._failures[kind] = printable(cause, 200).encode("ascii", "replace").decode()
            raise
        self._failures[kind] = None
