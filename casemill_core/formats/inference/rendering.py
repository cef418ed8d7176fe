"""Writes the steps of a reading in the layout language."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import chain, count

from casemill_core.formats.inference.steps import CONSTANT, FORMS, LayoutStep, Op, Place, Widths

_MOST_NAMED_TOKENS = 6


class Wording(Enum):
    """Ways to say the same steps, from the most telling to the most tolerant."""

    #: Tokens wherever widths follow a rule, and `line` for lines of text.
    EXACT = auto()
    #: The same with `a[*]` for `line`, which passes over blank lines.
    BLANKS_SKIPPED = auto()
    #: Only the counts are named, and lines may have any width.
    ANY_WIDTH = auto()
    #: The same with `line`, which takes blank lines as data.
    BLANKS_KEPT = auto()


class Renderer:
    """`line_at` gives the text of a line by its number."""

    def __init__(
        self,
        steps: Sequence[LayoutStep],
        widths: Sequence[Widths],
        wording: Wording,
        line_at: Callable[[int], str],
    ) -> None:
        self._steps = steps
        self._wording = wording
        self._line_at = line_at
        self._exact = wording in (Wording.EXACT, Wording.BLANKS_SKIPPED)
        self._cases = next(at for at, step in enumerate(steps) if step.op >= Op.COUNTED_CASES)
        self._widths = [self._usable(seen) for seen in widths]
        self._counts = _names("nmkqpr", "n")
        self._tokens = _names("xyzuvwefghij", "x")
        self._lists = _names("abcd", "a")
        self._words = _names("st", "s")
        used = set(self._used_places())
        self._named = {
            place: "T" if place == self._counter else next(self._counts)
            for place in sorted(used.union(*map(self._places_beside, used)))
        }

    def keys(self) -> tuple[str, str, str]:
        """The framing ("" for one without a count), the preamble and the layout."""
        counter = self._counter
        alone = counter.step >= 0 and self._widths[counter.step].most == 1
        plain = alone and counter.step == self._cases - 1
        preamble = self._block(0, self._cases - plain)
        layout = self._block(self._cases + 1, len(self._steps))
        framing = "count" if plain else "count T" if counter.step >= 0 else ""
        return framing, "\n".join(preamble), "\n".join(layout)

    @property
    def _counter(self) -> Place:
        step = self._steps[self._cases]
        return step.a if step.op is Op.COUNTED_CASES else Place(-1, 0)

    def _usable(self, seen: Widths) -> Widths:
        """Without its rule, if that is a coincidence or cannot be written."""
        rule = seen.rule
        if rule is None or not self._exact or rule.place == self._counter:
            return seen._replace(rule=None)
        plain = rule.factor == 1 and rule.offset == 0 and seen.most > 3
        return seen if plain or seen.least < seen.most else seen._replace(rule=None)

    def _used_places(self) -> Iterator[Place]:
        for step, seen in zip(self._steps, self._widths, strict=True):
            if step.form != CONSTANT:
                yield from (step.a, step.b)
            if seen.rule and step.op not in (Op.TOKENS, Op.LIST):
                yield seen.rule.place

    def _places_beside(self, place: Place) -> list[Place]:
        """The other numbers of a short line that has a count, which get a count's names too."""
        seen = self._widths[place.step]
        short = self._steps[place.step].op is Op.LINE and seen.least == seen.most <= 3
        named = short and not (seen.rule or seen.has_words)
        return [Place(place.step, column) for column in range(seen.most)] if named else []

    def _block(self, first: int, last: int) -> list[str]:
        rows: list[str] = []
        while first < last:
            step = self._steps[first]
            if step.op is Op.LOOP:
                rows.append(f"repeat {self._count(step)}:")
                rows += (f"  {row}" for row in self._block(first + 1, step.end))
                first = step.end
            else:
                rows += self._rows(first)
                first += 1
        return rows

    def _rows(self, at: int) -> list[str]:
        step = self._steps[at]
        match step.op:
            case Op.LINE:
                return [self._line(at)]
            case Op.LINES:
                return [f"repeat {self._count(step)}: {self._line(at)}"]
            case Op.TOKENS:
                return [f"{self._list_name(at)}[{self._count(step)}]"]
            case Op.LIST:
                leading = self._leading(at, step.a.column + 1)
                return [" ".join([*leading, f"{self._list_name(at)}[{self._count(step)}]"])]
            case Op.UNTIL_MARK:
                return [f"repeat until {self._line_at(step.constant)}: {self._line(at)}"]
        rest = f"repeat until blank: {self._line(at)}"
        # A paragraph may itself follow a blank line, which would end the repeat at once.
        starts_case = at == self._cases + 1
        return [rest] if starts_case or self._wording is Wording.EXACT else [self._line(at), rest]

    def _line(self, at: int) -> str:
        seen = self._widths[at]
        named = max((place.column + 1 for place in self._named if place.step == at), default=0)
        if seen.rule and seen.rule.place.step == at:
            named = max(named, seen.rule.offset)
        if seen.rule and (not named or named <= seen.rule.offset):
            place, factor, offset = seen.rule
            size = f"{factor}*" * (factor > 1) + self._named[place]
            size += f"{offset - named:+}" if offset != named else ""
            return " ".join([*self._leading(at, named), f"{self._list_name(at)}[{size}]"])
        if 0 < seen.least == seen.most and (self._exact or named == seen.most):
            if seen.most <= _MOST_NAMED_TOKENS:
                return " ".join(self._leading(at, seen.most))
            return " ".join(
                [*self._leading(at, named), f"{self._list_name(at)}[{seen.most - named}]"]
            )
        as_text = self._wording is Wording.EXACT and seen.has_words
        if not named and (as_text or self._wording is Wording.BLANKS_KEPT):
            return "line"
        return " ".join([*self._leading(at, named), f"{self._list_name(at)}[*]"])

    def _leading(self, at: int, tokens: int) -> list[str]:
        names = self._words if self._widths[at].has_words and tokens == 1 else self._tokens
        return [self._named.get(Place(at, column)) or next(names) for column in range(tokens)]

    def _list_name(self, at: int) -> str:
        return next(self._words if self._widths[at].has_words else self._lists)

    def _count(self, step: LayoutStep) -> str:
        if step.form == CONSTANT:
            return str(step.constant)
        first, second = (self._named[place] for place in sorted((step.a, step.b)))
        return FORMS[step.form].text.format(a=first, b=second)


def _names(letters: str, stem: str) -> Iterator[str]:
    return chain(letters, (f"{stem}{number}" for number in count(2)))
