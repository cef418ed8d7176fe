"""The checks behind `doctor`. Each goes as far as a job would."""

import io
import sys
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
from casemill.settings import Settings
from casemill_core.problems.registry import all_problems
from db.errors import PrivilegeError
from solvers.builtin import builtin, builtin_names
from solvers.errors import SolversError
from solvers.plurals import counted
from solvers.source import Source

_SERVER_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The result of one check. A warning has a remedy but no exit code: jobs still end."""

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


def findings(settings: Settings) -> Iterator[Diagnosis]:
    if not sys.platform.startswith("linux") and not settings.server_url:
        remedy = "Use a container or a virtual machine, or a server: set CASEMILL_URL."
        yield Diagnosis(
            "system", f"jobs need Linux, not {sys.platform}", remedy, ExitCode.BAD_USAGE
        )
    yield (kernels := _kernels())
    if not kernels.exit_code:
        yield from _packs(settings)
    if sys.platform.startswith("linux") and not kernels.exit_code:
        yield from _confinement()
        if settings.allow_code:
            yield _sandbox()
    yield from _server(settings) if settings.server_url else _installation(settings)


def _kernels() -> Diagnosis:
    try:
        for problem in map(builtin, builtin_names()):
            for batch in problem.read(Source(io.BytesIO(problem.sample()))):
                for case in batch:
                    problem.solve(case)
    except (SolversError, ImportError) as error:
        remedy = "Install casemill again; it needs a C compiler and Python's headers."
        return Diagnosis("kernels", str(error), remedy, ExitCode.INTERNAL)
    return Diagnosis(
        "kernels", f"compiled, and solving their samples: {', '.join(builtin_names())}"
    )


def _packs(settings: Settings) -> Iterator[Diagnosis]:
    broken: list[SolversError] = []
    problems = all_problems(settings.packs_folder, broken.append)
    for error in broken:
        yield Diagnosis("problems", str(error), "Mend or remove it; until then it is skipped.")
    if added := [problem.name for problem in problems if problem.name not in builtin_names()]:
        yield Diagnosis("problems", f"packs and plug-ins: {', '.join(added)}")


def _confinement() -> Iterator[Diagnosis]:
    from casemill.service.sandboxes import low_limits
    from casemill_core.execution.sandboxes.confined import Confined
    from casemill_core.execution.self_test import sandbox_trouble

    with public_errors(), closing(Confined()) as sandbox:
        trouble = sandbox_trouble(sandbox)
    if trouble:
        remedy = "Until that is mended, a local `judge` or `eval` needs --no-sandbox."
        yield Diagnosis("landlock", trouble, remedy)
    else:
        yield Diagnosis("landlock", "a local `judge` or `eval` confines source files")
    if too_low := low_limits():
        yield Diagnosis("limits", too_low, "Raise it in the shell, or in the service's settings.")


def _sandbox() -> Diagnosis:
    from casemill_core.execution.languages import languages
    from casemill_core.execution.sandboxes.bubblewrap import Bubblewrap, Ceilings
    from casemill_core.execution.self_test import self_test

    try:
        with closing(Bubblewrap(Ceilings.from_env())) as sandbox:
            report = self_test(sandbox)
    except SolversError as error:
        return Diagnosis("sandbox", str(error), "Correct that setting.", ExitCode.BAD_USAGE)
    if report.trouble:
        remedy = "Until that is mended, workers here take no uploaded code."
        return Diagnosis("sandbox", report.trouble, remedy, ExitCode.INTERNAL)
    detail = f"runs uploaded code in: {', '.join(report.languages) or 'nothing'}"
    broken = [f"{n}: {why}" for n, why in report.unusable.items() if languages()[n].installed]
    advice = f"Installed, but not working inside it: {'; '.join(broken)}" if broken else None
    return Diagnosis("sandbox", detail, advice)


def _server(settings: Settings) -> Iterator[Diagnosis]:
    from casemill.client.routes import Routes

    try:
        server = Routes(settings.server_url or "", settings.token, _SERVER_SECONDS, retries=0)
        with closing(server):
            workers = server.workers()
    except CasemillError as error:
        remedy = "Check CASEMILL_URL and that `casemill serve` runs there; run `doctor` there too."
        if isinstance(error, UnauthorizedError):
            remedy = "Set CASEMILL_TOKEN to the one that the server was started with."
        yield Diagnosis("server", str(error), remedy, error.exit_code)
        return
    yield Diagnosis("server", f"{server.place} answers, and reaches its database")
    yield _workers(workers, needed=True)


def _installation(settings: Settings) -> Iterator[Diagnosis]:
    from casemill.service.jobs import Service
    from db import inspection

    workers, waiting = None, 0
    try:
        with public_errors():
            facts = inspection.look(settings.database_url)
    except CasemillError as error:
        yield Diagnosis("database", str(error), _database_remedy(error), error.exit_code)
    else:
        yield _database(facts.description, facts.narrow_encoding)
        try:
            with public_errors(), Service(settings) as service:
                inspection.check_writes(settings.database_url)
                workers, waiting = service.workers(), service.backlog().jobs
            yield Diagnosis("schema", inspection.describe(facts.revision))
        except CasemillError as error:
            yield Diagnosis("schema", str(error), _schema_remedy(error), error.exit_code)
    if settings.broker_url:
        yield _broker(settings.broker_url)
    else:
        yield Diagnosis("broker", "none is set, so commands start workers of their own")
    if workers is not None:
        yield _workers(workers, needed=bool(settings.broker_url), waiting=waiting)


def _database(description: str, narrow_encoding: str | None) -> Diagnosis:
    if narrow_encoding is None:
        return Diagnosis("database", description)
    return Diagnosis(
        "database",
        f"{description} has the encoding {narrow_encoding}, so an answer outside it fails its case",
        "Use one made with: CREATE DATABASE NAME ENCODING 'UTF8' TEMPLATE template0",
        ExitCode.INTERNAL,
    )


def _database_remedy(error: CasemillError) -> str:
    if isinstance(error.__cause__, PrivilegeError):
        return _schema_remedy(error)
    if isinstance(error, UnavailableError):
        return "Start the database, and check host, name and password in CASEMILL_DATABASE_URL."
    if isinstance(error, StorageError):
        return "Mend that, or point CASEMILL_HOME or CASEMILL_DATABASE_URL somewhere else."
    return "Correct CASEMILL_DATABASE_URL, or unset it to use a local SQLite file."


def _schema_remedy(error: CasemillError) -> str:
    if isinstance(error.__cause__, PrivilegeError):
        return (
            "The user needs the CREATE privilege on the schema, and must own casemill's tables: "
            "GRANT USAGE, CREATE ON SCHEMA public TO NAME, or make it the database's owner."
        )
    if isinstance(error, UnavailableError):
        return "Name a primary server, directly or through a pooler in transaction or session mode."
    return "Mend that, or give casemill a database of its own."


def _broker(url: str) -> Diagnosis:
    from worker.celery.broker_check import BrokerError, check_broker
    from worker.celery.redis_url import RedisUrl, RedisUrlError

    try:
        place, policy = RedisUrl.parse(url).place, check_broker(url)
    except RedisUrlError as error:
        remedy = "Correct it, or unset it to work with no broker."
        return Diagnosis("broker", f"CASEMILL_BROKER_URL {error}", remedy, ExitCode.BAD_USAGE)
    except BrokerError as error:
        return Diagnosis("broker", str(error), error.remedy, ExitCode.UNREACHABLE)
    if policy not in (None, "noeviction"):
        remedy = "Set `maxmemory-policy noeviction`: each evicted message delays its task."
        return Diagnosis("broker", f"{place} may evict messages ({policy})", remedy)
    return Diagnosis("broker", place)


def _workers(workers: list[WorkerRecord], *, needed: bool, waiting: int = 0) -> Diagnosis:
    if workers:
        slots = counted(sum(worker["slots"] for worker in workers), "slot")
        return Diagnosis("workers", f"{len(workers):,} alive, with {slots}")
    if needed:
        remedy = "Start one with `casemill worker`, under the same database and broker."
        return Diagnosis("workers", "none is alive", remedy, ExitCode.UNREACHABLE)
    if waiting:
        remedy = "Finish each with `casemill resume JOB`, or all with `casemill worker`."
        return Diagnosis(
            "workers", f"none is alive for {counted(waiting, 'unfinished job')}", remedy
        )
    return Diagnosis("workers", "none is alive, and none is needed")
