# cython: language_level=3
"""The bits that it takes to describe a sample's lines, once a layout has given each a role.

A role is the step that read the line. Each feature of a role's lines is coded adaptively, so a role
whose lines are alike is cheap. A width or a word's length that an earlier token predicts is free.
"""

import cython
from cython.cimports.casemill_core.formats.inference.structs import (
    COLUMNS,
    CONSTANT,
    FEATURES,
    FIRST_SIZE,
    GAP,
    KINDS,
    LAST_SIZE,
    LINES,
    MOST_PROBES,
    SECOND_SIZE,
    SOURCES,
    WIDTH,
    LineFacts,
    Move,
    Prediction,
    Probe,
)
from cython.cimports.casemill_core.formats.inference.tracer import Tracer
from cython.cimports.libc.math import exp2, log2
from cython.cimports.libc.string import memset

from casemill_core.formats.inference.steps import Place, WidthRule, Widths

# A feature's code mixes four models of a role: all lines alike, a few sorts of line, lines like
# those of the whole file, and lines like the last few. Each has a weight for the whole file's
# shares against the role's own counts. In the last model, those counts fade with every line.
MODELS = cython.declare(cython.int, 4)
NOVELTY = cython.declare(cython.double[4], [0.02, 1, 30, 0.5])
FADING = cython.declare(cython.double, 0.8)
INVERSES = cython.declare(cython.double[4][MOST_PROBES])
for _seen in range(MOST_PROBES):
    for _model in range(4):
        _weight = _seen if _model < 3 else (1 - FADING**_seen) / (1 - FADING)
        INVERSES[_seen][_model] = 1 / (_weight + NOVELTY[_model])

# Real lines are not independent draws: tests come sorted, enumerated or in groups. So evidence
# stops growing at this many lines, and sizes count for less than shapes.
SHAPE_LINES = cython.declare(cython.double, 60)
SIZE_LINES = cython.declare(cython.double, 25)
SIZE_WEIGHT = cython.declare(cython.double, 0.4)
CAP_WEIGHT = cython.declare(cython.double, 0.7)
# However few lines there are to learn from: lines of numbers seldom differ in width for no reason,
# and blank lines seldom stand at random.
RAGGED_BITS = cython.declare(cython.double, 3)
NO_PREDICTION = cython.declare(cython.double, 1e9)


@cython.final
@cython.cclass
class CodeLength:
    """Scores whatever the tracer has traced last."""

    def __init__(self, tracer: Tracer) -> None:
        if not 0 < tracer.probe_count <= MOST_PROBES:
            raise ValueError(f"cannot score {tracer.probe_count} lines")
        self._tracer, self._lines = tracer, tracer.lines
        self._shape_weight = min(1.0, SHAPE_LINES / tracer.probe_count)
        self._size_weight = min(1.0, SIZE_LINES / tracer.probe_count) * SIZE_WEIGHT
        feature: cython.int
        index: cython.int
        for feature in range(FEATURES):
            total: cython.int = 0
            for index in range(tracer.probe_count):
                line: cython.pointer[LineFacts] = self._lines + tracer.probes[index].line
                if _has(line, feature):
                    self._shares[feature][line.symbols[feature]] += 1
                    total += 1
            for index in range(256):
                self._shares[feature][index] /= total + 1

    def widths(self, role: cython.int) -> Widths:
        """What was seen of the lines of one role."""
        self._gather(role)
        index: cython.int
        widths, has_words = [], False
        for index in range(self._size):
            widths.append(self._lines[self._members[index].line].width)
            has_words |= self._lines[self._members[index].line].has_words != 0
        best: Prediction = self._best_prediction(True)
        rule = None
        if best.bits < NO_PREDICTION:
            own: cython.bint = best.source == SOURCES
            step = role if own else self._tracer.moves[role].sources[best.source]
            rule = WidthRule(Place(step, best.column), best.factor, best.offset)
        return Widths(min(widths, default=0), max(widths, default=0), rule, has_words)

    @cython.cfunc
    @cython.exceptval(check=False)
    def bits(self) -> cython.double:
        total: cython.double = self._tracer.length_bits * self._shape_weight
        role: cython.int
        for role in range(self._tracer.size + 2):
            self._gather(role)
            if self._size:
                total += self._role_bits()
            if self._size > 1 and role < self._tracer.size:
                total -= self._cap_bits(self._tracer.moves + role)
        return total

    @cython.cfunc
    @cython.exceptval(check=False)
    def _gather(self, role: cython.int) -> cython.void:
        self._size = 0
        index: cython.int
        for index in range(self._tracer.probe_count):
            self._members[self._size] = self._tracer.probes + index
            self._size += self._tracer.probes[index].role == role

    @cython.cfunc
    @cython.exceptval(check=False)
    def _role_bits(self) -> cython.double:
        width: cython.double = self._feature_bits(WIDTH) * self._shape_weight
        width += RAGGED_BITS * self._is_ragged()
        if width > 2:
            width = min(width, self._best_prediction(True).bits)
        first: cython.double = self._feature_bits(FIRST_SIZE) * self._size_weight
        if first > 2 and self._lengths_vary():
            first = min(first, self._best_prediction(False).bits * SIZE_WEIGHT)
        shape: cython.double = self._feature_bits(KINDS) + self._feature_bits(GAP)
        sizes: cython.double = self._feature_bits(SECOND_SIZE) + self._feature_bits(LAST_SIZE)
        shape = shape * self._shape_weight + RAGGED_BITS * self._has_loose_gaps()
        return width + first + shape + sizes * self._size_weight

    @cython.cfunc
    @cython.exceptval(check=False)
    def _cap_bits(self, move: cython.pointer[Move]) -> cython.double:
        """The bits saved if the lines of a counted run start with two numbers that never exceed
        the first number of the line with their count, as the edges of a graph do.
        """
        if move.op != LINES or move.count.form == CONSTANT:
            return 0
        source: cython.int = 0
        while source < SOURCES and move.sources[source] != move.count.a_step:
            source += 1
        if source == SOURCES:
            return 0
        below = cython.declare(cython.int[129])
        memset(below, 0, cython.sizeof(below))
        index: cython.int
        for index in range(self._size):
            values: cython.p_int = self._lines[self._members[index].line].values
            cap: cython.int = self._predictor(self._members[index], source, 0)
            if not (0 <= values[0] <= cap and 0 <= values[1] <= cap):
                return 0
            below[_rough(max(values[0], values[1]))] += 1
        for index in range(128):
            below[index + 1] += below[index]
        saved: cython.double = 0
        for index in range(self._size):
            cap = self._predictor(self._members[index], source, 0)
            saved += log2(self._size) - log2(below[_rough(cap)])
        return saved * self._shape_weight * CAP_WEIGHT

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_ragged(self) -> cython.bint:
        """Whether these are whole lines of numbers, of several widths."""
        ragged: cython.bint = False
        index: cython.int
        for index in range(self._size):
            line: cython.pointer[LineFacts] = self._lines + self._members[index].line
            if line.has_words or self._members[index].implied == WIDTH:
                return False
            ragged |= line.width != self._lines[self._members[0].line].width
        return ragged and self._members[0].role < self._tracer.size

    @cython.cfunc
    @cython.exceptval(check=False)
    def _has_loose_gaps(self) -> cython.bint:
        """Whether only some of these lines follow a blank one. The first may differ."""
        seen: cython.int = 0
        index: cython.int
        for index in range(1, self._size):
            if self._members[index].implied != GAP:
                seen |= 1 << self._lines[self._members[index].line].symbols[GAP]
        return seen == 3 and not self._tracer.table.with_blanks

    @cython.cfunc
    @cython.exceptval(check=False)
    def _lengths_vary(self) -> cython.bint:
        """Whether the first tokens could be words of a given length, and are not just digits."""
        first: cython.int = self._lines[self._members[0].line].length
        index: cython.int
        for index in range(self._size):
            length: cython.int = self._lines[self._members[index].line].length
            if length != first and max(length, first) > 2:
                return True
        return False

    @cython.cfunc
    @cython.exceptval(check=False)
    def _feature_bits(self, feature: cython.int) -> cython.double:
        counts = cython.declare(cython.ushort[256])
        chances = cython.declare(cython.double[4], [1, 1, 1, 1])
        bits = cython.declare(cython.double[4], [0, 0, 0, 0])
        # Fading is done by giving each line more weight than the last, and scaling the sums back.
        recent = cython.declare(cython.double[256])
        weight: cython.double = 1
        scale: cython.double = 1
        memset(counts, 0, cython.sizeof(counts))
        seen: cython.int = 0
        index: cython.int
        model: cython.int
        for index in range(self._size):
            line: cython.pointer[LineFacts] = self._lines + self._members[index].line
            if not _has(line, feature) or feature == self._members[index].implied:
                continue
            symbol: cython.int = line.symbols[feature]
            share: cython.double = self._shares[feature][symbol]
            faded: cython.double = recent[symbol] if counts[symbol] else 0
            for model in range(4):
                own: cython.double = counts[symbol] if model < 3 else faded * scale
                chances[model] *= (own + NOVELTY[model] * share) * INVERSES[seen][model]
            weight, scale = weight / FADING, scale * FADING
            counts[symbol], recent[symbol], seen = counts[symbol] + 1, faded + weight, seen + 1
            if seen & 31 == 0:  # Before the product can underflow.
                for model in range(4):
                    bits[model] -= log2(chances[model])
                    chances[model] = 1
        least: cython.double = min(bits[0], bits[1], bits[2], bits[3])
        mixture: cython.double = 0
        for model in range(4):
            mixture += chances[model] * exp2(least - bits[model]) / MODELS
        return least - log2(mixture)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _best_prediction(self, of_width: cython.bint) -> Prediction:
        """The simplest formula that gives every member's width, or its first token's length."""
        best: Prediction = Prediction(NO_PREDICTION, 0, 0, 0, 0)
        source: cython.int
        column: cython.int
        factor: cython.int
        for source in range(SOURCES + of_width if self._size else 0):
            for column in range(COLUMNS):
                for factor in range(1, 4):
                    offset: cython.int = 0
                    index: cython.int = 0
                    while index < self._size:
                        probe: cython.pointer[Probe] = self._members[index]
                        line: cython.pointer[LineFacts] = self._lines + probe.line
                        value: cython.int = self._predictor(probe, source, column)
                        rest: cython.int = (
                            line.width if of_width else line.length
                        ) - factor * value
                        if value < 0 or (index and rest != offset):
                            break
                        offset, index = rest, index + 1
                    # A line's own count is followed by its list, and perhaps by a few tokens.
                    odd: cython.int = offset - (column + 1 if source == SOURCES else 0)
                    bits: cython.double = 3 + 2 * (factor - 1) + 2 * abs(odd)
                    if index == self._size and -(source < SOURCES) <= odd <= 3 and bits < best.bits:
                        best = Prediction(bits, source, column, factor, offset)
        return best

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _predictor(
        self, probe: cython.pointer[Probe], source: cython.int, column: cython.int
    ) -> cython.int:
        line: cython.int = probe.line if source == SOURCES else probe.sources[source]
        value: cython.int = self._lines[line].values[column] if line >= 0 else -1
        return value if value < 1 << 28 else -1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _has(line: cython.pointer[LineFacts], feature: cython.int) -> cython.bint:
    """Whether the line has the token that this feature is about."""
    return line.width > feature - FIRST_SIZE


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _rough(value: cython.int) -> cython.int:
    """Keeps the order of values below 2^28, and three bits of each."""
    shift: cython.int = 0
    while value >= 8:
        value, shift = value >> 1, shift + 4
    return value + shift
