"""How a grid problem's input is written."""

from __future__ import annotations

from typing import Literal, NamedTuple

MAX_CASES = 10_000_000
#: The most packed bytes in a batch of several cases.
BATCH_BYTES = 2 << 20


class Layout(NamedTuple):
    """A case is a header, rows of cells and, for some problems, the place of one more mark."""

    #: The file starts with the number of cases, ends with a 0, or just ends.
    framing: Literal["count", "zero", "eof"]
    #: The numbers of a case's header, in order.
    header: tuple[Literal["side", "height", "width"], ...]
    blank: str
    #: Sides that are accepted, and those that the statement allows.
    sides: range
    statement_sides: range
    statement_cases: int = MAX_CASES
    #: Letters that stand among the cells, each as often as a case must have it.
    letters: str = ""
    #: The name of a mark whose row and column follow the cells.
    trailer: str = ""
    #: True if the top left and the bottom right cell are never an X.
    free_corners: bool = False
    #: The statement's words for a blank cell and for an X.
    blank_word: str = "blank"
    wall_word: str = "wall"

    @property
    def marks(self) -> int:
        return len(self.letters) + bool(self.trailer)

    @property
    def alphabet(self) -> str:
        return "".join(dict.fromkeys(self.blank + "X" + self.letters))

    @property
    def opening_numbers(self) -> int:
        """How many numbers stand before a file's first row."""
        return len(self.header) + (self.framing == "count")
