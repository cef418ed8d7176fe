"""A case and the reason for its answer, ready to be drawn as text or as SVG."""

from __future__ import annotations

from typing import Protocol

from solvers.grid import svg, terminal
from solvers.grid.scene import Key, Scene


class LegendKey(Key):
    def to_svg(self) -> str:
        """A small sample to put before the label."""
        return svg.swatch(self)


class Picture(Scene):
    @property
    def legend(self) -> list[LegendKey]:
        """The legend of the SVG picture."""
        return [LegendKey(*key) for key in svg.legend(self)]

    def to_text(self, width: int = 80, height: int | None = None, colour: bool = False) -> str:
        """The final state, the caption and the legend. `height` bounds the grid's lines only."""
        return terminal.draw(self, width, height, colour)

    def to_svg(self, standalone: bool = False) -> str:
        """An <svg> to put in a page or, with `standalone`, a file with caption and legend.

        It shows the final state. To show time t, hide each element whose `data-from` is above t.
        """
        return svg.draw(self, standalone)


class Witness(Protocol):
    """Why an answer holds, in a form that can be replayed against the statement."""

    def picture(self) -> Picture: ...
