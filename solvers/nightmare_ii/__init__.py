"""Nightmare II (HDU 3085): two people must meet in a maze before the ghosts fill it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from solvers.grid.kernel_solver import KernelSolver
from solvers.grid.layout import Layout
from solvers.grid.problem import GridProblem
from solvers.nightmare_ii.kernel import NightmareKernel

if TYPE_CHECKING:
    from random import Random

    from solvers.grid.case import Grid
    from solvers.nightmare_ii.witness import Meeting


class NightmareII(GridProblem):
    name = "nightmare-ii"
    title = "Nightmare II (HDU 3085)"
    families = ("open", "scattered", "corridors", "close-calls")
    layout = Layout(
        framing="count",
        header=("height", "width"),
        blank=".",
        sides=range(1, 4097),
        statement_sides=range(2, 800),
        letters="MGZZ",
        blank_word="empty",
    )
    kernel_solver = KernelSolver(NightmareKernel(), layout, lost="-1")
    cost = (1.0, 0.0)

    def explain(self, case: bytes) -> Meeting:
        from solvers.nightmare_ii.witness import explain

        return explain(self.grid(case))

    def _random_grid(self, rng: Random, rows: int, cols: int, family: str) -> Grid:
        from solvers.nightmare_ii.generator import random_grid

        return random_grid(rng, rows, cols, family)


PROBLEM = NightmareII()
