"""Smaller cases by a layout: shorter lists with their counts mended, then smaller values."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from casemill_core.formats.anatomy import Anatomy, Cell, Series, Span
from casemill_core.formats.bounds import Bounds
from casemill_core.formats.text_format import TextFormat

__all__ = ["Bounds", "smaller"]

#: Tokens that may be read in vain between two candidates.
_MOST_WASTED_CELLS = 300_000

Edits = dict[Span, bytes]


def smaller(format: TextFormat, case: bytes, preamble: bytes, bounds: Bounds) -> Iterator[bytes]:
    """Cases of this format that are smaller than `case`, boldest first. Repeated use ends.

    Each keeps the case's own spacing, and all that `bounds` found true of the generator's cases.
    """
    if not (anatomy := bounds.dissect(case, preamble)):
        return
    bounds.learn(anatomy)
    editor = _Editor(case, anatomy, bounds)
    seen, wasted = {hash(case)}, 0
    for edits in chain(editor.shorter(), editor.lower()):
        candidate = _edited(case, edits)
        if hash(candidate) not in seen:
            seen.add(hash(candidate))
            found = bounds.dissect(candidate, preamble)
            if found and bounds.admit(found) and not _is_sentinel(format, candidate):
                wasted = 0
                yield candidate
        if (wasted := wasted + len(anatomy.cells)) > _MOST_WASTED_CELLS + 8 * len(anatomy.cells):
            return


class _Editor:
    def __init__(self, case: bytes, anatomy: Anatomy, bounds: Bounds) -> None:
        self._case = case
        self._anatomy = anatomy
        self._bounds = bounds
        #: For each token that is a size: the series that it counts, and the words that it measures.
        self._counted: dict[Cell, list[Series]] = defaultdict(list)
        self._measured: dict[Cell, list[Cell]] = defaultdict(list)
        self._capped: dict[Cell, list[Cell]] = defaultdict(list)
        for series in anatomy.series:
            names = series.count.variables if series.count else bounds.width_names(series.item)
            for name in set(names).intersection(series.scope):
                self._counted[series.scope[name]].append(series)
        for cell in anatomy.cells:
            for name in bounds.habits(cell).length_names:
                self._measured[cell.scope[name]].append(cell)
            for name in bounds.habits(cell).cap_names:
                self._capped[cell.scope[name]].append(cell)
        self._sizes = {*self._counted, *self._measured}

    def shorter(self) -> Iterator[Edits]:
        for cell in self._anatomy.cells:
            habits = self._bounds.habits(cell)
            if cell in self._sizes and cell.value:
                least = min(1, habits.low or 0)
                for start, stop in _stretches(cell.value, least):
                    if edits := self._resized(cell, cell.value, start, stop):
                        yield edits
            elif habits.is_free_text and not self._is_tested(cell):
                for start, stop in _stretches(len(cell.text), habits.shortest or 1):
                    yield {(cell.start + start, cell.start + stop): b""}
        for series in self._anatomy.series:
            if series.is_repeat and series.count is None:
                for start, stop in _stretches(len(series.spans), 0):
                    yield self._without(series, range(start, stop))

    def lower(self) -> Iterator[Edits]:
        """Values move towards the one nearest to zero that was generated: together, then alone."""
        groups: dict[int, list[tuple[Cell, int]]] = defaultdict(list)
        for cell in self._anatomy.cells:
            habits = self._bounds.habits(cell)
            if cell.value is None or cell in self._sizes or self._is_tested(cell):
                continue
            if habits.is_number and not (
                cell in self._anatomy.named and self._anatomy.named[cell].counted
            ):
                groups[id(habits)].append((cell, cell.value))
        goals = {key: self._goal(group[0][0]) for key, group in groups.items()}
        for key, group in groups.items():
            goal, values = goals[key], sorted({value for _, value in group})
            # Ranks keep all that comparisons can tell.
            origin = bisect_right(values, goal - 1)
            ranks = {value: goal + rank - origin for rank, value in enumerate(values)}
            yield {cell.span: b"%d" % goal for cell, _ in group}
            yield {cell.span: b"%d" % ranks[value] for cell, value in group}
        for key, group in groups.items():
            for cell, value in group:
                step = value - goals[key]
                while step:
                    yield {cell.span: b"%d" % (value - step)}
                    step = step // 2 if step > 0 else -(-step // 2)

    def _goal(self, cell: Cell) -> int:
        habits = self._bounds.habits(cell)
        return min(max(0, habits.low or 0), habits.high or 0)

    def _is_tested(self, cell: Cell) -> bool:
        return cell in self._anatomy.named and self._anatomy.named[cell].tested

    def _resized(self, size: Cell, value: int, start: int, stop: int) -> Edits | None:
        """With the places from `start` to `stop` taken out of all that this token measures."""
        new = value - (stop - start)
        edits: Edits = {size.span: b"%d" % new}
        gone: list[list[Cell]] = []
        for series in self._counted[size]:
            if (dropped := self._dropped(series, size, new, range(start, stop))) is None:
                return None
            edits |= self._without(series, dropped)
            gone = gone or [series.members[index] for index in dropped]
        for word in self._measured[size]:
            edits[word.start + start, word.start + stop] = b""
        return self._renumbered(size, new, range(start, stop), gone) | edits

    def _dropped(self, series: Series, size: Cell, new: int, places: range) -> Sequence[int] | None:
        """The elements that a series loses. None if its count does not fall."""
        if series.count is None:
            return places
        cells = {name: series.scope.get(name) for name in series.count.variables}
        old = {
            name: cell.value or 0 if cell else self._anatomy.constants[name]
            for name, cell in cells.items()
        }
        if series.count.postfix[2:] == ("*",) and all(map(cells.get, series.count.postfix[:2])):
            rows, columns = series.count.postfix[:2]
            return [
                index
                for index in range(len(series.spans))
                if (cells[rows] is size and index // old[columns] in places)
                or (cells[columns] is size and index % old[columns] in places)
            ]
        try:
            kept = series.count.evaluate(
                old | {n: new for n, cell in cells.items() if cell is size}
            )
        except ArithmeticError:
            return None
        if not 0 <= kept <= len(series.spans):
            return None
        lost = len(series.spans) - kept
        start = min(places.start * lost // len(places), kept)
        return range(start, start + lost)

    def _renumbered(self, size: Cell, new: int, places: range, gone: list[list[Cell]]) -> Edits:
        """Keeps the values that `size` caps within it, by closing the gaps in their numbering.

        A dropped element takes its greatest number with it, and merges that into its least. So a
        permutation stays one, and a tree that loses an edge stays a tree.
        """
        capped = {cell: cell.value or 0 for cell in self._capped[size] if cell not in self._sizes}
        if not capped:
            return {}
        first = min(1, *(self._bounds.habits(cell).low or 0 for cell in capped))
        heirs: dict[int, int] = {}

        def merged(number: int) -> int:
            while heirs.get(number, number) != number:
                number = heirs[number]
            return number

        for index, place in enumerate(places):
            members = gone[index] if index < len(gone) else []
            numbers = [merged(capped[cell]) for cell in members if cell in capped]
            heirs[max(numbers, default=place + first)] = min(numbers, default=place + first)
        freed, last = sorted(heirs), new - 1 + max(first, 0)
        edits = {}
        for cell, value in capped.items():
            number = merged(value) - bisect_right(freed, merged(value))
            edits[cell.span] = b"%d" % min(max(number, first), last, value)
        return edits

    def _without(self, series: Series, dropped: Iterable[int]) -> Edits:
        """Dropped elements take the space on one side with them, so that lines stay whole."""
        spans, edits = series.spans, {}
        for _, run in groupby(enumerate(dropped), lambda pair: pair[1] - pair[0]):
            indexes = [index for _, index in run]
            first, last = indexes[0], indexes[-1]
            start, end = spans[first][0], spans[last][1]
            before = spans[first - 1][1] if first else start
            if last + 1 < len(spans) and (not first or b"\n" in self._case[before:start]):
                end = spans[last + 1][0]
            elif first or not series.is_repeat:
                start = before
            else:
                start = len(self._case[:start].rstrip())
            edits[start, end] = b""
        return edits


def _stretches(size: int, least: int) -> Iterator[Span]:
    """Ranges to take out of `size` places: the most that may go, then halves, and so on."""
    length = size - least
    while length > 0:
        for start in range(size - length, -length, -length):
            yield max(start, 0), max(start, 0) + length
        length //= 2


def _edited(text: bytes, edits: Edits) -> bytes:
    """An edit within a span that is removed is left out."""
    pieces, at = [], 0
    for (start, end), new in sorted(edits.items(), key=lambda edit: (edit[0][0], -edit[0][1])):
        if start >= at:
            pieces += [text[at:start], new]
        at = max(at, end)
    return b"".join([*pieces, text[at:]])


def _is_sentinel(format: TextFormat, case: bytes) -> bool:
    sentinel = format.framing.sentinel
    words = len(sentinel.words) if sentinel else 0
    return not case.strip() or bool(sentinel and sentinel.matches(case.split(None, words)[:words]))
