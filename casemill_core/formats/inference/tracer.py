# cython: language_level=3
"""Follows a list of steps over a table of lines. A counted run takes constant time."""

from collections.abc import Sequence

import cython
from cython.cimports.casemill_core.formats.inference.line_table import LineTable
from cython.cimports.casemill_core.formats.inference.structs import (
    CONSTANT,
    COUNTED_CASES,
    GAP,
    LINE,
    LINES,
    LIST,
    LOOP,
    MISFIT,
    PARAGRAPH,
    RAN_OUT,
    SOURCES,
    TOKENS,
    UNTIL_MARK,
    WIDTH,
    CountRule,
    Move,
    Probe,
)
from cython.cimports.libc.math import log2
from cython.cimports.libc.stdlib import calloc, free

DIGEST_PRIME = cython.declare(cython.ulonglong, 1099511628211)


@cython.final
@cython.cclass
class Tracer:
    """Reads with `moves[:size]`. Positions are indexes of the table.

    `probed` are the numbers of the lines whose roles are recorded. No run may be longer than
    `most_lines`.
    """

    def __init__(self, table: LineTable, probed: Sequence[int], most_lines: int) -> None:
        self.table, self.lines, self.most_lines = table, table.lines, most_lines
        self.probes = cython.cast(
            cython.pointer[Probe], calloc(len(probed) + 1, cython.sizeof(Probe))
        )
        if not self.probes:
            raise MemoryError
        index: cython.int = 0
        number: cython.int
        for number in probed:
            while index < table.count and self.lines[index].number < number:
                index += 1
            if index < table.count:
                self.probes[self.probe_count].line = index
                self.probe_count += 1

    def __dealloc__(self) -> None:
        free(self.probes)

    @cython.cfunc
    @cython.exceptval(-3, check=False)
    def read_file(
        self, cases_step: cython.int, stop: cython.int, tracing: cython.bint
    ) -> cython.int:
        """Read the preamble, then the promised cases, or else cases up to `stop`.

        Notes the first boundary between cases at which a final sentinel could start, and the first
        at which any mark stands. With `tracing`, the lines after the cases get the role `size`.
        """
        self._tracing, self._next_probe, self.length_bits = tracing, 0, 0
        self.cases, self.promised, self.boundaries = 0, -1, 0
        self.first_sentinel = self.first_mark = -1
        at: cython.int = self.read(0, cases_step, 0)
        if at >= 0 and self.moves[cases_step].op == COUNTED_CASES:
            self.promised = self.count(cython.address(self.moves[cases_step].count))
        while at >= 0 and (at < stop if self.promised < 0 else self.cases < self.promised):
            if self.cases and self.first_sentinel < 0:
                if at >= self.table.inked - self.sentinel_lines:
                    self.first_sentinel = at
                elif self.first_mark < 0 and self.lines[at].is_mark:
                    self.first_mark = at
            self.last_start = at
            self.boundaries = (self.boundaries + self.lines[at].number) * DIGEST_PRIME
            if self.starts is not None and at < self.table.count:
                self.starts.append(self.lines[at].number)
            at = self.read(cases_step + 1, self.size, at)
            if at == self.last_start:
                at = MISFIT
            self.cases += at >= 0
        if tracing:
            self._trace(self.size, self.table.count, -1)
        self._tracing = False
        return at

    @cython.cfunc
    @cython.exceptval(check=False)
    def read(self, first: cython.int, last: cython.int, at: cython.int) -> cython.int:
        """The position after steps `first` up to `last`, or MISFIT or RAN_OUT."""
        while first < last and at >= 0:
            self.work += 1
            move: cython.pointer[Move] = self.moves + first
            if move.op != LOOP:
                at = self._step(first, at)
                first += 1
                continue
            rounds: cython.longlong = self.count(cython.address(move.count))
            if not 0 <= rounds <= self.most_lines:
                return MISFIT
            while rounds and at >= 0:
                before: cython.int = at
                at = self.read(first + 1, move.end, at)
                rounds = rounds - 1 if at != before else 0
            first = move.end
        return at

    @cython.cfunc
    @cython.exceptval(check=False)
    def count(self, rule: cython.pointer[CountRule]) -> cython.longlong:
        """Negative if a token that it needs is no count."""
        if rule.form == CONSTANT:
            return rule.constant
        a: cython.longlong = self._value(rule.a_step, rule.a_column)
        b: cython.longlong = self._value(rule.b_step, rule.b_column)
        if a < 0 or b < 0 or (rule.power and a > 30):
            return -1
        if rule.power:
            a = 1 << a
        total: cython.longlong = rule.product * a * b + rule.first * a + rule.second * b
        return total + rule.constant if rule.divisor == 1 else total // rule.divisor

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _value(self, step: cython.int, column: cython.int) -> cython.int:
        line: cython.int = self.latest[step]
        if self.moves[step].width and self.moves[step].width != self.lines[line].width:
            return -1
        return self.lines[line].values[column]

    @cython.cfunc
    @cython.exceptval(check=False)
    def _step(self, step: cython.int, at: cython.int) -> cython.int:
        move: cython.pointer[Move] = self.moves + step
        size: cython.int = self.table.count
        end: cython.longlong = at + 1
        if move.op == LINE:
            self.latest[step] = at
        elif move.op == LINES:
            end = at + self.count(cython.address(move.count))
            if not at <= end <= self.most_lines:
                return MISFIT
        elif move.op == TOKENS or move.op == LIST:
            self.latest[step] = at
            if move.op == TOKENS or at < size:
                count: cython.longlong = self.count(cython.address(move.count))
                if count < 0:
                    return MISFIT
                count += move.count.a_column + 1 if move.op == LIST else 0
                end = self._after_tokens(at, count)
                if end < 0:
                    return MISFIT
        elif move.op == UNTIL_MARK:
            end = self.lines[at].next_mark
            while end < size and self.lines[end].digest != move.mark:
                end = self.lines[end + 1].next_mark
                self.work += 1
            if self._tracing:
                self._trace(step, end, -1)
            end, step = end + 1, self.size + 1
        elif at < size:
            end = self.lines[at].next_gap
        if self._tracing:
            probes: cython.int = self._next_probe
            if move.op == PARAGRAPH:
                self._trace(step, at + 1, -1)
                self._trace(step, min(end, size), GAP)
            elif move.op == TOKENS or move.op == LIST:
                self._trace(step, min(end - 1, size), -1)
                self._trace(step, min(end, size), WIDTH)
            else:
                self._trace(step, min(end, size), -1)
            if move.op > LIST and self._next_probe > probes:
                # No count gives this run's length, so the length is part of the description.
                self.length_bits += 1 + log2(end - at)
        return end if end <= size else RAN_OUT

    @cython.cfunc
    @cython.exceptval(check=False)
    def _after_tokens(self, at: cython.int, count: cython.longlong) -> cython.int:
        """The position after that many tokens: -1 within a line, or past the table if they are."""
        wanted: cython.longlong = self.lines[at].tokens_before + count
        high: cython.int = self.table.count
        if count == 0 or (at < high and self.lines[at].width == count):
            return at + (count > 0)
        if wanted > self.lines[high].tokens_before:
            return high + 1 if count < 1 << 28 else -1
        self.work += 4
        while at < high:
            middle: cython.int = (at + high) >> 1
            if self.lines[middle].tokens_before < wanted:
                at = middle + 1
            else:
                high = middle
        return at if self.lines[at].tokens_before == wanted else -1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _trace(self, role: cython.int, end: cython.int, implied: cython.int) -> cython.void:
        """Give this role to the probes before `end` that have none yet."""
        source: cython.int
        while self._next_probe < self.probe_count and self.probes[self._next_probe].line < end:
            probe: cython.pointer[Probe] = self.probes + self._next_probe
            probe.role, probe.implied = role, implied
            for source in range(SOURCES):
                step: cython.int = self.moves[role].sources[source] if role < self.size else -1
                probe.sources[source] = self.latest[step] if step >= 0 else -1
            self._next_probe += 1
