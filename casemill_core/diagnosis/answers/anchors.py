"""Lines up known answers with an output by the stretches in which the two agree."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from casemill_core.diagnosis.answers.cutting import NOTHING, Cut

_ANSWERS_AHEAD = 12
_LINES_AHEAD = 200
_LONGEST_STRETCH = 2000
_SHORTEST_STRETCH = 3
# Comparisons that may be spent on finding the way back after wrong answers.
_EFFORT = 3_000_000

Known = Sequence[Sequence[str] | None]


class Anchoring:
    """Walks both from the start, and after each difference finds where they agree again."""

    def __init__(
        self,
        known: Known,
        lines: Sequence[str],
        same: Callable[[str, str], bool],
        effort: int = _EFFORT,
    ) -> None:
        self._known = known
        self._lines = lines
        self._same = same
        self._effort = effort
        self._cut = Cut([None] * len(known), sure=False)

    def cut(self) -> Cut:
        case = at = 0
        while True:
            case, at = self._follow(case, at)
            if case == len(self._known) and at == len(self._lines):
                return self._cut
            next_case, next_at = self._anchor(case, at)
            self._fill(case, next_case, at, next_at)
            case, at = next_case, next_at

    def _matches(self, case: int, at: int) -> int | None:
        """The number of the answer's lines, if they stand at `at`."""
        answer = self._known[case]
        if answer is None or not 0 <= at <= len(self._lines) - len(answer):
            return None
        self._effort -= 1
        for offset, line in enumerate(answer):
            if not self._same(line, self._lines[at + offset]):
                return None
        return len(answer)

    def _follow(self, case: int, at: int) -> tuple[int, int]:
        while case < len(self._known) and (size := self._matches(case, at)) is not None:
            self._cut.spans[case] = range(at, at + size)
            case, at = case + 1, at + size
        return case, at

    def _anchor(self, case: int, at: int) -> tuple[int, int]:
        """The start of the longest stretch of agreement nearby, or else the ends of both."""
        ends = best = len(self._known), len(self._lines)
        best_score = (_SHORTEST_STRETCH, -ends[0], -ends[1])
        skipped = 0
        for later in range(case, min(case + _ANSWERS_AHEAD, ends[0])):
            for start in range(at, min(at + 4 * skipped + _LINES_AHEAD, ends[1])):
                if self._effort < 0:
                    return ends
                if not self._known[later] or self._matches(later, start) is None:
                    continue
                length, reaches_end = self._stretch(later, start)
                if reaches_end:
                    return later, start
                score = (length, -later, -abs(start - at - skipped))
                if score > best_score:
                    best, best_score = (later, start), score
            if best_score[0] >= 10 * _SHORTEST_STRETCH and later > case:
                break
            skipped += len(self._known[later] or "?")
        return best

    def _stretch(self, case: int, start: int) -> tuple[int, bool]:
        at = start
        while case < len(self._known) and at - start < _LONGEST_STRETCH:
            if (size := self._matches(case, at)) is None:
                break
            case, at = case + 1, at + size
        reaches_end = case == len(self._known) and at == len(self._lines)
        return min(at - start, _LONGEST_STRETCH), reaches_end

    def _fill(self, first: int, stop: int, start: int, end: int) -> None:
        """Share out the lines `start` to `end`, which disagree, among cases `first` to `stop`."""
        spans, known = self._cut.spans, self._known
        while stop - 1 > first and (last := known[stop - 1]) and end - len(last) >= start:
            if self._matches(stop - 1, end - len(last)) is None:
                break
            spans[stop - 1] = range(end - len(last), end)
            stop, end = stop - 1, end - len(last)
        if first == stop:
            if first and known[first - 1] == [] and (first == 1 or known[first - 2] != []):
                spans[first - 1] = range(start, end)
            else:
                self._cut.surplus += range(start, end)
        elif start == end:
            spans[first:stop] = [NOTHING] * (stop - first)
        elif stop - first == 1:
            spans[first] = range(start, end)
        elif stop - first < len(known):
            # Between two anchors, shorter stretches can be trusted too.
            inner = Anchoring(known[first:stop], self._lines[start:end], self._same, self._effort)
            cut = inner.cut().moved(start)
            spans[first:stop], self._effort = cut.spans, inner._effort
            self._cut.surplus += cut.surplus
        else:
            sizes = [1 if answer is None else len(answer) for answer in known[first:stop]]
            # Unless the totals agree, all that is sure is that the first of these cases is wrong.
            if sum(sizes) != end - start:
                # Not even that, if its lines stand further on: the case before may be cut short.
                later = (self._matches(first, at) for at in range(start, end - sizes[0] + 1))
                sizes = [] if any(later) else sizes[:1]
            for case, size in enumerate(sizes, first):
                spans[case] = range(start, min(start + size, end))
                start += size
