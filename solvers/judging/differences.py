"""Answers and differences as a report shows them: short, and safe for a terminal."""

from __future__ import annotations

from itertools import takewhile, zip_longest

from solvers.errors import printable
from solvers.judging.lines import trimmed
from solvers.judging.rules import Rules

_WIDTH = 60


def difference(expected: str, got: str | None, rules: Rules) -> str:
    """Both answers around the first place where they part."""
    wanted = trimmed(expected).split("\n")
    if got is None:
        return f"expected {_quoted(wanted[0])}{' ...' if wanted[1:] else ''}, got nothing"
    given = trimmed(got).split("\n")
    pairs = enumerate(zip_longest(wanted, given), 1)
    number, (a, b) = next(
        ((n, (a, b)) for n, (a, b) in pairs if a is None or b is None or not rules.same(a, b)),
        (1, (wanted[0], given[0])),
    )
    shared = sum(takewhile(bool, map(str.__eq__, a or "", b or "")))
    start = shared - _WIDTH // 3 if shared > _WIDTH - 10 else 0
    place = f"on line {number} of the answer, " if len(wanted) > 1 or len(given) > 1 else ""
    return f"{place}expected {_quoted(a, start)}, got {_quoted(b, start)}{_kind(expected, got)}"


def stderr_lines(stderr: str | None, most: int = 3) -> list[str]:
    lines = [line for line in (stderr or "").splitlines() if line.strip()]
    return [f"| {printable(line.expandtabs(), 120)}" for line in lines[-most:]]


def _quoted(line: str | None, start: int = 0) -> str:
    if line is None:
        return "no more"
    return f"'{'...' if start else ''}{printable(line[start:], _WIDTH)}'"


def _kind(expected: str, got: str) -> str:
    if "".join(expected.split()) == "".join(got.split()):
        return " (only white space differs)" if trimmed(expected) != trimmed(got) else ""
    if expected.casefold().split() == got.casefold().split():
        return " (only letter case differs; see --ignore-case)"
    return ""
