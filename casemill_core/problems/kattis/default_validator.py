"""The comparison that a package gets when it has no output validator of its own."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from casemill_core.grading.comparison import Comparison, first_difference
from casemill_core.grading.differences import feedback_on, quoted
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import NUMBER, Rules, are_close
from casemill_core.grading.text import bytes_of, text_of

_TOKEN = re.compile(r"\S+", re.ASCII)
_TOKEN_OR_SPACE = re.compile(r"\S+|\s+", re.ASCII)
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
                if not NUMBER.fullmatch(value) or not 0 <= float(value) < math.inf:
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

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        if output == answer:
            return Result(Verdict.ACCEPTED)
        unit = _TOKEN_OR_SPACE if self.space_change_sensitive else _TOKEN
        places = first_difference(answer, output, Comparison(unit, self._same, bytewise=True))
        if places is None:
            return Result(Verdict.ACCEPTED)
        expected, got = (
            quoted(text_of(bytes_of(each.unit))) if each.unit else "the end of the output"
            for each in places
        )
        reason = f"line {places[1].line:,}: expected {expected}, got {got}"
        return Result(Verdict.WRONG_ANSWER, reason=reason, feedback=feedback_on(*places))

    def _same(self, expected: str, got: str) -> bool:
        if not self.case_sensitive and expected.lower() == got.lower():
            return True
        has_tolerance = self.absolute is not None or self.relative is not None
        return has_tolerance and are_close(expected, got, self.absolute or 0, self.relative or 0)
