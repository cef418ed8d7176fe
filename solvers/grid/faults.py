"""The scanner's report of a fault. `diagnosis` and `strict` turn it into a message."""

from __future__ import annotations

from typing import Literal, NamedTuple

Kind = Literal[
    # The file cannot be read.
    "number",
    "side",
    "row",
    "corner",
    "off-grid",
    "extra-letter",
    "missing-letter",
    "missing-cases",
    "too-many-cases",
    "extra-data",
    # The file can be read, but is not as the statement has it.
    "gap",
    "padded-number",
    "lower-case",
    "spaced-cells",
    "statement-side",
    "statement-cases",
    "fence",
    "no-final-zero",
    "lone-zero",
]


class Spot(NamedTuple):
    """A place in the input, and what the scanner knew when it got there."""

    kind: Kind
    #: What was being read: the name of a number, a letter, or the white space that was due.
    subject: str
    #: A count or a value that goes with the kind, such as the cells of this row so far.
    amount: int
    line: int
    #: The line of the token before this one.
    previous_line: int
    #: The case being read, or the next one.
    case: int
    header_line: int
    rows: int
    cols: int
    #: Whole rows of this case so far.
    row: int
    #: The text on either side. `after` is empty only at the end of the file.
    before: bytes
    after: bytes


class ScanError(Exception):
    def __init__(self, spot: Spot) -> None:
        super().__init__(spot.kind)
        self.spot = spot
