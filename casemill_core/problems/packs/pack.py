"""A problem that a folder defines."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from casemill_core.execution.executable import Executable
from casemill_core.execution.sandbox import Sandbox
from casemill_core.execution.sandboxes.trusted import TRUSTED
from casemill_core.problems.packs.audit import audit_pack
from casemill_core.problems.packs.base import BasePack
from casemill_core.problems.packs.function import Function
from casemill_core.problems.packs.generator import generated_file
from casemill_core.problems.packs.manifest import read_manifest
from casemill_core.problems.packs.programs import PackPrograms
from casemill_core.problems.packs.solver import PackSolver
from casemill_core.solver import Solver
from solvers.batch import Batch, Results
from solvers.errors import ProblemError, SolversError
from solvers.limits import NO_LIMITS, Limits


class Pack(BasePack):
    """Raises ProblemError for a bad problem.toml. Nothing is built or run until it is needed.

    An uploaded pack is given a `sandbox` that isolates, and `digest` may then be its bundle's.
    Its programs see neither its folder of tests nor `answers`, which are for tests outside one.
    """

    def __init__(
        self,
        folder: Path,
        sandbox: Sandbox = TRUSTED,
        digest: str | None = None,
        answers: Collection[Path] = (),
    ) -> None:
        self.manifest = manifest = read_manifest(Path(folder), confined=sandbox.isolates)
        self.name = manifest.name
        self.title = manifest.title
        self.version = manifest.version
        self.can_solve = bool(manifest.source or manifest.command or manifest.python)
        self.format, self.share, self.rules = manifest.format, manifest.share, manifest.rules
        self.has_program = bool(manifest.source or manifest.command)
        self.is_interactive = manifest.interactor is not None
        self._programs = PackPrograms(manifest, sandbox, digest, answers)
        solver = partial(PackSolver, manifest, self._programs, uploaded=sandbox.isolates)
        self._solver = solver(share=manifest.share)
        self._isolated = solver(share=False) if manifest.share else self._solver
        self.keeps_own_limits = self.can_solve and self._solver.keeps_own_limits

    def solver(self, isolate: bool = False) -> Solver:
        self._require_solver()
        return self._isolated if isolate else self._solver

    def program(self) -> Executable:
        return self._solver.program()

    def helper(
        self, key: Literal["checker", "interactor", "generator"], sandbox: Sandbox | None = None
    ) -> Executable | None:
        command = getattr(self.manifest, key)
        return self._programs.helper(command, sandbox) if command else None

    def audit(self, cases: Batch, results: Results, total: int) -> list[str]:
        return audit_pack(self.manifest, self.program(), cases, results, total)

    def prepare(self) -> None:
        if self.can_solve:
            self._solver.prepare()
        else:
            self._programs.built()

    def solve(self, case: bytes) -> str:
        self._require_solver()
        if isinstance(solver := self._solver.prepared(), Function):
            return solver.answer(case)
        results = solver.solve_batch(Batch.of(1, [(1, case)]))
        if results.answers[0] is None:
            raise SolversError(f"the solver of {self.name} {results.details[0].error}")
        return results.answers[0]

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        return self.solver().solve_batch(batch, limits, budget)

    def generate(
        self, cases: int, size: int, seed: int, family: str | None = None
    ) -> Iterator[bytes]:
        format = self.manifest.format
        if family is not None:
            raise ProblemError(f"{self.name} has no families; leave out --family")
        if format.framing.kind == "one" and cases != 1:
            raise ProblemError(f"a file of {self.name} holds exactly one case; give --cases 1")
        if (generator := self.helper("generator")) is None:
            raise ProblemError(f"{self.name} has no generator; set `generator` in problem.toml")
        return generated_file(self.name, generator, format, cases, size, seed)

    def _require_solver(self) -> None:
        if not self.can_solve:
            raise ProblemError(
                f"{self.name} has no solver; set `source`, `command` or `python` in problem.toml"
            )
