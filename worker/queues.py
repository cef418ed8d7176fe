"""Which queue a job's tasks travel on."""

from solvers.problem import Problem

SHARED = "casemill"


def queue_of(problem: Problem) -> str:
    """A versioned problem has its own queue, which only workers with that version listen to."""
    return f"{SHARED}.{problem.name}.{problem.version}" if problem.version else SHARED
