"""The Celery app, its one task and the worker."""

import os
import re
import shutil
import signal
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import billiard
from billiard.util import get_temp_dir
from celery import Celery, signals
from celery.app import trace
from celery.concurrency import asynpool, prefork
from celery.exceptions import WorkerLostError
from celery.worker import WorkController, consumer, request, state
from kombu.transport import TRANSPORT_ALIASES

from solvers.errors import printable
from worker.celery.redis_url import RedisUrl
from worker.events import Crashed, Events
from worker.logs import Outage
from worker.queues import SHARED

TASK_NAME = "casemill.solve"
_RECONNECT_SECONDS = 0.5
# Celery lets these override any configuration, and they would be meant for another application.
_FOREIGN_SETTINGS = (
    *("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"),
    *("CELERY_RESULT_BACKEND", "CELERY_CONFIG_MODULE", "CELERY_LOADER"),
)
_REDIS_OPTIONS = {
    # Leases recover lost work. kombu's own copy of each message would only add late duplicates,
    # and when removing that copy fails, a prefetch slot is lost for good.
    "ack_emulation": False,
    "priority_steps": [0],
    "socket_timeout": 3,
    "socket_connect_timeout": 3,
    "socket_keepalive": True,
    "health_check_interval": 5,
    # Without it, opening a channel retries for ever, ever more slowly.
    "max_retries": 0,
}
# Under the usual names, by which Flower knows that the broker is Redis.
TRANSPORT_ALIASES.update(
    dict.fromkeys(("redis", "rediss"), "worker.celery.redis_transport:RedisTransport")
)


def make_app(broker_url: str | None) -> Celery:
    """With no URL, messages stay in this process's memory. Raises RedisUrlError."""
    for name in _FOREIGN_SETTINGS:
        os.environ.pop(name, None)
    app = Celery("casemill", fixups=[])
    app.conf.update(
        _broker_settings(broker_url),
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_default_queue=SHARED,
        task_ignore_result=True,
        # Together, these two give a worker no more messages than it has free slots.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=bool(broker_url),
        worker_disable_rate_limits=True,
        worker_lost_wait=0.1,
        worker_proc_alive_timeout=60,
    )
    return app


def _broker_settings(broker_url: str | None) -> dict[str, Any]:
    if broker_url is None:
        transport = "worker.celery.transport:Transport"
        return {"broker_url": "memory://localhost", "broker_transport": transport}
    redis = RedisUrl.parse(broker_url)
    return {
        "broker_url": redis.for_kombu,
        "broker_transport_options": {**_REDIS_OPTIONS, **redis.options},
        "broker_use_ssl": dict(redis.tls) or False,
    }


def broker_queue(queue: str, installation: str) -> str:
    """A queue's name on the broker, which other installations may be using too."""
    return f"{queue}.{installation}"


class CeleryWorker:
    """A prefork worker without Celery's signal handlers and banner; worker.node has its own.

    `installation` gives the id in queue names and messages. It is first called by `run`.
    """

    def __init__(
        self,
        app: Celery,
        installation: Callable[[], str],
        name: str,
        queues: Sequence[str],
        slots: int,
        run: Callable[[int, str], None],
        events: Events,
    ) -> None:
        class Request(request.Request):
            def on_failure(self, exc_info: Any, *args: Any, **options: Any) -> None:
                events.send(Crashed(self.id, _cause(exc_info.exception)))
                self.acknowledge()
                state.task_ready(self)

        @app.task(name=TASK_NAME, bind=True, Request=Request, lazy=False, shared=False)
        def solve(task: Any, task_id: int, sender: str) -> None:
            # A signal to the whole process group is for the main process to act on.
            signal.signal(signal.SIGTERM, _carry_on)
            signal.signal(signal.SIGHUP, _carry_on)
            # A task's id means something only in the database that it came from.
            if sender == installation():
                run(task_id, task.request.id)

        signals.setup_logging.connect(_carry_on, weak=False)
        app.set_default()
        trace.setup_worker_optimizations(app, name)
        self._installation = installation
        self._queues = queues
        self._controller: Any = None
        self._make_controller = partial(
            WorkController,
            app=app,
            hostname=name,
            concurrency=slots,
            pool_cls=_Pool,
            consumer_cls=_Consumer,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=not app.conf.worker_enable_remote_control,
        )

    def run(self, on_pool_started: Callable[[], None]) -> int:
        """Returns only if Celery gives up, or is told to shut down by remote control."""
        names = [broker_queue(queue, self._installation()) for queue in self._queues]
        self._controller = self._make_controller(queues=names)
        self._controller.pool.on_started = on_pool_started
        self._controller.start()
        return int(self._controller.exitcode or 0)

    def consume(self, queues: Sequence[str]) -> None:
        """Take from further queues, from now on. From any thread."""
        for name in (broker_queue(queue, self._installation()) for queue in queues):
            # The first is for later connections, and the second for the one that is open.
            self._controller.app.amqp.queues.select_add(name)
            self._controller.hub.call_soon(self._consume_now, name)

    def _consume_now(self, name: str) -> None:
        if self._controller.consumer.task_consumer is not None:
            self._controller.consumer.add_task_queue(name)

    def clear_away(self) -> None:
        """Remove the pool's temporary folder, which only Celery's own shutdown would."""
        shutil.rmtree(get_temp_dir(), ignore_errors=True)

    def reconnect(self) -> None:
        """From any thread. Running tasks go on."""
        self._controller.hub.call_soon(_drop_connection)


class _Processes(asynpool.AsynPool):
    @property
    def timers(self) -> dict[Callable[..., Any], float]:
        # Celery often looks at a dying child a moment too early, and next only 5 s later.
        return {self.maintain_pool: 0.1}


class _Pool(prefork.TaskPool):
    Pool = _Processes
    on_started: Callable[[], None]

    def on_start(self) -> None:
        # A job full of crashing cases must not end the worker.
        self.options["max_restarts"] = None
        # Children inherit the task, its pipes and its problems, so no other start method works.
        billiard.set_start_method("fork", force=True)
        super().on_start()
        self.on_started()


class _Consumer(consumer.Consumer):
    def start(self) -> None:
        # Whatever goes wrong while receiving, connecting anew is better than ending the worker.
        self.channel_errors = (Exception,)
        super().start()

    def ensure_connected(self, conn: Any) -> Any:
        """Celery's own pauses grow to 30 s, which would outlast the fault."""
        outage = Outage("receiving from the broker")
        conn.ensure_connection(
            lambda error, _interval: outage.goes_on(error),
            interval_start=_RECONNECT_SECONDS,
            interval_step=0,
            interval_max=_RECONNECT_SECONDS,
            callback=state.maybe_shutdown,
        )
        outage.is_over()
        self.first_connection_attempt = False
        return conn


def _drop_connection() -> None:
    raise ConnectionResetError("the connection made no progress")


def _carry_on(*_: object, **__: object) -> None:
    pass


def _cause(error: BaseException) -> str:
    error = getattr(error, "exc", error)
    if isinstance(error, WorkerLostError):
        # Only for the wording. The rest of Celery's message names a "Job" that is none of ours.
        how = re.search(r"signal \d+( \(\w+\))?|exitcode \d+", str(error))
        return f"died with {how[0].replace('exitcode', 'exit code')}" if how else "died"
    return f"raised {printable(f'{type(error).__name__}: {error}', 300)}"
