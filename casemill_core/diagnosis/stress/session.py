"""One stress test: what is searched, and how a fault that it finds is made small."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from casemill_core.diagnosis.reference import Reference
from casemill_core.diagnosis.stress.layouts import FileLayout, cases_apart, smaller_cases
from casemill_core.diagnosis.stress.search import Counterexample, Search
from casemill_core.diagnosis.stress.shrinking import Smaller
from casemill_core.diagnosis.stress.supply import SeededSupply, SizedSupply, Supply
from casemill_core.diagnosis.stress.trial import Trial, solve_case
from casemill_core.execution.executable import Executable
from casemill_core.formats.format import Format
from casemill_core.formats.style_inference import fitting_styles
from casemill_core.formats.text_format import TextFormat
from casemill_core.grading.checkers import ProgramChecker
from casemill_core.grading.rules import Rules
from casemill_core.solver import Solver
from solvers.batch import Detail
from solvers.builtin import builtin, builtin_names
from solvers.errors import ProblemError
from solvers.limits import Limits
from solvers.problem import Problem

_LARGEST_SIZE = 100
_CASES_IN_A_FILE = 6
_GRID_CASES_IN_A_FILE = 60
_GRID_CELLS_IN_A_FILE = 50_000
# Files from which the range of each value is learned, if a fault came before so many were made.
_SAMPLES = 20


@dataclass(frozen=True, kw_only=True)
class StressSettings:
    program: Executable
    generator: Executable | None
    checker: Executable | None
    rules: Rules
    limits: Limits
    solver_seconds: float
    seed: int
    size: int | None


class Stress:
    """`problem` is None where the reference is a program with no pack. Raises ProblemError."""

    def __init__(
        self, problem: Problem | None, format: Format, solver: Solver, settings: StressSettings
    ) -> None:
        solver.prepare()
        is_builtin = problem is not None and not problem.version and problem.name in builtin_names()
        self._grid = builtin(problem.name) if problem and is_builtin else None
        self._text = format if isinstance(format, TextFormat) else None
        self._single = self._text is not None and self._text.framing.kind == "one"
        self.has_pack = problem is not None
        #: With no pack, the format that `smaller` found.
        self.layout: FileLayout | None = None
        checker = ProgramChecker(settings.rules, settings.checker) if settings.checker else None
        trial = Trial(settings.program, format, settings.rules, checker, settings.limits)
        reference = Reference(solver=solver, limits=Limits(settings.solver_seconds))
        supply = self._supply(problem, format, settings)
        self.search = Search(trial, reference, supply, settings.seed, self._single)

    @property
    def shrinks_by_layout(self) -> bool:
        """A layout does not know the statement's bounds, so what it gives may break them."""
        return self._text is not None

    def smaller(self, found: Counterexample) -> Smaller:
        search = self.search
        if self._grid is not None:
            return self._grid.smaller
        if self._text is None:
            return _nothing_smaller
        with suppress(ProblemError):
            for _ in range(_SAMPLES - len(search.samples)):
                search.draw()
        if self.has_pack:
            return smaller_cases(self._text, found.trial.preamble, list(search.samples))
        self.layout = FileLayout.infer([found.file, *(file.data for file in search.samples)])
        return self.layout.smaller if self.layout else _nothing_smaller

    @property
    def fewer(self) -> Smaller:
        """What leaves whole cases out of a file with no pack, once `smaller` has been asked for."""
        return self.layout.fewer if self.layout else _nothing_smaller

    def cases_right_alone(self, found: Counterexample) -> int:
        """The number of the file's cases, if it has several and each is right alone; else 0."""
        if self.has_pack:
            blames_cases = found.result.findings.bad or found.result.error
            return len(found.cases) if len(found.cases) > 1 and blames_cases else 0
        files = cases_apart(found.file, [file.data for file in self.search.samples])
        if not 1 < len(files) <= _CASES_IN_A_FILE:
            return 0
        answers = []
        for file in files:
            solved = solve_case(self.search.reference, file, b"")
            if isinstance(solved, Detail) or not found.trial.run([solved]).right:
                return 0
            answers.append(found.trial.output_of([solved]))
        # They are cases only if the reference answers them apart as it does together.
        together = found.trial.output_of(found.cases)
        return len(files) if fitting_styles(answers, together) else 0

    def _supply(self, problem: Problem | None, format: Format, settings: StressSettings) -> Supply:
        if settings.generator is not None:
            return SeededSupply(
                settings.generator, format, settings.seed, settings.size, not problem
            )
        assert problem is not None
        if self._grid is None:
            sizes = range(1, (settings.size or _LARGEST_SIZE) + 1)
            cases = 1 if self._single else _CASES_IN_A_FILE
            return SizedSupply(problem, settings.seed, sizes, None, cases)
        largest = settings.size or self._grid.layout.statement_sides[-1]
        problem.generate(0, largest, settings.seed)  # Refuses a bad size now, not minutes later.
        sizes = range(2, largest + 1)
        return SizedSupply(
            problem, settings.seed, sizes, _GRID_CELLS_IN_A_FILE, _GRID_CASES_IN_A_FILE
        )


def _nothing_smaller(case: bytes) -> Iterator[bytes]:
    return iter(())
