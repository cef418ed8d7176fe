"""The walker's route and reach, and the hole's spread."""

from __future__ import annotations

from dataclasses import dataclass

from solvers.grid.case import Cell, Grid
from solvers.grid.picture import Picture
from solvers.grid.scene import Area, Key, Mark, Route
from solvers.grid.waves import Wave
from solvers.plurals import counted

_START = Key("start", "S", "disc", "blue")
_GOAL = Key("goal", "G", "disc", "green")
_HOLE = Key("where the hole starts", "H", "diamond", "purple")
_TAKEN = Key("taken by the hole", "~", "hatching", "purple")
_STUCK = Key("the nearest that the walker gets", "x", "disc", "orange")


@dataclass(frozen=True)
class Escape:
    """`route` ends on the goal or, in a lost game, on the safe cell nearest to it."""

    grid: Grid
    route: list[Cell]
    hole: Wave
    #: The cells that the walker gets to before the hole. None if the hole starts on the walker.
    walker: Wave | None

    @property
    def won(self) -> bool:
        return self.route[-1] == self.grid.goal

    def picture(self) -> Picture:
        grid, walked = self.grid, len(self.route) - 1
        marks = [Mark(_START, (0, 0)), Mark(_GOAL, grid.goal), Mark(_HOLE, grid.marks[0])]
        areas = [Area(_TAKEN, self.hole.times)]
        steps = walked
        if not self.won:
            steps = max(walked, self.hole.steps_to(self.route[-1]) or 0)
            steps = max(steps, self.hole.steps_to(grid.goal) or 0)
            if walked:
                marks.append(Mark(_STUCK, self.route[-1], walked))
            if self.walker:
                steps = max(steps, self.walker.age - 1)
                label = f"where the walker can get to: {counted(self.walker.size, 'cell')}"
                areas.append(Area(Key(label, "s", "tint", "blue"), self.walker.times))
        return Picture(
            grid,
            self._caption(),
            steps,
            unit="step",
            wall_word="wall",
            routes=[Route(Key("the walker's route", "*", "line", "blue"), self.route)],
            marks=marks,
            areas=areas,
        )

    def _caption(self) -> str:
        taken = self.hole.steps_to(self.grid.goal)
        if self.won:
            hole = "never gets there" if taken is None else f"needs {taken:,}"
            steps = counted(len(self.route) - 1, "step")
            return f"The walker reaches the goal in {steps}. The hole {hole}."
        if self.grid.marks[0] == (0, 0):
            return "Lost: the hole starts on the walker's cell."
        if taken is None:
            return "Lost: walls cut the start off from the goal."
        when = f"takes the goal at step {taken:,}" if taken else "starts on the goal"
        return f"Lost: the hole {when}, and no route gets there sooner."


def explain(grid: Grid) -> Escape:
    hole, walker = Wave(grid, grid.marks[0]), Wave(grid, (0, 0))
    while hole.front:
        hole.advance()

    def is_ahead(cell: Cell) -> bool:
        taken = hole.steps_to(cell)
        return taken is None or taken > walker.age

    if not is_ahead((0, 0)):
        return Escape(grid, [(0, 0)], hole, None)
    while walker.front and walker.steps_to(grid.goal) is None:
        walker.advance(is_ahead)
    end = grid.goal if walker.front else walker.nearest(grid.goal)
    return Escape(grid, walker.route(end), hole, walker)
