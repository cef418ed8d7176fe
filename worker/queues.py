"""Which queue a job's tasks travel on."""

from solvers.problem import Problem
from worker.spec import Spec

SHARED = "casemill"


def queue_of(problem: Problem) -> str:
    return _versioned(problem.name, problem.version)


def queue_for(spec: Spec) -> str:
    """A source file on its user's disk gets a queue that no shared worker listens to."""
    if spec.problem is not None:
        return _versioned(spec.problem.name, spec.problem.digest)
    return f"{SHARED}+local.{spec.code[0].digest}" if spec.code else SHARED


def _versioned(name: str, version: str) -> str:
    """A versioned problem has its own queue, which only workers with that version listen to."""
    return f"{SHARED}.{name}.{version}" if version else SHARED
