"""Cuts an output that has no marks, by holding known answers against it.

Either side may be the known one: the reference's answers cut a program's output, and a program's
answers cut an answer file. Both are read as units, which are lines with text or else tokens.
"""

from __future__ import annotations

import re
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise

from casemill_core.formats.cutting import Cut, body_of, cut_evenly, spans_of
from casemill_core.formats.file_bytes import Bytes
from casemill_core.formats.style import Style

_LINE = re.compile(rb"(?m)^[^\S\n]*+\S[^\n]*\n?")
_TOKEN = re.compile(rb"\S+\s*")
# A longer unit is known by its hash, so that a large output is not held twice.
_LONGEST_UNIT = 200
# How far a search for the way back looks after a wrong answer, and what it takes for agreement.
_ANSWERS_AHEAD, _UNITS_AHEAD, _SHORTEST_STRETCH, _LONGEST_STRETCH = 12, 200, 3, 2000
# Comparisons that may be spent on that search.
_EFFORT = 3_000_000

#: The units of each known answer, and for each case those of the output. None where unknown.
_Known = Sequence[Sequence[str] | None]
_Ranges = list[range | None]
Same = Callable[[str, str], bool]


def align(
    answers: Cut | Sequence[bytes | None],
    output: Bytes,
    style: Style,
    same: Same | None,
    by_tokens: bool = False,
) -> Cut:
    """Cut `output` so that the fewest pieces differ from `answers`.

    `same` compares two units. It is None where right answers may differ, so that only their
    lengths count.
    """
    even = None if by_tokens else cut_evenly(output, len(answers), style)
    if even and all(
        a is None or _line_count(a) == _line_count(b or b"")
        for a, b in zip(answers, even, strict=True)
    ):
        return even
    pattern, marks = _TOKEN if by_tokens else _LINE, style.separator.split("\n")
    bounds = array("q")
    units: list[str] = []
    for start, stop in spans_of(pattern, output, body_of(output, style)):
        if (unit := _unit(output[start:stop])) not in marks:
            units.append(unit)
            bounds.extend((start, stop))
    known = [
        None
        if answer is None
        else [u for u in map(_unit, pattern.findall(answer)) if u not in marks]
        for answer in answers
    ]

    def wrong(ranges: _Ranges) -> int:
        return bool(_gaps(ranges, len(units))) + sum(
            part is None
            or len(part) != len(answer)
            or not all(map(same or str.__eq__, answer, units[part.start : part.stop]))
            for answer, part in zip(known, ranges, strict=True)
            if answer is not None
        )

    by_rule = _by_first_lines(filter(None, known), units, len(known))
    candidates = chain(filter(None, [by_rule]), _guesses(known, units, same or str.__eq__))
    # A rule that fits answers of several lengths is no coincidence, even if a guess blames fewer.
    is_ruled = len({len(part or "") for part in by_rule}) > 1
    best = min(candidates, key=wrong) if same and not is_ruled else next(candidates)
    cut = Cut(output, complete=best is by_rule)
    for part in best:
        empty = None if part is None else (0, 0)
        cut.add((bounds[2 * part.start], bounds[2 * part.stop - 1]) if part else empty)
    cut.surplus = [(bounds[2 * a], bounds[2 * b - 1]) for a, b in _gaps(best, len(units))]
    return cut


def cut_at_run_ons(
    answers: Cut | Sequence[bytes | None], output: bytes, style: Style
) -> Cut | None:
    """For an output in which some right answer lacks its line end, so that the next one runs on.

    None unless that is so, and all other answers have as many lines as the known ones.
    """
    start, stop = body_of(output, style)
    at, stops, has_run_on = start, array("q"), False
    for answer, following in pairwise(chain(answers, [b""])):
        if answer is None or following is None:
            return None
        bare, follows = answer.rstrip(b"\r\n"), following.partition(b"\n")[0].rstrip()
        if bare and follows and output.startswith(bare + follows, at):
            at, has_run_on = at + len(bare), True
        else:
            for _ in range(answer.count(b"\n")):
                at = output.find(b"\n", at, stop) + 1 or stop
        if at == stop and follows:
            return None
        stops.append(at)
    return Cut.at(output, start, stops) if has_run_on and not output[at:stop].strip() else None


def _line_count(piece: bytes) -> int:
    return bool(piece) + piece.rstrip().count(b"\n")


def _unit(text: bytes) -> str:
    text = text.rstrip()
    if len(text) > _LONGEST_UNIT:
        return f"#{hash(text)}"
    return sys.intern(text.decode(errors="backslashreplace"))


def _gaps(ranges: _Ranges, total: int) -> list[tuple[int, int]]:
    """The units that no case has, leaving out those beside a case whose units are unknown."""
    edges = [range(0), *(part for part in ranges if part != range(0)), range(total, total)]
    pairs = ((a, b) for a, b in pairwise(edges) if a is not None and b is not None)
    return [(a.stop, b.start) for a, b in pairs if a.stop < b.start]


def _guesses(known: _Known, units: Sequence[str], same: Same) -> Iterator[_Ranges]:
    """By position if the totals agree, and by the stretches in which the texts do."""
    sizes = [1 if answer is None else len(answer) for answer in known]
    if sum(sizes) == len(units):
        yield [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
    yield _Anchoring(known, units, same, _EFFORT).ranges()


def _by_first_lines(examples: Iterable[Sequence[str]], lines: Sequence[str], count: int) -> _Ranges:
    """By how many lines most examples have, given their first word. Empty unless that fits.

    That covers `NO`, or `YES` and one more line; and `-1`, or a count and that many lines.
    """
    # A length is so many lines, and whether the number that starts the answer adds to them.
    votes: defaultdict[str, Counter[tuple[bool, int]]] = defaultdict(Counter)
    for example in examples:
        word, number = _first_word(example[0])
        votes[word][False, len(example)] += 1
        if 0 < number < len(example):
            votes[word][True, len(example) - number] += 1
    # Of equals, a count comes first, and then the longer: an answer is more often cut short.
    rule = {word: max((n, length) for length, n in each.items())[1] for word, each in votes.items()}
    ranges: _Ranges = []
    at = 0
    while at < len(lines) and len(ranges) < count:
        word, number = _first_word(lines[at])
        is_counted, length = rule.get(word, (False, 1))
        ranges.append(range(at, at := at + length + number * is_counted))
    return ranges if at == len(lines) and len(ranges) == count else []


def _first_word(line: str) -> tuple[str, int]:
    """All positive numbers count as one word."""
    word = (line.split(None, 1) or [""])[0]
    number = int(word) if word.isdecimal() and len(word) < 10 else 0
    return "1" if number else word.casefold(), number


class _Anchoring:
    """Walks both from the start, and after each difference finds where they agree again."""

    def __init__(self, known: _Known, units: Sequence[str], same: Same, effort: int) -> None:
        self._known = known
        self._units = units
        self._same = same
        self._effort = effort
        self._ranges: _Ranges = [None] * len(known)

    def ranges(self) -> _Ranges:
        case = at = 0
        while True:
            while case < len(self._known) and (size := self._matches(case, at)) is not None:
                self._ranges[case] = range(at, at + size)
                case, at = case + 1, at + size
            if case == len(self._known) and at == len(self._units):
                return self._ranges
            next_case, next_at = self._anchor(case, at)
            self._fill(case, next_case, at, next_at)
            case, at = next_case, next_at

    def _matches(self, case: int, at: int) -> int | None:
        """The number of the answer's units, if they stand at `at`."""
        answer = self._known[case]
        if answer is None or not 0 <= at <= len(self._units) - len(answer):
            return None
        self._effort -= 1
        here = map(self._units.__getitem__, range(at, at + len(answer)))
        return len(answer) if all(map(self._same, answer, here)) else None

    def _anchor(self, case: int, at: int) -> tuple[int, int]:
        """The start of the longest stretch of agreement nearby, or else the ends of both."""
        ends = best = len(self._known), len(self._units)
        best_score = (_SHORTEST_STRETCH, -ends[0], -ends[1])
        skipped = 0
        for later in range(case, min(case + _ANSWERS_AHEAD, ends[0])):
            for start in range(at, min(at + 4 * skipped + _UNITS_AHEAD, ends[1])):
                if self._effort < 0:
                    return ends
                if not self._known[later] or self._matches(later, start) is None:
                    continue
                if (stop := self._stretch(later, start)) == ends:
                    return later, start
                score = (min(stop[1] - start, _LONGEST_STRETCH), -later, -abs(start - at - skipped))
                if score > best_score:
                    best, best_score = (later, start), score
            if best_score[0] >= 10 * _SHORTEST_STRETCH and later > case:
                break
            skipped += len(self._known[later] or "?")
        return best

    def _stretch(self, case: int, start: int) -> tuple[int, int]:
        """Where the agreement from here ends."""
        at = start
        while case < len(self._known) and at - start < _LONGEST_STRETCH:
            if (size := self._matches(case, at)) is None:
                break
            case, at = case + 1, at + size
        return case, at

    def _fill(self, first: int, stop: int, start: int, end: int) -> None:
        """Share out the units `start` to `end`, which disagree, among cases `first` to `stop`."""
        ranges, known = self._ranges, self._known
        while stop - 1 > first and (last := known[stop - 1]) and end - len(last) >= start:
            if self._matches(stop - 1, end - len(last)) is None:
                break
            ranges[stop - 1] = range(end - len(last), end)
            stop, end = stop - 1, end - len(last)
        if first == stop:
            if first and known[first - 1] == [] and (first == 1 or known[first - 2] != []):
                ranges[first - 1] = range(start, end)
        elif start == end or stop - first == 1:
            ranges[first:stop] = [range(start, end)] * (stop - first)
        elif stop - first < len(known):
            # Between two anchors, shorter stretches can be trusted too.
            inner = _Anchoring(known[first:stop], self._units[start:end], self._same, self._effort)
            ranges[first:stop] = [
                r and range(r.start + start, r.stop + start) for r in inner.ranges()
            ]
            self._effort = inner._effort
        else:
            sizes = [1 if answer is None else len(answer) for answer in known[first:stop]]
            # Unless the totals agree, all that is sure is that the first of these cases is wrong.
            if sum(sizes) != end - start:
                # Not even that, if its units stand further on: the case before may be cut short.
                later = (self._matches(first, at) for at in range(start, end - sizes[0] + 1))
                sizes = [] if any(later) else sizes[:1]
            for case, size in enumerate(sizes, first):
                ranges[case] = range(start, min(start + size, end))
                start += size
