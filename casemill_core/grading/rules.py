"""When two answers count as the same."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from decimal import Decimal
from typing import Any

from casemill_core.grading.comparison import Comparison, first_difference
from casemill_core.grading.text import legible

NUMBER = re.compile(r"[-+]?(?:[0-9]{1,2000}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")

_TOKEN = re.compile(r"\S+")
_TOKEN_OR_LINE_END = re.compile(r"\S+|\n")
# Also blanks, unless they end their line.
_ANY_UNIT = re.compile(r"\S+|\n|(?<![^\S\n])[^\S\n]++(?!\n)")


@dataclass(frozen=True, slots=True)
class Rules:
    """With `tokens`, any white space is alike.

    `tolerance` is an absolute or relative error. Two whole numbers must be equal all the same.
    """

    tolerance: float | None = None
    ignore_case: bool = False
    tokens: bool = False
    checker_style: str = "testlib"

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Rules:
        """Keys that are absent or None keep their defaults."""
        given = {key.name: data.get(key.name) for key in fields(cls)}
        return cls().overridden(**given)

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    def overridden(
        self,
        tolerance: float | None = None,
        ignore_case: bool | None = None,
        tokens: bool | None = None,
        checker_style: str | None = None,
    ) -> Rules:
        """A problem's rules under a command's options, which cannot turn anything off."""
        return Rules(
            self.tolerance if tolerance is None else tolerance,
            self.ignore_case or bool(ignore_case),
            self.tokens or bool(tokens),
            checker_style or self.checker_style,
        )

    @property
    def comparison(self) -> Comparison:
        spaced = _ANY_UNIT if self.tolerance is None else _TOKEN_OR_LINE_END
        return Comparison(_TOKEN if self.tokens else spaced, self._same_tokens)

    def same(self, expected: str, got: str) -> bool:
        """Compare two texts that have LF line ends."""
        if expected == got:
            return True
        if not got.isascii() or not expected.isascii() or "\0" in got:
            # A pack's solver gives escapes in place of bytes that are not text.
            expected, got = legible(expected), legible(got)
        return first_difference(expected, got, self.comparison) is None

    def _same_tokens(self, expected: str, got: str) -> bool:
        if self.ignore_case and expected.casefold() == got.casefold():
            return True
        if self.tolerance is None:
            return False
        are_whole = expected.lstrip("+-").isdigit() and got.lstrip("+-").isdigit()
        error = 0 if are_whole else self.tolerance
        return are_close(expected, got, error, error)


def are_close(expected: str, got: str, absolute: float, relative: float) -> bool:
    """Whether both are numbers, and within either of the errors."""
    if not (NUMBER.fullmatch(expected) and NUMBER.fullmatch(got)):
        return False
    wanted = float(expected)
    rounding = abs(wanted) * 1e-15
    if abs(wanted - float(got)) + rounding < max(absolute, relative * abs(wanted)) < math.inf:
        return True
    # Again in decimal, so that an error of exactly the tolerance passes.
    exact = Decimal(expected)
    most = max(Decimal(str(absolute)), Decimal(str(relative)) * abs(exact))
    return abs(Decimal(got) - exact) <= most
