"""The workers that a command starts for its own jobs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from casemill.errors import CasemillError
from casemill.service.chores import deliver_due_webhooks, retention_chores
from casemill.settings import Settings
from worker.cores import usable_cores
from worker.options import NodeOptions, ReadySandbox
from worker.supervisor import EmbeddedWorkers, WorkersFailedError

if TYPE_CHECKING:
    from casemill_core.execution.program import Program
    from solvers.problem import Problem


class Needs(NamedTuple):
    """All that those workers may run, besides the built-in problems."""

    problems: Sequence[Problem] = ()
    #: Source files and commands that this user gave on this machine.
    code: Sequence[Program] = ()
    #: For stored code, which runs in nothing else.
    sandbox: ReadySandbox | None = None
    #: Solvers, which the command builds itself, so that a fault is told at once and leaves no job.
    built_first: Sequence[Program] = ()


@contextmanager
def own_workers(
    settings: Settings, needs: Needs, concurrency: int | None
) -> Iterator[EmbeddedWorkers]:
    """They serve only the jobs that they are told of, and end with the block."""
    options = NodeOptions(
        settings.database_url,
        None,
        settings.lease_seconds,
        concurrency or usable_cores(),
        needs.problems,
        code=needs.code,
        sandbox=needs.sandbox,
        languages=needs.sandbox.languages if needs.sandbox else (),
        chores=retention_chores(settings, spare_new=True),
    )
    try:
        with EmbeddedWorkers(options) as workers:
            yield workers
    except WorkersFailedError as error:
        raise CasemillError(str(error)) from error
    deliver_due_webhooks(settings)
