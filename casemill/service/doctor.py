"""The checks behind `doctor`. Each goes as far as a job would."""

import io
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from casemill.error_mapping import public_errors
from casemill.errors import (
    CasemillError,
    ExitCode,
    StorageError,
    UnauthorizedError,
    UnavailableError,
)
from casemill.records import WorkerRecord
from casemill.settings import Settings, redis_place
from solvers.builtin import builtin, builtin_names
from solvers.errors import SolversError
from solvers.plurals import counted
from solvers.registry import all_problems
from solvers.source import Source


@dataclass(frozen=True, slots=True)
class Finding:
    """A warning has a remedy but no exit code: jobs still end."""

    check: str
    detail: str
    remedy: str | None = None
    exit_code: ExitCode = ExitCode.OK

    @property
    def state(self) -> Literal["ok", "warning", "failed"]:
        return "failed" if self.exit_code else "warning" if self.remedy else "ok"

    def record(self) -> dict[str, str | None]:
        fields = ("check", "state", "detail", "remedy")
        return {field: getattr(self, field) for field in fields}


def findings(settings: Settings) -> Iterator[Finding]:
    yield (kernels := _kernels())
    if not kernels.exit_code:
        yield from _packs(settings)
    yield from _server(settings) if settings.server_url else _installation(settings)


def _kernels() -> Finding:
    try:
        for problem in map(builtin, builtin_names()):
            for batch in problem.read(Source(io.BytesIO(problem.sample()))):
                for case in batch:
                    problem.solve(case)
    except (SolversError, ImportError) as error:
        remedy = "Install casemill again; it needs a C compiler and Python's headers."
        return Finding("kernels", str(error), remedy, ExitCode.INTERNAL)
    return Finding("kernels", f"compiled, and solving their samples: {', '.join(builtin_names())}")


def _packs(settings: Settings) -> Iterator[Finding]:
    broken: list[SolversError] = []
    problems = all_problems(settings.packs_folder, broken.append)
    for error in broken:
        yield Finding("problems", str(error), "Mend or remove it; until then it is skipped.")
    if added := [problem.name for problem in problems if problem.name not in builtin_names()]:
        yield Finding("problems", f"packs and plug-ins: {', '.join(added)}")


def _server(settings: Settings) -> Iterator[Finding]:
    from casemill.cli.remote import RemoteBackend

    try:
        with closing(RemoteBackend(settings)) as server:
            workers = server.workers()
    except CasemillError as error:
        remedy = "Check CASEMILL_URL and that `casemill serve` runs there; run `doctor` there too."
        if isinstance(error, UnauthorizedError):
            remedy = "Set CASEMILL_TOKEN to the one that the server was started with."
        yield Finding("server", str(error), remedy, error.exit_code)
        return
    yield Finding("server", f"{server.connection.place} answers, and reaches its database")
    yield _workers(workers, needed=True)


def _installation(settings: Settings) -> Iterator[Finding]:
    from casemill.service.jobs import Service
    from db import inspection

    workers, waiting = None, 0
    try:
        with public_errors():
            place, revision = inspection.look(settings.database_url)
    except CasemillError as error:
        yield Finding("database", str(error), _database_remedy(error), error.exit_code)
    else:
        yield Finding("database", place)
        try:
            with Service(settings) as service:
                workers, waiting = service.workers(), service.backlog().jobs
            yield Finding("schema", inspection.describe(revision))
        except CasemillError as error:
            remedy = "Use the release that wrote it, or give casemill a database of its own."
            yield Finding("schema", str(error), remedy, error.exit_code)
    if settings.broker_url:
        yield _broker(settings.broker_url)
    else:
        yield Finding("broker", "none is set, so commands start workers of their own")
    if workers is not None:
        yield _workers(workers, needed=bool(settings.broker_url), waiting=waiting)


def _database_remedy(error: CasemillError) -> str:
    if isinstance(error, UnavailableError):
        return "Start the database, and check host, name and password in CASEMILL_DATABASE_URL."
    if isinstance(error, StorageError):
        return "Mend that, or point CASEMILL_HOME or CASEMILL_DATABASE_URL somewhere else."
    return "Correct CASEMILL_DATABASE_URL, or unset it to use a local SQLite file."


def _broker(url: str) -> Finding:
    from kombu.exceptions import KombuError
    from redis import RedisError

    from worker.celery.app import make_app

    if (place := redis_place(url)) is None:
        remedy = "Write it as redis://:PASSWORD@HOST:PORT/0, with the password percent-encoded."
        return Finding("broker", "CASEMILL_BROKER_URL is not a URL", remedy, ExitCode.BAD_USAGE)
    try:
        with make_app(url).connection_for_write() as connection:
            client = connection.default_channel.client  # type: ignore[attr-defined]
            # A write, because a full Redis and a replica both answer a ping.
            client.set("casemill.doctor", "", px=1)
            policy = client.info("memory").get("maxmemory_policy", "noeviction")
    except (RedisError, KombuError, OSError, ValueError) as error:
        remedy = (
            "Start Redis or give it memory, and check CASEMILL_BROKER_URL. "
            "Jobs are still accepted, and run once it is back."
        )
        return Finding("broker", f"cannot write to {place}: {error}", remedy, ExitCode.UNREACHABLE)
    if policy != "noeviction":
        remedy = "Set `maxmemory-policy noeviction`: each evicted message delays its task."
        return Finding("broker", f"{place} may evict messages ({policy})", remedy)
    return Finding("broker", place)


def _workers(workers: list[WorkerRecord], *, needed: bool, waiting: int = 0) -> Finding:
    if workers:
        slots = counted(sum(worker["slots"] for worker in workers), "slot")
        return Finding("workers", f"{len(workers):,} alive, with {slots}")
    if needed:
        remedy = "Start one with `casemill worker`, under the same database and broker."
        return Finding("workers", "none is alive", remedy, ExitCode.UNREACHABLE)
    if waiting:
        remedy = "Finish each with `casemill resume JOB`, or all with `casemill worker`."
        return Finding("workers", f"none is alive for {counted(waiting, 'unfinished job')}", remedy)
    return Finding("workers", "none is alive, and none is needed")
