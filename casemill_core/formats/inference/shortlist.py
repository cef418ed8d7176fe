# cython: language_level=3
"""Reads the whole sample with each layout, and keeps the best for each way to cut it."""

from collections.abc import Sequence

import cython
from cython.cimports.casemill_core.formats.inference.code_length import CodeLength
from cython.cimports.casemill_core.formats.inference.structs import (
    CONSTANT,
    COUNTED_CASES,
    LINE,
    LINES,
    LIST,
    MOST_STEPS,
    RAN_OUT,
    CountRule,
    Draft,
    Move,
)
from cython.cimports.casemill_core.formats.inference.tracer import Tracer
from cython.cimports.libc.math import log2
from cython.cimports.libc.string import memcpy

from casemill_core.formats.inference.steps import (
    ONE_CASE_BITS,
    STRAY_TEXT_BITS,
    UNMARKED_BITS,
    Ending,
    LayoutStep,
    Op,
    Place,
    Reading,
    Widths,
)

# Any layout fits if text may follow it, so that is tried only with the simpler ones.
STRAY_TEXT_BOUND = cython.declare(cython.double, 14)


@cython.final
@cython.cclass
class Shortlist:
    """`sentinel_bits[k]` is the cost of taking the last k lines as the sentinel, and for k = 0,
    of having none. `whole` says that the table holds all of the file.
    """

    def __init__(self, tracer: Tracer, whole: bool, sentinel_bits: Sequence[float]) -> None:
        self.tracer, self.whole = tracer, whole
        tracer.sentinel_lines = len(sentinel_bits) - 1
        self._sentinel_bits = list(sentinel_bits)
        self._code_length = CodeLength(tracer)
        self._least_bits: dict[tuple[int, bool], float] = {}
        self._plainest: dict[tuple[int, bool], Reading] = {}

    def readings(self) -> list[Reading]:
        """One for each set of cuts: a plain layout that gives it, with the best layout's score."""
        return [self._plainest[key]._replace(bits=bits) for key, bits in self._least_bits.items()]

    def explain(self, reading: Reading) -> tuple[list[LayoutStep], list[Widths], list[int]]:
        """A reading's steps, the widths of each step's lines, and the line of each case."""
        tracer: Tracer = self.tracer
        record: bytes = reading.moves
        size: cython.int = len(record) // cython.sizeof(Move)
        tracer.size = min(size, MOST_STEPS)
        memcpy(
            self.tracer.moves, cython.cast(cython.p_char, record), tracer.size * cython.sizeof(Move)
        )
        found = [self._layout_step(self.tracer.moves + step) for step in range(tracer.size)]
        starts: list[int] = []
        tracer.starts = starts
        tracer.read_file(
            [step.op >= COUNTED_CASES for step in found].index(True), reading.stop, True
        )
        tracer.starts = None
        return found, [self._code_length.widths(step) for step in range(tracer.size)], starts

    @cython.cfunc
    def _layout_step(self, move: cython.pointer[Move]) -> LayoutStep:
        rule: CountRule = move.count
        a, b = Place(rule.a_step, rule.a_column), Place(rule.b_step, rule.b_column)
        return LayoutStep(Op(move.op), rule.form, rule.constant, a, b, move.end)

    @cython.cfunc
    @cython.exceptval(-1)
    def consider(self, draft: Draft) -> cython.int:
        """Read the whole table with the draft, and keep each way in which its cases could end."""
        tracer: Tracer = self.tracer
        tracer.size = draft.size
        inked: cython.int = tracer.table.inked
        end: cython.int = tracer.read_file(draft.cases, inked, False)
        sentinel: cython.int = tracer.first_sentinel
        mark: cython.int = tracer.first_mark
        counted: cython.bint = tracer.promised >= 0
        if end >= inked or (end == RAN_OUT and not self.whole):
            # Under a count, a last line that looks like a sentinel is less of a surprise.
            bits: cython.double = self._sentinel_bits[0] * (0.25 if counted else 1)
            self._keep(draft, inked, Ending.NOTHING if self.whole else Ending.UNSEEN, bits)
        if not counted and 0 <= sentinel < inked:
            self._keep(draft, sentinel, Ending.SENTINEL, self._sentinel_bits[inked - sentinel])
        stray: cython.int = end if counted else mark
        if 0 <= stray < inked and draft.rank <= STRAY_TEXT_BOUND:
            self._keep(draft, stray, Ending.STRAY_TEXT, STRAY_TEXT_BITS + log2(inked - stray))
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _keep(
        self, draft: Draft, stop: cython.int, ending: Ending, ending_bits: cython.double
    ) -> cython.int:
        tracer: Tracer = self.tracer
        tracer.read_file(draft.cases, stop, True)
        tracer.work += 12 * tracer.probe_count + 200
        bits: cython.double = draft.bits + ending_bits + self._code_length.bits()
        counted: cython.bint = tracer.promised >= 0
        if not counted:
            bits += log2(tracer.cases + 1) + (ONE_CASE_BITS if tracer.cases <= 1 else 0)
            if ending is not Ending.SENTINEL and not self._has_structure(draft):
                bits += UNMARKED_BITS
        key = tracer.boundaries, ending is Ending.STRAY_TEXT
        self._least_bits[key] = min(bits, self._least_bits.get(key, bits))
        known = self._plainest.get(key)
        if known is None or bits + 2 * draft.rank < known.bits + 2 * known.layout_bits:
            record = cython.cast(cython.p_char, self.tracer.moves)[
                : draft.size * cython.sizeof(Move)
            ]
            plain_count: cython.bint = (
                counted and draft.cases == 1 and self.tracer.moves[0].width == 1
            )
            self._plainest[key] = Reading(
                bits=bits,
                layout_bits=draft.rank,
                cases=tracer.cases,
                promised=tracer.promised if counted else None,
                ending=ending,
                stop=stop,
                has_preamble=draft.cases > 0 and not plain_count,
                has_structure=self._has_structure(draft),
                first_mark=tracer.first_mark if tracer.first_mark >= 0 else None,
                boundaries=tracer.boundaries,
                moves=record,
            )
        return 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _has_structure(self, draft: Draft) -> cython.bint:
        step: cython.int
        for step in range(draft.cases + 1, draft.size):
            move: cython.pointer[Move] = self.tracer.moves + step
            if move.op not in (LINE, LIST) and (move.op != LINES or move.count.form != CONSTANT):
                return True
        return False
