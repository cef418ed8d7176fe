"""Lists where a readable file departs from its statement's bounds and exact layout."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from solvers.batch import Batch
from solvers.errors import printable
from solvers.grid.diagnosis import number_name
from solvers.grid.faults import Spot
from solvers.grid.layout import Layout
from solvers.grid.preamble import HEAD_BYTES, find_preamble
from solvers.grid.problem import GridProblem
from solvers.grid.reader import read_batches
from solvers.source import Source

# One habit, such as CR LF, breaches every line. It must not hide the one side that is too large.
_LISTED_OF_A_KIND = 10
_MOST_COUNTED = 1_000_000

_REASONS = {
    "padded-number": "a number has a plus sign or leading zeros",
    "lower-case": "cells are in lower case",
    "spaced-cells": "cells have spaces between them",
    "fence": "a code fence follows the data",
    "no-final-zero": "the final 0 is missing",
    "lone-zero": "this format has no closing 0",
}


class Breach(NamedTuple):
    line: int
    case: int | None
    reason: str


class StrictReading:
    """`breaches` and `count` are complete once `batches` has ended or raised InputError."""

    def __init__(self, problem: GridProblem, source: Source) -> None:
        self._problem, self._source = problem, source
        self._kinds: Counter[str] = Counter()
        #: The first few of each kind, in the file's order.
        self.breaches: list[Breach] = []
        #: All breaches, listed or not. Counting stops at a million.
        self.count = 0

    def batches(self) -> Iterator[Batch]:
        preamble = find_preamble(self._source.peek(HEAD_BYTES), self._problem.layout)
        if preamble.size:
            self._add("preamble", Breach(1, None, "the file does not start with its first number"))
        try:
            yield from read_batches(self._problem, self._source, self._on_breach)
        finally:
            for mended in self._source.mended:
                # Packing is how the file travels, not how it is written.
                if mended != "gzip":
                    self._add(mended, Breach(1, None, f"the file is not plain ASCII: {mended}"))
            self.breaches.sort(key=lambda breach: breach.line)

    def _on_breach(self, spot: Spot) -> bool:
        reason = _reason(spot, self._problem.layout)
        # Only breaches in a case's own tokens name it: white space belongs to a line.
        in_case = spot.kind not in ("gap", "fence", "no-final-zero", "lone-zero")
        case = spot.case if in_case and spot.subject != "count" else None
        kind = reason.partition(":")[0] if spot.kind == "gap" else spot.kind
        self._add(kind, Breach(spot.line, case, reason))
        return self.count < _MOST_COUNTED

    def _add(self, kind: str, breach: Breach) -> None:
        self.count += 1
        self._kinds[kind] += 1
        if self._kinds[kind] <= _LISTED_OF_A_KIND:
            self.breaches.append(breach)


def _reason(spot: Spot, layout: Layout) -> str:
    if spot.kind == "gap":
        return _gap_reason(spot.subject, spot.before[len(spot.before) - spot.amount :])
    if spot.kind == "statement-side":
        name, sides = number_name(spot.subject, layout), layout.statement_sides
        return f"{name} is {spot.amount}; the statement allows {sides[0]} to {sides[-1]}"
    if spot.kind == "statement-cases":
        return f"the statement allows at most {layout.statement_cases} cases"
    return _REASONS[spot.kind]


def _gap_reason(due: str, found: bytes) -> str:
    shown = f"found '{printable(found.decode(errors='replace'), 12)}'"
    if not due:
        return f"white space stands before the first number: {shown}"
    if due == " ":
        return f"exactly one space belongs between two numbers: {shown}"
    if not found:
        return "the last line has no line end"
    if found in (b"\r\n", b"\r"):
        return f"the line must end with LF alone: {shown}"
    if b"\n" not in found and b"\r" not in found:
        return f"a line end belongs here: {shown}"
    if found[:1] not in b"\r\n":
        return f"the line ends with white space: {shown}"
    if found.endswith((b"\n", b"\r")):
        return "an empty line follows"
    return f"the next line is indented: {shown}"
