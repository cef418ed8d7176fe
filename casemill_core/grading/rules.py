"""When two answers count as the same."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from decimal import Decimal
from typing import Any

from casemill_core.grading.text import legible

CHECKER_STYLES = ("testlib", "kattis")

_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,2000}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_TOKEN_OR_LINE_END = re.compile(r"\S+|\n")


@dataclass(frozen=True, slots=True)
class Rules:
    """`tolerance` is an absolute or relative error. With `tokens`, any white space is alike."""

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

    def same(self, expected: str, got: str) -> bool:
        """Compare two texts that have LF line ends and no trailing blanks."""
        if expected == got:
            return True
        if not got.isascii() or not expected.isascii() or "\0" in got:
            # A pack's solver gives escapes in place of bytes that are not text.
            expected, got = legible(expected), legible(got)
        if self.ignore_case:
            expected, got = expected.casefold(), got.casefold()
        if expected == got or not (self.tokens or self.tolerance is not None):
            return expected == got
        cut = str.split if self.tokens else _TOKEN_OR_LINE_END.findall
        wanted, given = cut(expected), cut(got)
        if wanted == given or self.tolerance is None or len(wanted) != len(given):
            return wanted == given
        tolerance = Decimal(str(self.tolerance))
        return all(a == b or _close(a, b, tolerance) for a, b in zip(wanted, given, strict=True))


def _close(expected: str, got: str, tolerance: Decimal) -> bool:
    """In decimal, so that an error of exactly the tolerance passes."""
    if not (_NUMBER.fullmatch(expected) and _NUMBER.fullmatch(got)):
        return False
    wanted = Decimal(expected)
    return abs(Decimal(got) - wanted) <= tolerance * max(Decimal(1), abs(wanted))
