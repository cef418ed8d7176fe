"""The layouts that inference tries: steps over whole lines, and the counts that they may use."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class Op(IntEnum):
    #: One line. Its tokens may be counts for later steps.
    LINE = 0
    #: A counted run of lines.
    LINES = 1
    #: A counted run of tokens, over any number of whole lines.
    TOKENS = 2
    #: A count among the first tokens of a line, and that many tokens after it, over any lines.
    LIST = 3
    #: Lines up to and with a mark such as `0 0`.
    UNTIL_MARK = 4
    #: Lines up to a blank one.
    PARAGRAPH = 5
    #: The steps up to `end`, a counted number of times.
    LOOP = 6
    #: The later steps are a case, and the earlier ones the preamble. With or without a count.
    COUNTED_CASES = 7
    OPEN_CASES = 8


#: What each step costs, before its count. A step of b bits is used about once in 2^b times.
OP_BITS = {
    Op.LINE: 1.5,
    Op.LINES: 2,
    Op.TOKENS: 2,
    Op.LIST: 3.5,
    Op.UNTIL_MARK: 5.5,
    Op.PARAGRAPH: 3,
    Op.LOOP: 4,
    Op.COUNTED_CASES: 0,
    Op.OPEN_CASES: 3,
}
#: For having a preamble, for each of its further steps, and for a count that is not the first
#: token of its line.
PREAMBLE_BITS = 6
PREAMBLE_STEP_BITS = 0.5
LATE_COUNT_BITS = 2.5
#: For a line that gets a step of its own, though it looks like the line above.
TWIN_LINE_BITS = 1
#: For tokens that are spread over several lines in the first case.
SPREAD_BITS = 3
#: For a file of one case, without a count.
ONE_CASE_BITS = 2.5
#: For cases that neither a count, a sentinel nor their own text marks off.
UNMARKED_BITS = 1.5
#: For text after the last case or the sentinel.
STRAY_TEXT_BITS = 8


class CountForm(NamedTuple):
    """A count's text and formula (see `CountRule`). `bits` is how unusual it is."""

    text: str
    bits: float
    product: int = 0
    first: int = 0
    second: int = 0
    constant: int = 0
    divisor: int = 1
    power: int = 0


#: The forms of one token, then those of two. In a square, b is a.
FORMS = (
    CountForm("{a}", 0, first=1),
    CountForm("{a}-1", 2.5, first=1, constant=-1),
    CountForm("2*{a}", 3.5, first=2),
    CountForm("{a}+1", 4, first=1, constant=1),
    CountForm("{a}*{a}", 5, product=1),
    CountForm("3*{a}", 6, first=3),
    CountForm("2^{a}", 6, first=1, power=1),
    CountForm("2*{a}-1", 7, first=2, constant=-1),
    CountForm("2*{a}+1", 7, first=2, constant=1),
    CountForm("{a}*({a}-1)/2", 7, product=1, first=-1, divisor=2),
    CountForm("{a}*({a}+1)/2", 8, product=1, first=1, divisor=2),
    CountForm("4*{a}", 8, first=4),
    CountForm("2^{a}-1", 8, first=1, constant=-1, power=1),
    CountForm("{a}-2", 8, first=1, constant=-2),
    CountForm("{a}+2", 8, first=1, constant=2),
    CountForm("{a}/2", 9, first=1, divisor=2),
    CountForm("{a}*{b}", 4, product=1),
    CountForm("{a}+{b}", 5, first=1, second=1),
)
#: In place of an index of FORMS.
CONSTANT = -1


class Place(NamedTuple):
    """A token of the line that a step reads."""

    step: int
    column: int


class LayoutStep(NamedTuple):
    """The `constant` of an UNTIL_MARK is the number of a line that holds its mark."""

    op: Op
    form: int
    constant: int
    a: Place
    b: Place
    end: int


class WidthRule(NamedTuple):
    """A line has `factor` times the token at `place`, plus `offset`, tokens."""

    place: Place
    factor: int
    offset: int


class Widths(NamedTuple):
    """What was seen of the lines that a step read."""

    least: int
    most: int
    rule: WidthRule | None
    has_words: bool


class Ending(IntEnum):
    """What follows the last case."""

    NOTHING = 0
    SENTINEL = 1
    #: Text that belongs to no case, after a sentinel or after the counted cases.
    STRAY_TEXT = 2
    #: The sample ends before the cases do.
    UNSEEN = 3


class Reading(NamedTuple):
    """A way to cut a sample into cases. The fewer `bits` describe the sample, the likelier it is.

    `stop` is the index of the first line after the cases. It `has_structure` if a count, a mark
    or a blank line gives a case's length. `first_mark` is the index of a line like a sentinel
    that it takes for the start of a case.

    `boundaries` is a digest of where the cases start, and
    `moves` the search's own record of the steps.
    """

    bits: float
    layout_bits: float
    cases: int
    promised: int | None
    ending: Ending
    stop: int
    has_preamble: bool
    has_structure: bool
    first_mark: int | None
    boundaries: int
    moves: bytes

    @property
    def meets_count(self) -> bool:
        return self.promised is not None and self.ending is not Ending.STRAY_TEXT
