"""The base of the built-in problems."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from solvers.batch import Batch, Results
from solvers.errors import ProblemError, printable
from solvers.grid.case import Grid
from solvers.grid.layout import MAX_CASES, Layout
from solvers.grid.reader import read_batches
from solvers.limits import NO_LIMITS, Limits
from solvers.problem import Problem

if TYPE_CHECKING:
    from random import Random

    from solvers.grid.kernel_solver import KernelSolver
    from solvers.grid.picture import Picture, Witness
    from solvers.source import Source


class GridProblem(Problem):
    """A problem whose cases are grids, packed as `solvers.grid.case` describes.

    What `solve` does not need is imported on demand, here and in subclasses.
    """

    layout: Layout
    kernel_solver: KernelSolver
    #: (a, b) of a case's estimated solve time, which is cells * (a + b * rows) nanoseconds.
    cost: tuple[float, float]
    #: Loads all built-in problems, to name the right one for a file. `solvers.builtin` sets it.
    relatives: Callable[[], Sequence[GridProblem]] = tuple

    def read(self, source: Source) -> Iterator[Batch]:
        return read_batches(self, source)

    def read_small(self, source: Source) -> Iterator[Batch]:
        return read_batches(self, source, batch_bytes=384 << 10)

    def solve(self, case: bytes) -> str:
        """The answer to one packed case. Raises ProblemError if the bytes are damaged."""
        results = self.solve_batch(Batch.of(1, [(1, case)]))
        if (answer := results.answers[0]) is None:
            raise ProblemError(results.details[0].error)
        return answer

    def solve_batch(
        self, batch: Batch, limits: Limits = NO_LIMITS, budget: float = math.inf
    ) -> Results:
        return self.kernel_solver.solve_batch(batch, limits, budget)

    def quick_output(self, batch: Batch) -> bytes | None:
        return self.kernel_solver.output(batch)

    def write(self, cases: Iterable[bytes], count: int) -> Iterator[bytes]:
        return self._write(map(self.grid, cases), count)

    def generate(
        self, cases: int, size: int, seed: int, family: str | None = None
    ) -> Iterator[bytes]:
        """A random file. The first case has the largest side, `size`. No `family` means a mix."""
        from random import Random

        sides = self.layout.sides
        if family is not None and family not in self.families:
            known = ", ".join(self.families)
            raise ProblemError(f"{self.name} has no family '{printable(family, 40)}'; try {known}")
        if not 2 <= size <= sides[-1]:
            raise ProblemError(f"the size for {self.name} must be 2 to {sides[-1]:,}, not {size:,}")
        if not 0 <= cases <= MAX_CASES:
            raise ProblemError(f"a file holds 0 to {MAX_CASES:,} cases, not {cases:,}")
        rng = Random(str(seed))  # As a number, -1 would give the same file as 1.

        def side(index: int) -> int:
            return size if index == 0 or rng.random() < 0.5 else rng.randint(2, size)

        grids = (
            self._random_grid(rng, side(index), side(index), family or rng.choice(self.families))
            for index in range(cases)
        )
        return self._write(grids, cases)

    def sample(self) -> bytes:
        """The statement's sample input."""
        folder = Path(import_module(type(self).__module__).__file__ or "").parent
        return (folder / "sample.in").read_bytes()

    def grid(self, case: bytes) -> Grid:
        """A packed case as a value. Raises ProblemError if the bytes are damaged."""
        return Grid.unpack(case, self.layout)

    def smaller(self, case: bytes) -> Iterator[bytes]:
        """Valid cases with smaller sides or fewer walls, boldest first. Repeated use ends."""
        from solvers.grid.shrinking import smaller_grids

        return (grid.pack() for grid in smaller_grids(self.grid(case), self.layout))

    def picture(self, case: bytes) -> Picture:
        """A drawing of the case and its witness."""
        return self.explain(case).picture()

    @abstractmethod
    def explain(self, case: bytes) -> Witness:
        """Work out why the answer holds. In plain Python: about a second for a million cells."""

    @abstractmethod
    def _random_grid(self, rng: Random, rows: int, cols: int, family: str) -> Grid: ...

    def _write(self, grids: Iterable[Grid], count: int) -> Iterator[bytes]:
        if self.layout.framing == "count":
            yield b"%d\n" % count
        for grid in grids:
            yield from grid.text(self.layout)
        if self.layout.framing == "zero" or (self.layout.framing == "eof" and not count):
            yield b"0\n"
