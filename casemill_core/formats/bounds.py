"""What held in every case that a generator made, as a stand-in for the statement's bounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from casemill_core.formats.anatomy import Anatomy, Cell, Series, dissect
from casemill_core.formats.layout import Token
from casemill_core.formats.text_format import TextFormat
from solvers.batch import Batch
from solvers.errors import InputError

_MOST_CELLS = 100_000
#: With no more different words than this, they are taken for keywords and left whole.
_MOST_KEYWORDS = 12


@dataclass(slots=True)
class Habits:
    """What was seen of the tokens that one item of the layout reads."""

    low: int | None = None
    high: int | None = None
    all_integers: bool = True
    shortest: int | None = None
    words: set[bytes] = field(default_factory=set)
    #: Earlier tokens that were always this one's length, and those that it never exceeded.
    lengths: set[Token] | None = None
    caps: set[Token] | None = None
    #: Earlier tokens that it came near to in a generated case. Other caps are a coincidence.
    approached: set[Token] = field(default_factory=set)

    def add(self, cell: Cell, is_generated: bool) -> None:
        self.shortest = min(len(cell.text), self.shortest or len(cell.text))
        if len(self.words) <= _MOST_KEYWORDS:
            self.words.add(cell.text)
        self.lengths = _equal_to(len(cell.text), cell.scope, self.lengths)
        if (value := cell.value) is None:
            self.all_integers = False
            return
        self.low = value if self.low is None else min(self.low, value)
        self.high = value if self.high is None else max(self.high, value)
        names = cell.scope if self.caps is None else self.caps
        limits = {name: cell.scope[name].value for name in names}
        self.caps = {name for name, limit in limits.items() if limit is not None and value <= limit}
        if is_generated:
            self.approached.update(name for name in self.caps if 2 * value > (limits[name] or 0))

    @property
    def length_names(self) -> set[Token]:
        """Single digits under a token that is always 1 are numbers all the same."""
        digits = self.all_integers and -10 < (self.low or 0) <= (self.high or 0) < 10
        return set() if digits else self.lengths or set()

    @property
    def is_number(self) -> bool:
        return self.all_integers and not self.length_names

    @property
    def cap_names(self) -> set[Token]:
        return (
            (self.caps or set()) & self.approached
            if self.is_number and (self.low or 0) >= 0
            else set()
        )

    @property
    def is_free_text(self) -> bool:
        is_decimal = any(
            word.lstrip(b"-").replace(b".", b"", 1).isdigit() and b"." in word
            for word in self.words
        )
        varied = len(self.words) > _MOST_KEYWORDS
        return varied and not (self.all_integers or is_decimal or self.length_names)


class Bounds:
    """Ranges of values, tokens that limit or measure others, and the order of neighbours."""

    def __init__(self, format: TextFormat) -> None:
        # Items are known by their identity, so every case must be read with this one parse.
        self._grammar = format.grammar
        self._habits: dict[Hashable, Habits] = defaultdict(Habits)
        #: For each `line` and `a[*]`, the earlier tokens that were always its width.
        self._widths: dict[int, set[Token]] = {}
        self._facts: set[Hashable] = set()

    @classmethod
    def of(cls, format: TextFormat, samples: Iterable[Batch]) -> Bounds:
        """From as many of these cases as are quickly read."""
        bounds, cells = cls(format), 0
        for case, preamble in ((case, batch.preamble) for batch in samples for case in batch):
            if anatomy := bounds.dissect(case, preamble):
                bounds.learn(anatomy, is_generated=True)
                if (cells := cells + len(anatomy.cells) + 1) > _MOST_CELLS:
                    break
        return bounds

    def dissect(self, case: bytes, preamble: bytes) -> Anatomy | None:
        """None unless the text is exactly one case."""
        with suppress(InputError, ValueError):
            return dissect(self._grammar, case, preamble)
        return None

    def learn(self, anatomy: Anatomy, is_generated: bool = False) -> None:
        for cell in anatomy.cells:
            self._habits[cell.item].add(cell, is_generated)
            if cell.column:
                self._habits[cell.item, cell.column].add(cell, is_generated)
        for series in anatomy.series:
            if series.count is None and not series.is_repeat:
                known = self._widths.get(series.item)
                self._widths[series.item] = _equal_to(len(series.spans), series.scope, known)
        self._facts.update(_facts(anatomy))

    def habits(self, cell: Cell) -> Habits:
        """A line of unexplained width may hide counts and commands, so its columns differ."""
        by_column = cell.column and not self._widths.get(cell.item)
        return self._habits[(cell.item, cell.column) if by_column else cell.item]

    def width_names(self, item: int) -> set[Token]:
        return self._widths.get(item, set())

    def admit(self, anatomy: Anatomy) -> bool:
        """Whether the generator could have made a case like this, but for its size."""
        for cell in anatomy.cells:
            for name in self.habits(cell).cap_names:
                if (cell.value or 0) > (cell.scope[name].value or 0):
                    return False
        return all(fact in self._facts for fact in _facts(anatomy))


def _equal_to(size: int, scope: Mapping[Token, Cell], names: set[Token] | None) -> set[Token]:
    return {name for name in (scope if names is None else names) if scope[name].value == size}


def _facts(anatomy: Anatomy) -> Iterator[Hashable]:
    """What may be ruled out: an empty list, a repeated value, an order of neighbours, a cycle."""
    for series in anatomy.series:
        if not series.spans:
            yield series.item, "empty"
        if series.is_repeat and _has_cycle(series):
            yield series.item, "cycle"
    for row in anatomy.rows:
        if row[0] not in anatomy.named and len({cell.text for cell in row}) < len(row):
            yield row[0].item, "repeats"
        for left, right in pairwise(row):
            if (
                left.value is not None
                and right.value is not None
                and not _is_size(anatomy, left, right)
            ):
                yield left.item, right.item, (left.value > right.value) - (left.value < right.value)


def _has_cycle(series: Series) -> bool:
    """With the first two tokens of each round as an edge. Without a cycle, a tree stays a tree."""
    parents: dict[bytes, bytes] = {}

    def root(node: bytes) -> bytes:
        while (parent := parents.get(node, node)) != node:
            parents[node] = node = parents.get(parent, parent)
        return node

    for members in series.members:
        if len(members) > 1:
            one, other = root(members[0].text), root(members[1].text)
            if one == other:
                return True
            parents[one] = other
    return False


def _is_size(anatomy: Anatomy, *cells: Cell) -> bool:
    """Counts shrink far below what was generated, so their order to others says nothing."""
    return any(cell in anatomy.named and anatomy.named[cell].counted for cell in cells)
