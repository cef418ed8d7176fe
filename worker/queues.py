"""Which queue a job's tasks travel on.

A queue is named by what its jobs need, so that a worker takes only messages that it can serve:

    casemill                        nothing but the built-in problems
    casemill.NAME.VERSION           that installed pack or plug-in
    either, then +code:cpp,python   also a sandbox in which those languages work
    casemill+local.DIGEST           code on its user's disk, which no shared worker has
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from solvers.problem import Problem
from worker.spec import Spec

SHARED = "casemill"
_CODE = "+code:"


class CodeNeeds(NamedTuple):
    """What a job with uploaded code asks of a worker, besides a sandbox."""

    #: The queue that the job would be on without that code.
    base: str
    languages: frozenset[str]

    def are_met_by(self, queues: Collection[str], languages: Iterable[str]) -> bool:
        return self.base in queues and self.languages.issubset(languages)


def queue_of(problem: Problem) -> str:
    return _versioned(problem.name, problem.version)


def queue_for(spec: Spec) -> str:
    if local := next((ref for ref in spec.programs if ref.bundle is None), None):
        return f"{SHARED}+local.{local.digest}"
    problem = spec.problem
    base = _versioned(problem.name, problem.digest) if problem and not problem.bundle else SHARED
    if uploaded := [ref for ref in spec.code if ref.bundle]:
        return code_queue(base, {name for ref in uploaded for name in ref.languages})
    return base


def code_queue(base: str, languages: Iterable[str]) -> str:
    return f"{base}{_CODE}{','.join(sorted(languages))}"


def code_needs(queue: str) -> CodeNeeds | None:
    """None for a queue whose jobs have no uploaded code."""
    base, mark, names = queue.rpartition(_CODE)
    return CodeNeeds(base, frozenset(filter(None, names.split(",")))) if mark else None


def _versioned(name: str, version: str) -> str:
    return f"{SHARED}.{name}.{version}" if version else SHARED
