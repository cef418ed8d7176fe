"""`serve`: the HTTP API and the web page."""

from contextlib import ExitStack
from dataclasses import replace

import click

from casemill.cli import flags
from casemill.errors import UnavailableError
from casemill.settings import Settings


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="H",
    help="The address to listen on. Any but loopback needs CASEMILL_TOKEN.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8640,
    show_default=True,
    metavar="P",
    help="0 takes any free one.",
)
@flags.concurrency
@click.option(
    "--stall-timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="Drop an upload that is silent for this long.",
)
@click.option(
    "--allow-code",
    is_flag=True,
    help="Accept uploaded code, for workers to run in their sandbox. Also CASEMILL_ALLOW_CODE=1.",
)
@flags.log_format
def serve(
    host: str,
    port: int,
    concurrency: int | None,
    stall_timeout: float,
    allow_code: bool,
    log_format: str,
) -> None:
    """Serve the HTTP API and the web page. With no broker, also run a worker."""
    from casemill import server
    from casemill.service.chores import webhook_sender
    from casemill.service.jobs import Service
    from worker import logs
    from worker.supervisor import ServerWorker

    settings = Settings.from_env()
    settings = replace(settings, allow_code=allow_code or settings.allow_code)
    server.check_exposure(host, settings.token)
    if not settings.broker_url:
        webhook_sender(settings)  # Refuses now what would stop the worker again and again.
    logs.configure(as_json=log_format == "json")
    with ExitStack() as stack:
        service = stack.enter_context(Service(settings))
        listener = stack.enter_context(server.listen(host, port))
        try:
            service.ping()
        except UnavailableError as error:
            logs.log.warning("%s; answering 503 until it is back", error)
        if not settings.broker_url:
            slots = ["--concurrency", str(concurrency)] if concurrency else []
            code = ["--allow-code"] if settings.allow_code else []
            stack.enter_context(ServerWorker([*slots, *code, "--log-format", log_format]))
        elif concurrency:
            logs.log.warning("--concurrency is ignored: with a broker, start `casemill worker`")
        server.run(service, listener, stall_timeout)
