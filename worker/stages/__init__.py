"""What a worker does in each stage of a job: build, split, cases and whole file."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from casemill_core.solver import Solver
    from db.stage_results import StageResult
    from db.tasks import Lease
    from worker.stages.context import JobContext


class JobKind(Protocol):
    """The module of this package that is named after a kind of job."""

    def solver(self, job: JobContext) -> Solver:
        """What answers the tasks of the cases stage."""

    def run_stage(self, job: JobContext, lease: Lease) -> StageResult:
        """Any other stage. A SolversError fails the job."""


def of_kind(kind: str) -> JobKind:
    """Imported on demand, so that a job of a built-in problem loads no judging."""
    return cast("JobKind", import_module(f"{__name__}.{kind}"))
