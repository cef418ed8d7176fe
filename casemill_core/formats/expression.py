"""The counts in a layout: integers, names, `+ - * / ^` and round brackets."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

NAME = r"[^\W\d]\w*"

Evaluate = Callable[[Mapping[Any, int]], int]

_PIECE = re.compile(rf"[0-9]+|{NAME}|\S")
# Bounds the depth of recursion, both to parse and to evaluate.
_MOST_PIECES = 100
_MOST_POWER_BITS = 4096


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ArithmeticError("has a negative exponent")
    if (abs(base).bit_length() - 1) * exponent > _MOST_POWER_BITS:
        raise ArithmeticError("is too large")
    return int(base**exponent)


def _quotient(dividend: int, divisor: int) -> int:
    if divisor == 0:
        raise ArithmeticError("divides by zero")
    return dividend // divisor


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "^": _power,
}


@dataclass(frozen=True, slots=True)
class Expression:
    """`postfix` holds integers, operators and variables. `evaluate` raises ArithmeticError."""

    text: str
    variables: tuple[Any, ...]
    postfix: tuple[Any, ...]
    evaluate: Evaluate


def parse_expression(text: str, variable: Callable[[str], Hashable] = str) -> Expression:
    """`variable` gives the key under which a name's value is looked up. Raises ValueError."""
    text = text.strip()
    pieces = _PIECE.findall(text)
    if not pieces:
        raise ValueError("a count is missing")
    if len(pieces) > _MOST_PIECES or len(text) > 10 * _MOST_PIECES:
        raise ValueError("the count is too long")
    parser = _ExpressionParser(text, pieces)
    parser.sum()
    if parser.pieces:
        raise parser.unexpected("one of + - * /")
    variables = {name: variable(name) for name in parser.names}
    postfix = tuple(variables.get(step, step) for step in parser.postfix)
    return Expression(text, tuple(variables.values()), postfix, _evaluator(postfix))


class _ExpressionParser:
    def __init__(self, text: str, pieces: list[str]) -> None:
        self.text = text
        self.pieces = pieces
        self.names: list[str] = []
        self.postfix: list[Any] = []

    def sum(self) -> None:
        self._chain(("+", "-"), lambda: self._chain(("*", "/"), self._signed))

    def unexpected(self, wanted: str) -> ValueError:
        found = f"`{self.pieces[0]}`" if self.pieces else "nothing more"
        return ValueError(f"in the count `{self.text}`, expected {wanted} but found {found}")

    def _chain(self, signs: tuple[str, ...], operand: Callable[[], None]) -> None:
        operand()
        while self.pieces and self.pieces[0] in signs:
            sign = self.pieces.pop(0)
            operand()
            self.postfix.append(sign)

    def _signed(self) -> None:
        if self._take("-"):
            self.postfix.append(0)
            self._signed()
            self.postfix.append("-")
            return
        self._atom()
        if self._take("^"):
            self._signed()
            self.postfix.append("^")

    def _atom(self) -> None:
        if self._take("("):
            self.sum()
            if not self._take(")"):
                raise self.unexpected(")")
        elif not self.pieces or not re.fullmatch(rf"[0-9]+|{NAME}", self.pieces[0]):
            raise self.unexpected("a number, a name or (")
        elif (piece := self.pieces.pop(0)).isdecimal():
            self.postfix.append(int(piece))
        else:
            self.names.append(piece)
            self.postfix.append(piece)

    def _take(self, piece: str) -> bool:
        if found := self.pieces[:1] == [piece]:
            del self.pieces[0]
        return found


def _evaluator(postfix: tuple[Any, ...]) -> Evaluate:
    stack: list[Evaluate] = []
    for step in postfix:
        if isinstance(step, int):
            stack.append(_constant(step))
        elif step in OPERATORS:
            stack[-2:] = [_combined(OPERATORS[step], *stack[-2:])]
        else:
            stack.append(operator.itemgetter(step))
    return stack[0]


def _constant(number: int) -> Evaluate:
    return lambda _: number


def _combined(apply: Callable[[int, int], int], left: Evaluate, right: Evaluate) -> Evaluate:
    return lambda values: apply(left(values), right(values))
