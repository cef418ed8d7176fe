"""A problem that a folder defines."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from casemill_core.execution.sandbox import Sandbox
from casemill_core.execution.trusted import TRUSTED
from casemill_core.parts import ComposedProblem, Parts
from casemill_core.problems.packs.audit import audit_pack
from casemill_core.problems.packs.function import Function
from casemill_core.problems.packs.generator import generated_file
from casemill_core.problems.packs.manifest import read_manifest
from casemill_core.problems.packs.programs import PackPrograms
from casemill_core.problems.packs.solver import PackSolver
from solvers.batch import Batch, Results
from solvers.errors import ProblemError, SolversError
from solvers.limits import NO_LIMITS, Limits
from solvers.source import Source

_SHARED_BATCH = 5000


class Pack(ComposedProblem):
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
        self._programs = PackPrograms(manifest, sandbox, digest, answers)
        solver = partial(PackSolver, manifest, self._programs, uploaded=sandbox.isolates)
        self._solver = solver(share=manifest.share)
        self._isolated = solver(share=False) if manifest.share else self._solver
        self.keeps_own_limits = self.can_solve and self._solver.keeps_own_limits

    @property
    def parts(self) -> Parts:
        manifest, helper = self.manifest, self._programs.helper
        is_program = bool(manifest.source or manifest.command)
        return Parts(
            format=manifest.format,
            solver=self._solver if self.can_solve else None,
            shares=manifest.share,
            program=self._solver.program if is_program else None,
            checker=partial(helper, manifest.checker) if manifest.checker else None,
            interactor=partial(helper, manifest.interactor) if manifest.interactor else None,
            rules=manifest.rules,
            audit=self._audit if is_program else None,
            generator=partial(helper, manifest.generator) if manifest.generator else None,
            isolated_solver=self._isolated if self.can_solve else None,
        )

    def read(self, source: Source) -> Iterator[Batch]:
        format = self.manifest.format
        return format.read(source, _SHARED_BATCH) if self.manifest.share else format.read(source)

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return self.manifest.format.write(cases, count)

    def join(self, answers: Sequence[str], first: int = 1) -> str:
        return self.manifest.format.join(answers, first)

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
        self._require_solver()
        return self._solver.solve_batch(batch, limits, budget)

    def generate(
        self, cases: int, size: int, seed: int, family: str | None = None
    ) -> Iterator[bytes]:
        format = self.manifest.format
        if family is not None:
            raise ProblemError(f"{self.name} has no families; leave out --family")
        if format.framing.kind == "one" and cases != 1:
            raise ProblemError(f"a file of {self.name} holds exactly one case; give --cases 1")
        if (generator := self.parts.generator) is None:
            raise ProblemError(f"{self.name} has no generator; set `generator` in problem.toml")
        return generated_file(self.name, generator(), format, cases, size, seed)

    def _audit(self, cases: Batch, results: Results, total: int) -> list[str]:
        return audit_pack(self.manifest, self._solver.program(), cases, results, total)

    def _require_solver(self) -> None:
        if not self.can_solve:
            raise ProblemError(
                f"{self.name} has no solver; set `source`, `command` or `python` in problem.toml"
            )
