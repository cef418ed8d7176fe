"""A case taken apart by its layout: where each token stands, and each list with its count."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from casemill_core.formats.expression import Expression
from casemill_core.formats.grammar import Grammar
from casemill_core.formats.layout import Block, Line, LineTokens, Repeat, RepeatUntil, Token, Tokens
from casemill_core.formats.scanner import Scanner
from casemill_core.formats.walker import Walker

_TOKEN = re.compile(rb"\S+")
_INTEGER = re.compile(rb"0|-?[1-9][0-9]{0,99}")

Span = tuple[int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    """A token. `item` identifies the layout's item that read it, and `scope` has the named tokens
    before it. `value` is None unless it is an integer in its usual spelling.
    """

    item: int
    start: int
    text: bytes
    value: int | None
    scope: Mapping[Token, Cell]
    #: For a token of a line of any width: that width, and its place in the line.
    column: tuple[int, int] | None = None

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


@dataclass(slots=True)
class Series:
    """The tokens of a list or a line, or the rounds of a repeat."""

    item: int
    count: Expression | None
    scope: Mapping[Token, Cell]
    spans: list[Span] = field(default_factory=list)
    #: The cells of each element.
    members: list[list[Cell]] = field(default_factory=list)
    is_repeat: bool = False


class Anatomy(NamedTuple):
    """`rows` are the runs of cells that stand side by side: named tokens, or those of one list.

    `constants` are the counts of the preamble.
    """

    cells: list[Cell]
    series: list[Series]
    rows: list[list[Cell]]
    named: dict[Cell, Token]
    constants: dict[Token, int]


def dissect(grammar: Grammar, case: bytes, preamble: bytes) -> Anatomy:
    """Raises InputError, and ValueError if text is left over."""
    scanner = Scanner([case], "<case>", raw=True)
    recorder = _Recorder(scanner)
    if preamble:
        above = Walker(Scanner([preamble], "<preamble>", raw=True))
        above.walk(grammar.preamble)
        above.leave_preamble()
        recorder.continue_from(above)
        recorder.anatomy.constants.update(above.values)
    recorder.walk(grammar.layout)
    if scanner.token() is not None:
        raise ValueError("text follows the case")
    return recorder.anatomy


class _Recorder(Walker):
    def __init__(self, scanner: Scanner) -> None:
        super().__init__(scanner)
        self.anatomy = Anatomy([], [], [], {}, {})
        self._scope: dict[Token, Cell] = {}

    def _token(self, item: Token) -> None:
        before = self._scanner.at
        super()._token(item)
        rows, named = self.anatomy.rows, self.anatomy.named
        (cell,) = self._cells(item, before)
        on_same_line = b"\n" not in self._scanner.text[before : cell.start]
        if rows and on_same_line and rows[-1][-1] in named and rows[-1][-1].span[1] == before:
            rows[-1].append(cell)
        else:
            rows.append([cell])
        named[cell] = item
        self._scope = {**self._scope, item: cell}

    def _tokens(self, item: Tokens) -> None:
        before = self._scanner.at
        super()._tokens(item)
        self._add_list(item, item.count, self._cells(item, before))

    def _line(self, item: Line) -> None:
        before = self._scanner.at
        super()._line(item)
        self._add_list(item, None, self._cells(item, before, by_column=True))

    def _line_tokens(self, item: LineTokens) -> None:
        before = self._scanner.at
        super()._line_tokens(item)
        self._add_list(item, None, self._cells(item, before, by_column=True))

    def _repeat(self, item: Repeat) -> None:
        series = self._add_repeat(item, item.count)
        for _ in range(self._count(item.count)):
            if not self._round(item.body, series):
                break

    def _repeat_until(self, item: RepeatUntil) -> None:
        series = self._add_repeat(item, None)
        while not self._skip_end(item):
            if not self._round(item.body, series):
                raise ValueError("a repeat reads nothing")

    def _round(self, body: Block, series: Series) -> bool:
        scanner, cells = self._scanner, self.anatomy.cells
        before, first = scanner.at, len(cells)
        self.walk(body)
        self._scope = dict(series.scope)
        members = cells[first:]
        blank = max(scanner.at - 1, before)
        series.spans.append((members[0].start, members[-1].span[1]) if members else (blank, blank))
        series.members.append(members)
        return scanner.at > before

    def _add_repeat(self, item: object, count: Expression | None) -> Series:
        self.anatomy.series.append(series := Series(id(item), count, self._scope, is_repeat=True))
        return series

    def _add_list(self, item: object, count: Expression | None, cells: list[Cell]) -> None:
        spans, members = [cell.span for cell in cells], [[cell] for cell in cells]
        self.anatomy.series.append(Series(id(item), count, self._scope, spans, members))
        if cells:
            self.anatomy.rows.append(cells)

    def _cells(self, item: object, start: int, by_column: bool = False) -> list[Cell]:
        """Record the tokens that were read since `start`."""
        text = bytes(self._scanner.text[start : self._scanner.at])
        found = list(_TOKEN.finditer(text))
        cells = [
            Cell(
                id(item),
                start + token.start(),
                token[0],
                int(token[0]) if _INTEGER.fullmatch(token[0]) else None,
                self._scope,
                (len(found), column) if by_column else None,
            )
            for column, token in enumerate(found)
        ]
        self.anatomy.cells.extend(cells)
        return cells
