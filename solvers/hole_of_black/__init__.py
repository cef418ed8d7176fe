"""Hole of Black (NBUT 1320): cross a maze before a spreading hole cuts the way."""

from __future__ import annotations

from typing import TYPE_CHECKING

from solvers.grid.kernel_solver import KernelSolver
from solvers.grid.layout import Layout
from solvers.grid.problem import GridProblem
from solvers.hole_of_black.kernel import HoleKernel

if TYPE_CHECKING:
    from random import Random

    from solvers.grid.case import Grid
    from solvers.hole_of_black.witness import Escape


class HoleOfBlack(GridProblem):
    name = "hole-of-black"
    title = "Hole of Black (NBUT 1320)"
    families = ("open", "scattered", "corridors", "ties")
    layout = Layout(
        framing="zero",
        header=("side",),
        blank="O",
        sides=range(2, 4097),
        statement_sides=range(2, 101),
        trailer="hole",
        free_corners=True,
    )
    kernel_solver = KernelSolver(HoleKernel(), layout, lost="Wodex lost the game!")
    cost = (1.0, 0.0)

    def explain(self, case: bytes) -> Escape:
        from solvers.hole_of_black.witness import explain

        return explain(self.grid(case))

    def _random_grid(self, rng: Random, rows: int, cols: int, family: str) -> Grid:
        from solvers.hole_of_black.generator import random_grid

        return random_grid(rng, rows, cols, family)


PROBLEM = HoleOfBlack()
