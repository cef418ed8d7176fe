"""How the harnesses compare outputs, where that is not what any `Rules` say."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import partial
from pathlib import Path

from casemill_core.grading.comparison import Comparison, first_difference
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.rules import NUMBER, Rules, are_close

_TOKEN = re.compile(r"\S+")


@dataclass(frozen=True, slots=True)
class HarnessChecker:
    """A Checker. Its `rules` are the nearest that casemill's own comparison comes."""

    rules: Rules
    same: Callable[[bytes, bytes], bool]

    def check(self, given: bytes | Path, output: bytes, answer: bytes | Path) -> Result:
        assert isinstance(answer, bytes)
        is_right = output == answer or self.same(answer, output)
        return Result(Verdict.ACCEPTED if is_right else Verdict.WRONG_ANSWER)


def _same_lines(answer: bytes, output: bytes) -> bool:
    wanted = answer.strip().split(b"\n")
    given = output.strip().split(b"\n", len(wanted))
    return len(wanted) == len(given) and all(map(_same_line, wanted, given))


def _same_line(expected: bytes, got: bytes) -> bool:
    if expected.strip() == got.strip():
        return True
    wanted = expected.decode().split()
    given = got.decode(errors="replace").split(maxsplit=len(wanted))
    try:
        return len(wanted) == len(given) and all(
            Decimal(a) == Decimal(b) for a, b in zip(wanted, given, strict=True)
        )
    except InvalidOperation:
        return False


def _same_tokens(same: Callable[[str, str], bool], answer: bytes, output: bytes) -> bool:
    return first_difference(answer, output, Comparison(_TOKEN, same)) is None


def _same_in_contests(expected: str, got: str) -> bool:
    return expected.lower() == got.lower() or are_close(expected, got, 1e-5, 0)


def _same_in_apps(expected: str, got: str) -> bool:
    if not (NUMBER.fullmatch(expected) and NUMBER.fullmatch(got)):
        return False
    if _APPS.same(expected, got):
        return True
    return "." in expected + got and round(float(expected), 3) == round(float(got), 3)


_APPS = Rules(1e-5, tokens=True)

#: By layout.
HARNESS_CHECKERS = {
    "livecodebench": HarnessChecker(Rules(0), _same_lines),
    "codecontests": HarnessChecker(
        Rules(1e-5, True, True), partial(_same_tokens, _same_in_contests)
    ),
    "apps": HarnessChecker(_APPS, partial(_same_tokens, _same_in_apps)),
}
