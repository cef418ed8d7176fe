"""Differences as a report shows them: short, and safe for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile, zip_longest

from casemill_core.grading.rules import Rules
from casemill_core.grading.text import legible, trimmed
from solvers.errors import printable

_WIDTH = 60


def difference(expected: str, got: str | None, rules: Rules, of: str = "answer") -> str:
    """Both texts around the first place where they part."""
    wanted = trimmed(expected).split("\n")
    if got is None:
        return f"expected {quoted(wanted[0])}{' ...' if wanted[1:] else ''}, got nothing"
    given, unit = trimmed(got).split("\n"), "on line"
    if of != "answer":
        # In a whole output, blank lines at the top count.
        wanted, given = expected.split("\n"), got.split("\n")
    if rules.tokens and not _break_alike(wanted, given):
        wanted, given, unit = expected.split(), got.split(), "at token"
    number, a, b = _first_difference(wanted, given, rules)
    shared = sum(takewhile(bool, map(str.__eq__, a or "", b or "")))
    start = shared - _WIDTH // 3 if shared > _WIDTH - 10 else 0
    place = f"{unit} {number} of the {of}, " if len(wanted) > 1 or len(given) > 1 else ""
    return f"{place}expected {quoted(a, start)}, got {quoted(b, start)}{_kind(expected, got)}"


def quoted(line: str | None, start: int = 0) -> str:
    if line is None:
        return "no more"
    shown = printable(legible(line[start : start + _WIDTH + 1]), _WIDTH)
    return f"'{'...' if start else ''}{shown}'"


def stderr_lines(stderr: str | None, most: int = 3) -> list[str]:
    lines = [line for line in (stderr or "").splitlines() if line.strip()]
    return [f"| {printable(line.expandtabs(), 120)}" for line in lines[-most:]]


def _break_alike(wanted: Sequence[str], given: Sequence[str]) -> bool:
    return [len(line.split()) for line in wanted] == [len(line.split()) for line in given]


def _first_difference(
    wanted: Sequence[str], given: Sequence[str], rules: Rules
) -> tuple[int, str | None, str | None]:
    """The first pair, if only a checker saw a difference."""
    for number, (a, b) in enumerate(zip_longest(wanted, given), 1):
        if a is None or b is None or not rules.same(a, b):
            return number, a, b
    return 1, "".join(wanted[:1]), "".join(given[:1])


def _kind(expected: str, got: str) -> str:
    if expected.split() == got.split():
        differs = trimmed(expected) != trimmed(got)
        return " (only white space differs; see --tokens)" if differs else ""
    if "".join(expected.split()) == "".join(got.split()):
        return " (only white space differs)"
    if expected.casefold().split() == got.casefold().split():
        return " (only letter case differs; see --ignore-case)"
    return ""
