"""What the reader needs to know of a grid problem."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from solvers.grid.layout import Layout


class Readable(Protocol):
    """The part of `GridProblem` that describes its input."""

    name: str
    layout: Layout
    cost: tuple[float, float]

    @property
    def relatives(self) -> Callable[[], Sequence[Readable]]:
        """Loads the problems whose files may be given to this one by mistake."""
