"""The code that one worker may run, found by what a spec says of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from solvers.builtin import builtin, builtin_names
from solvers.problem import Problem
from worker.spec import CodeRef, Spec

if TYPE_CHECKING:
    from solvers.execution.code import Code
    from solvers.execution.program import Program


class Catalog:
    """`problems` are installed here or named by the user, and `code` is what the user gave."""

    def __init__(self, problems: Iterable[Problem], code: Iterable[Code]) -> None:
        self._problems = {(problem.name, problem.version): problem for problem in problems}
        self._code = {each.digest: each for each in code}

    def can_run(self, spec: Spec) -> bool:
        programs = (ref for ref in spec.code if ref is not spec.problem)
        has_problem = spec.problem is None or self._find(spec.problem) is not None
        return has_problem and all(ref.digest in self._code for ref in programs)

    def problem(self, ref: CodeRef) -> Problem:
        problem = self._find(ref)
        assert problem, "`can_run` comes first"
        return problem

    def program(self, ref: CodeRef) -> Program:
        """Built, or taken from the cache of builds. Raises BuildError."""
        return self._code[ref.digest].build()

    def _find(self, ref: CodeRef) -> Problem | None:
        if not ref.digest and ref.name in builtin_names():
            return builtin(ref.name)
        return self._problems.get((ref.name, ref.digest))
