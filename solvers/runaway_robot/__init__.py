"""Runaway Robot (ZOJ 3315): the shortest loop of moves that leads through a minefield."""

from __future__ import annotations

from typing import TYPE_CHECKING

from solvers.grid.kernel_solver import KernelSolver
from solvers.grid.layout import Layout
from solvers.grid.problem import GridProblem
from solvers.runaway_robot.kernel import RobotKernel

if TYPE_CHECKING:
    from random import Random

    from solvers.grid.case import Grid
    from solvers.runaway_robot.witness import Drive


class RunawayRobot(GridProblem):
    name = "runaway-robot"
    title = "Runaway Robot (ZOJ 3315)"
    families = ("open", "scattered", "corridors", "last-lap")
    layout = Layout(
        framing="eof",
        header=("width", "height"),
        blank=".",
        sides=range(2, 513),
        statement_sides=range(2, 101),
        statement_cases=100,
        free_corners=True,
        blank_word="safe",
        wall_word="bomb",
    )
    kernel_solver = KernelSolver(RobotKernel(), layout, lost="-1")
    cost = (0.2, 0.01)

    def explain(self, case: bytes) -> Drive:
        from solvers.runaway_robot.witness import explain

        return explain(self.grid(case), int(self.solve(case)))

    def _random_grid(self, rng: Random, rows: int, cols: int, family: str) -> Grid:
        from solvers.runaway_robot.generator import random_grid

        return random_grid(rng, rows, cols, family)


PROBLEM = RunawayRobot()
