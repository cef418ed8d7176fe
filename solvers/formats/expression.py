"""The counts in a layout: integers, names, `+ - * /` and round brackets."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

NAME = r"[^\W\d]\w*"

Evaluate = Callable[[Mapping[str, int]], int]

_PIECE = re.compile(rf"[0-9]+|{NAME}|\S")
_SUMS = {"+": operator.add, "-": operator.sub}
_PRODUCTS = {"*": operator.mul, "/": operator.floordiv}
# Bounds the depth of recursion, both to parse and to evaluate.
_MOST_PIECES = 100


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    names: tuple[str, ...]
    evaluate: Evaluate


def parse_expression(text: str) -> Expression:
    """Raises ValueError, with the reason."""
    text = text.strip()
    pieces = _PIECE.findall(text)
    if not pieces:
        raise ValueError("a count is missing")
    if len(pieces) > _MOST_PIECES or len(text) > 10 * _MOST_PIECES:
        raise ValueError("the count is too long")
    parser = _Parser(text, pieces)
    evaluate = parser.sum()
    if parser.pieces:
        raise parser.unexpected("one of + - * /")
    return Expression(text, tuple(dict.fromkeys(parser.names)), evaluate)


class _Parser:
    def __init__(self, text: str, pieces: list[str]) -> None:
        self.text = text
        self.pieces = pieces
        self.names: list[str] = []

    def sum(self) -> Evaluate:
        return self._chain(_SUMS, lambda: self._chain(_PRODUCTS, self._factor))

    def unexpected(self, wanted: str) -> ValueError:
        found = f"`{self.pieces[0]}`" if self.pieces else "nothing more"
        return ValueError(f"in the count `{self.text}`, expected {wanted} but found {found}")

    def _chain(
        self, operators: Mapping[str, Callable[[int, int], int]], operand: Callable[[], Evaluate]
    ) -> Evaluate:
        result = operand()
        while self.pieces and self.pieces[0] in operators:
            result = _combined(operators[self.pieces.pop(0)], result, operand())
        return result

    def _factor(self) -> Evaluate:
        piece = self.pieces[0] if self.pieces else ""
        if not re.fullmatch(rf"[0-9]+|{NAME}|[-(]", piece):
            raise self.unexpected("a number, a name or (")
        del self.pieces[0]
        if piece == "-":
            return _combined(operator.sub, lambda _: 0, self._factor())
        if piece == "(":
            inner = self.sum()
            if self.pieces[:1] != [")"]:
                raise self.unexpected(")")
            del self.pieces[0]
            return inner
        if piece.isdecimal():
            number = int(piece)
            return lambda _: number
        self.names.append(piece)
        return operator.itemgetter(piece)


def _combined(apply: Callable[[int, int], int], left: Evaluate, right: Evaluate) -> Evaluate:
    return lambda values: apply(left(values), right(values))
