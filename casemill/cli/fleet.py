"""`worker`, `workers` and `problems`: who can solve what."""

import re
import socket
from pathlib import Path

import click

from casemill.cli import flags
from casemill.cli.backend import backend
from casemill.cli.text import note, note_lines, print_json_array, print_table
from casemill.errors import BadProblemError, CasemillError, UnavailableError, UsageError
from casemill.records import ProblemRecord, WorkerRecord
from casemill.service.problems import problem_records, with_published
from casemill.settings import Settings
from casemill_core.problems.registry import all_problems, load_pack

_WORKER_NAME = re.compile(r"[\w.-]{1,100}(@[\w.-]{1,100})?", re.ASCII)


@click.command()
@flags.concurrency
@click.option(
    "--pack",
    "packs",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Also solve this problem pack. May be repeated.",
)
@click.option("--name", metavar="NAME", help="Unique among workers; by default worker-PID@HOST.")
@click.option(
    "--grace",
    type=click.FloatRange(min=0),
    default=5,
    show_default=True,
    metavar="SECONDS",
    help="How long running tasks get to end after SIGTERM, before they are handed back.",
)
@click.option(
    "--allow-code",
    is_flag=True,
    help="Also run uploaded code, in the sandbox. Also CASEMILL_ALLOW_CODE=1.",
)
@flags.log_format
@click.option("--supervised", is_flag=True, hidden=True)
def worker(
    concurrency: int | None,
    packs: tuple[Path, ...],
    name: str | None,
    grace: float,
    allow_code: bool,
    log_format: str,
    supervised: bool,
) -> None:
    """Run a Celery worker until it is stopped. It works with no broker too."""
    from casemill.service.chores import worker_chores
    from casemill_core.execution.languages import languages
    from worker import logs
    from worker.cores import usable_cores
    from worker.node import Node
    from worker.options import NodeOptions
    from worker.supervisor import follow_server

    follower = follow_server() if supervised else None
    settings = Settings.from_env()
    if name is not None and not _WORKER_NAME.fullmatch(name):
        raise UsageError("a worker's name may hold letters, digits, '.', '_', '-' and one '@'")
    if name is not None and "@" not in name:
        name += f"@{socket.gethostname()}"
    logs.configure(as_json=log_format == "json")
    if settings.broker_url:
        _require_usable_broker(settings.broker_url)
    problems = all_problems(settings.packs_folder, lambda error: logs.log.warning("%s", error))
    for pack in map(load_pack, packs):
        if not pack.can_solve:
            raise BadProblemError(f"the pack {pack.name} has no solver")
        problems.append(pack)
    sandbox = None
    if allow_code or settings.allow_code:
        from casemill.service.sandboxes import worker_sandbox

        sandbox = worker_sandbox()
    installed = (each.name for each in languages().values() if each.installed)
    options = NodeOptions(
        settings.database_url,
        settings.broker_url,
        settings.lease_seconds,
        concurrency or usable_cores(),
        problems,
        grace,
        name,
        sandbox=sandbox,
        languages=sandbox.languages if sandbox else list(installed),
        chores=worker_chores(settings),
    )
    Node(options).run(also=follower)


@click.command()
@flags.as_json
def workers(as_json: bool) -> None:
    """List the live workers."""
    with backend() as store:
        records = store.workers()
    if as_json:
        print_json_array(records)
    elif records:
        header = ("WORKER", "SLOTS", "BUSY", "CASES DONE", "LAST SEEN", "SANDBOX", "WORK")
        print_table(header, map(_worker_row, records))
    else:
        note("No worker is alive. Start one with `casemill worker`.")


@click.command()
@flags.as_json
def problems(as_json: bool) -> None:
    """List the problems that can be named."""
    settings = Settings.from_env()
    if settings.server_url:
        with backend(settings) as store:
            records = store.problems()
    else:
        records = problem_records(settings, lambda error: note_lines(str(error)))
        try:
            if settings.has_database:
                from casemill.service.jobs import Service

                with Service(settings) as service:
                    records = with_published(records, service.published())
        except CasemillError as error:
            note(f"published problems are not listed: {error}")
    if as_json:
        print_json_array(records)
    else:
        print_table(("PROBLEM", "KIND", "TITLE"), map(_problem_row, records))


def _require_usable_broker(url: str) -> None:
    """Refuse a broker that can never work. One that is only away is logged, and waited for."""
    from worker.celery.broker_check import BrokerError, check_broker
    from worker.celery.redis_url import RedisUrlError
    from worker.logs import log

    try:
        check_broker(url)
    except RedisUrlError as error:
        raise UsageError(f"CASEMILL_BROKER_URL {error}") from None
    except BrokerError as error:
        if error.lasting:
            raise UnavailableError(f"{error}\n  {error.remedy}") from error
        log.warning("%s", error)


def _problem_row(problem: ProblemRecord) -> tuple[str, ...]:
    kind = f"published {problem['kind']}" if problem["published"] else problem["kind"]
    return problem["name"], kind, problem["title"]


def _worker_row(worker: WorkerRecord) -> tuple[object, ...]:
    work = ", ".join(
        f"{held['job']}:{held['first_case']}"
        + (f"-{held['last_case']}" if held["last_case"] > held["first_case"] else "")
        for held in worker["work"]
    )
    done, seen = f"{worker['cases_done']:,}", f"{worker['last_seen_at'][:19]}Z"
    sandbox = (",".join(worker["languages"]) or "yes") if worker["sandbox"] else None
    return worker["name"], worker["slots"], worker["busy"], done, seen, sandbox, work or None
