"""A pack's solver: built or loaded on first use, and never a newer one than the pack's version."""

from __future__ import annotations

import math

from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.execution.executable import Executable
from casemill_core.problems.packs.build import fingerprint
from casemill_core.problems.packs.function import Function
from casemill_core.problems.packs.hosted_function import HostedFunction
from casemill_core.problems.packs.manifest import Manifest, read_manifest
from casemill_core.problems.packs.programs import PackPrograms
from casemill_core.solver import Solver
from solvers.batch import Batch, Detail, Results
from solvers.errors import BuildError, ProblemError
from solvers.limits import NO_LIMITS, Limits


class PackSolver:
    def __init__(
        self, manifest: Manifest, programs: PackPrograms, *, uploaded: bool, share: bool
    ) -> None:
        self.keeps_own_limits = uploaded or manifest.python is None
        self._manifest = manifest
        self._programs = programs
        self._uploaded = uploaded
        self._share = share and manifest.python is None
        self._program: Executable | None = None
        self._solver: Solver | None = None
        self._prepared_with: object = None

    @property
    def start_up_seconds(self) -> float:
        return self._solver.start_up_seconds if self._solver else 0

    def prepare(self) -> None:
        self.prepared()

    def program(self) -> Executable:
        """Only where the solver is not a function."""
        self.prepare()
        assert self._program is not None
        return self._program

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        try:
            solver = self.prepared()
        except BuildError as error:
            results = Results()
            for _ in batch:
                results.add(None, 0, Detail(str(error), "runtime-error"))
            return results
        return solver.solve_batch(batch, limits, budget)

    def prepared(self) -> Solver:
        """Raises BuildError."""
        manifest = self._manifest
        words = manifest.command.words if manifest.command and not self._uploaded else ()
        # Checked each time, so that a solver that was edited meanwhile does not answer.
        if self._solver is None or self._prepared_with != fingerprint(manifest.folder, words):
            self._require_unchanged()
            self._solver = self._load()
            self._prepared_with = fingerprint(manifest.folder, words)
        return self._solver

    def _load(self) -> Solver:
        manifest = self._manifest
        if manifest.python is None:
            self._program = self._programs.solver()
            return ProgramSolver(self._program, manifest.format, share=self._share)
        built = self._programs.built()
        if self._uploaded:
            return HostedFunction(manifest, built, *manifest.python)
        return Function(manifest, *manifest.python)

    def _require_unchanged(self) -> None:
        manifest = self._manifest
        try:
            unchanged = self._uploaded or read_manifest(manifest.folder).version == manifest.version
        except ProblemError:
            unchanged = False
        if not unchanged:
            raise BuildError(f"the pack {manifest.name} was edited after this process loaded it")
