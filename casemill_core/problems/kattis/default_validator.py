"""The comparison that a package gets when it has no output validator of its own."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice, zip_longest
from pathlib import Path

from casemill_core.grading.differences import quoted
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import Rules

_FLOAT = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?")
_TOKEN = re.compile(rb"\S+")
_TOKEN_OR_SPACE = re.compile(rb"\S+|\s+")
_TOLERANCES = {
    "float_tolerance": ("absolute", "relative"),
    "float_absolute_tolerance": ("absolute",),
    "float_relative_tolerance": ("relative",),
}


@dataclass(frozen=True, slots=True)
class DefaultValidator:
    """A Checker that compares tokens. Unlike casemill's own, it ignores case unless told not to."""

    case_sensitive: bool = False
    space_change_sensitive: bool = False
    absolute: float | None = None
    relative: float | None = None

    @classmethod
    def from_flags(cls, flags: Sequence[str]) -> DefaultValidator:
        """Raises ValueError, with the reason."""
        errors: dict[str, float] = {}
        words = iter(flags)
        for word in words:
            if word in _TOLERANCES:
                value = next(words, "")
                if not _FLOAT.fullmatch(value.encode()) or not 0 <= float(value) < math.inf:
                    raise ValueError(f"{word} needs a number after it")
                errors |= dict.fromkeys(_TOLERANCES[word], float(value))
            elif word not in ("case_sensitive", "space_change_sensitive"):
                raise ValueError(f"the default output validator has no flag {word!r}")
        return cls("case_sensitive" in flags, "space_change_sensitive" in flags, **errors)

    def overridden(self, rules: Rules) -> DefaultValidator:
        """Under a command's options."""
        changed = replace(self, case_sensitive=self.case_sensitive and not rules.ignore_case)
        if rules.tolerance is None:
            return changed
        return replace(changed, absolute=rules.tolerance, relative=rules.tolerance)

    @property
    def rules(self) -> Rules:
        """The nearest that casemill's own comparison comes."""
        errors = [each for each in (self.absolute, self.relative) if each is not None]
        return Rules(max(errors, default=None), not self.case_sensitive, tokens=True)

    def check(self, given: bytes | Path, output: bytes, answer: bytes) -> Result:
        wanted, printed = self._tokens(answer), self._tokens(output)
        if wanted != printed:
            for index, (a, b) in enumerate(zip_longest(wanted, printed)):
                if a != b and not (a and b and self._close(a, b)):
                    return Result(Verdict.WRONG_ANSWER, reason=self._why(index, output, answer))
        return Result(Verdict.ACCEPTED)

    def _tokens(self, text: bytes) -> list[bytes]:
        text = text if self.case_sensitive else text.lower()
        return _TOKEN_OR_SPACE.findall(text) if self.space_change_sensitive else text.split()

    def _close(self, wanted: bytes, got: bytes) -> bool:
        if self.absolute is None and self.relative is None:
            return False
        if not (_FLOAT.fullmatch(wanted) and _FLOAT.fullmatch(got)):
            return False
        a, b = float(wanted), float(got)
        if not math.isfinite(a):
            return False
        if abs(a - b) <= max(self.absolute or 0, (self.relative or 0) * abs(a)):
            return True
        # Again in decimal, so that an error of exactly the tolerance passes.
        exact = Decimal(wanted.decode())
        absolute, relative = (Decimal(str(each or 0)) for each in (self.absolute, self.relative))
        error = abs(exact - Decimal(got.decode())) if math.isfinite(b) else Decimal("inf")
        return error <= max(absolute, relative * abs(exact))

    def _why(self, index: int, output: bytes, answer: bytes) -> str:
        pattern = _TOKEN_OR_SPACE if self.space_change_sensitive else _TOKEN
        wanted, got = (
            next(islice(pattern.finditer(t), index, None), None) for t in (answer, output)
        )
        expected, found = (
            quoted(each[0].decode(errors="backslashreplace")) if each else "the end of the output"
            for each in (wanted, got)
        )
        line = output.count(b"\n", 0, got.start() if got else len(output.rstrip())) + 1
        return f"line {line:,}: expected {expected}, got {found}"
