"""Learns from some answers how many lines an answer has, given its first line.

That covers most problems: always the same number; `NO`, or `YES` and one more; `-1`, or a count and
that many lines.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_ANY_COUNT = "#"
_MOST_KINDS = 12
_MOST_DIGITS = 9


class _Length(NamedTuple):
    """So many lines, and as many more as the first line says if it is `counted`."""

    lines: int
    counted: bool


_ONE_LINE = _Length(1, False)


def spans_by_first_lines(
    examples: Iterable[Sequence[str]], lines: Sequence[str], count: int
) -> list[range | None] | None:
    """Cut `lines` as most of the examples are cut. None unless that gives `count` answers."""
    if not (rule := _learn(examples)):
        return None
    spans: list[range | None] = []
    at = 0
    while at < len(lines) and len(spans) < count:
        kind, number = _kind(lines[at])
        usual = rule.get(kind, _ONE_LINE)
        length = usual.lines + number * usual.counted
        if length < 1:
            return None
        spans.append(range(at, at + length))
        at += length
    return spans if at == len(lines) and len(spans) == count else None


def _learn(examples: Iterable[Sequence[str]]) -> dict[str, _Length]:
    votes: defaultdict[str, Counter[_Length]] = defaultdict(Counter)
    for example in filter(None, examples):
        kind, number = _kind(example[0])
        votes[kind][_Length(len(example), False)] += 1
        if number and len(example) >= number:
            votes[kind][_Length(len(example) - number, True)] += 1
        if len(votes) > _MOST_KINDS:
            return {}
    # Of equals, a count comes first, and then the longer: an answer is more often cut short.
    return {
        kind: max(tally, key=lambda length: (tally[length], length.counted, length.lines))
        for kind, tally in votes.items()
    }


def _kind(line: str) -> tuple[str, int]:
    """A positive number is a kind, whatever its value. Any other first token is its own."""
    token = line.split(None, 1)[0]
    if token.isdecimal() and len(token) <= _MOST_DIGITS and int(token):
        return _ANY_COUNT, int(token)
    return token.casefold(), 0
