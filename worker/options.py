"""What a worker is started with. Apart from worker.node, which is slow to import."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from casemill_core.execution.program import Program
    from casemill_core.execution.sandbox import Sandbox
    from db.database import Database
    from solvers.problem import Problem

    #: Work beside solving, which runs for ever in a thread of its own.
    Chore = Callable[[Database], None]


class ReadySandbox(NamedTuple):
    """A sandbox that has passed its test, and the languages that work in it."""

    sandbox: Sandbox
    languages: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class NodeOptions:
    """`grace_seconds` is how long running tasks get to end after SIGTERM."""

    database_url: str = field(repr=False)
    broker_url: str | None = field(repr=False)
    lease_seconds: float
    slots: int
    problems: Sequence[Problem]
    grace_seconds: float = 0
    name: str | None = None
    #: Where uploaded code runs. Without it the worker takes no job that has any.
    sandbox: ReadySandbox | None = None
    #: What its record says that it can build.
    languages: Sequence[str] = ()
    #: Source files and commands that this user gave on this machine.
    code: Sequence[Program] = ()
    chores: Sequence[Chore] = ()
