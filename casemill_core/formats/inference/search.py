# cython: language_level=3
"""Enumerates layouts, simplest first.

A layout is built step by step over the file's first case, so only steps that fit there are tried.
Its cost in bits says how unusual it is among contest formats.
"""

import cython
from cython.cimports.casemill_core.formats.inference.shortlist import Shortlist
from cython.cimports.casemill_core.formats.inference.structs import (
    COLUMNS,
    CONSTANT,
    COUNTED_CASES,
    LINE,
    LINES,
    LIST,
    LOOP,
    MISFIT,
    MOST_STEPS,
    OPEN_CASES,
    PARAGRAPH,
    RAN_OUT,
    TOKENS,
    UNTIL_MARK,
    CountRule,
    Draft,
    LineFacts,
    Move,
)
from cython.cimports.casemill_core.formats.inference.tracer import Tracer
from cython.cimports.libc.math import log2
from cython.cimports.libc.string import memcpy, memset

from casemill_core.formats.inference import steps

OP_BITS = cython.declare(cython.double[9], [steps.OP_BITS[op] for op in steps.Op])
PREAMBLE_BITS = cython.declare(cython.double, steps.PREAMBLE_BITS)
PREAMBLE_STEP_BITS = cython.declare(cython.double, steps.PREAMBLE_STEP_BITS)
LATE_COUNT_BITS = cython.declare(cython.double, steps.LATE_COUNT_BITS)
TWIN_LINE_BITS = cython.declare(cython.double, steps.TWIN_LINE_BITS)
SPREAD_BITS = cython.declare(cython.double, steps.SPREAD_BITS)
# A run of lines of several shapes is tried later than others. This is no part of its score.
MIXED_RUN_BITS = cython.declare(cython.double, 1.5)

FORM_COUNT = cython.declare(cython.int, len(steps.FORMS))
FORM_BITS = cython.declare(cython.double[32])
FORM_RULES = cython.declare(CountRule[32])
FORM_OF_TWO = cython.declare(cython.bint[32])
for _index, _form in enumerate(steps.FORMS):
    FORM_BITS[_index], FORM_OF_TWO[_index] = _form.bits, "{b}" in _form.text
    FORM_RULES[_index] = CountRule(
        _index,
        _form.product,
        _form.first,
        _form.second,
        _form.constant,
        _form.divisor,
        _form.power,
        0,
        0,
        0,
        0,
    )


@cython.final
@cython.cclass
class LayoutSearch:
    """Hands each complete layout to the shortlist."""

    _shortlist: Shortlist
    _tracer: Tracer
    _lines: cython.pointer[LineFacts]
    _moves: cython.pointer[Move]
    _floor: cython.double
    _bound: cython.double
    _most_work: cython.longlong
    #: Where each step starts in the first case.
    _first_at: cython.int[MOST_STEPS]

    def __init__(self, shortlist: Shortlist) -> None:
        self._shortlist, self._tracer = shortlist, shortlist.tracer
        self._lines, self._moves = self._tracer.lines, self._tracer.moves
        self._bound = -1

    def deepen(self, bound: float, most_work: int) -> bool:
        """Try the layouts that cost up to `bound` and were not tried yet.

        False if it gave up, after `most_work` steps of reading in all.
        """
        self._floor, self._bound, self._most_work = self._bound, bound, most_work
        self._extend(Draft(0, 0, 0, 0, -1, -1, 0))
        return bool(self._tracer.work < self._most_work)

    @cython.cfunc
    @cython.exceptval(-1)
    def _extend(self, draft: Draft) -> cython.int:
        """Try the draft as it is, and with each further step."""
        self._tracer.work += 8
        if draft.loop >= 0:
            self._close_loop(draft)
        elif 0 <= draft.cases < draft.size - 1 and draft.rank > self._floor:
            self._shortlist.consider(draft)
        if draft.size == MOST_STEPS or draft.at < 0 or self._tracer.work >= self._most_work:
            return 0
        if draft.cases < 0 and draft.loop < 0:
            self._begin_cases(draft)
        if draft.cases < 0 and draft.size:
            draft = _charged(draft, PREAMBLE_BITS if draft.size == 1 else PREAMBLE_STEP_BITS)
        if draft.at == self._tracer.table.count or draft.rank + OP_BITS[LINE] > self._bound:
            return 0
        self._place(draft, LINE, _constant(0), TWIN_LINE_BITS * self._follows_twin(draft))
        self._add_open_runs(draft)
        self._add_fixed_runs(draft)
        op: cython.int
        for op in (LINES, TOKENS, LIST):
            self._add_counted(draft, op, 0)
        if draft.loop < 0:
            self._add_counted(draft, LOOP, 0)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _begin_cases(self, draft: Draft) -> cython.int:
        one_line: cython.bint = draft.size == 1 and self._moves[0].op == LINE
        bits: cython.double = PREAMBLE_BITS if draft.size == 1 else 0
        self._place(draft, OPEN_CASES, _constant(0), bits)
        if one_line and self._lines[0].width == 1:
            bits = -OP_BITS[LINE]  # The usual count line, which costs nothing.
        return self._add_counted(draft, COUNTED_CASES, bits)

    @cython.cfunc
    @cython.exceptval(-1)
    def _add_open_runs(self, draft: Draft) -> cython.int:
        """Runs up to a blank line, and up to each of the next two different marks."""
        if self._tracer.table.has_gaps and not self._tracer.table.with_blanks:
            self._place(draft, PARAGRAPH, _constant(0), 0)
        first: cython.int = self._lines[draft.at].next_mark
        other: cython.int = first
        tries: cython.int = 50
        while tries and other < self._tracer.table.count:
            if other == first or self._lines[other].digest != self._lines[first].digest:
                self._place(draft, UNTIL_MARK, _constant(other), other != first)
                if other != first:
                    break
            other, tries = self._lines[other + 1].next_mark, tries - 1
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _add_fixed_runs(self, draft: Draft) -> cython.int:
        """Runs of a fixed number of lines: any small number, and those that the file suggests."""
        count: cython.int
        # Above the cases, a fixed run could cut off any number of lines, and seldom is one.
        bits: cython.double = 2 if draft.cases >= 0 else 6
        for count in range(2, 17):
            self._place(draft, LINES, _constant(count), bits + 1.5 * log2(count))
        end: cython.int = draft.at + 1
        limit: cython.int = min(self._tracer.table.count, draft.at + 1000)
        while end < limit and self._lines[end].changes == self._lines[draft.at].changes:
            end += 1
        self._tracer.work += (end - draft.at) >> 3
        share: cython.int = 0
        if draft.cases == 1 and self._lines[0].values[0] > 1:
            share = (self._tracer.table.count - 1) // self._lines[0].values[0] + 1
        for count in (end - draft.at, self._lines[draft.at].next_gap - draft.at, share - draft.at):
            if 17 <= count <= 1000 and draft.at + count < self._tracer.table.count:
                self._place(draft, LINES, _constant(count), bits + log2(count))
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _add_counted(self, draft: Draft, op: cython.int, bits: cython.double) -> cython.int:
        """This step with each count that the visible lines offer."""
        visible: cython.int = 1 << draft.size if op == LIST else draft.visible
        self._first_at[draft.size] = draft.at
        step: cython.int
        suppliers: cython.int = 0
        for step in range(draft.size + 1):
            suppliers += visible >> step & 1
        column: cython.int
        other: cython.int
        form: cython.int
        for step in range(draft.size + 1):
            if not visible >> step & 1:
                continue
            line: cython.pointer[LineFacts] = self._lines + self._first_at[step]
            columns: cython.int = min(line.width, COLUMNS)
            choice: cython.double = bits + log2(suppliers) + log2(max(columns, 1))
            if op == LIST:
                choice = 0
            spare: cython.double = self._bound - draft.rank - OP_BITS[op] - choice
            for column in range(columns):
                for form in range(1 if op == COUNTED_CASES else FORM_COUNT):
                    if FORM_BITS[form] > spare or not self._offers(draft, step, column):
                        continue
                    rule: CountRule = FORM_RULES[form]
                    rule.a_step = rule.b_step = step
                    rule.a_column = rule.b_column = column
                    cost: cython.double = choice + FORM_BITS[form]
                    if op == LIST:
                        cost += 1.5 * column
                    elif op == COUNTED_CASES and column:
                        cost += LATE_COUNT_BITS
                    if not FORM_OF_TWO[form]:
                        self._place(draft, op, rule, cost)
                    for other in range(column if FORM_OF_TWO[form] else 0):
                        rule.b_column = other
                        if self._offers(draft, step, other):
                            self._place(draft, op, rule, cost)
        return 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _offers(self, draft: Draft, step: cython.int, column: cython.int) -> cython.bint:
        """Whether this token is a count. The number of cases can be the count of nothing else."""
        if draft.cases >= 0 and self._moves[draft.cases].op == COUNTED_CASES:
            counter: cython.pointer[CountRule] = cython.address(self._moves[draft.cases].count)
            if counter.a_step == step and counter.a_column == column:
                return False
        return self._lines[self._first_at[step]].values[column] >= 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _place(
        self, draft: Draft, op: cython.int, rule: CountRule, bits: cython.double
    ) -> cython.int:
        """Add a step to the draft and go on from there, if it fits the first case."""
        draft = _charged(draft, bits + OP_BITS[op])
        if draft.rank > self._bound or (op == COUNTED_CASES and self._is_used(draft, rule)):
            return 0
        step: cython.int = draft.size
        start: cython.int = draft.at
        line: cython.pointer[LineFacts] = self._lines + start
        self._write(draft, op, rule)
        draft.size += 1
        if op >= LOOP:
            count: cython.longlong = self._tracer.count(cython.address(rule))
            if op != OPEN_CASES and not 0 < count <= self._tracer.most_lines:
                return 0
            if op == LOOP:
                draft.loop = step
            else:
                draft.cases = step
                if op == COUNTED_CASES and self._moves[rule.a_step].width == 1:
                    draft.visible &= ~(1 << rule.a_step)
            return self._extend(draft)
        draft.at = self._tracer.read(step, step + 1, start)
        if self._is_dead(draft):
            return 0
        if op in (LINE, LIST) and line.has_count:
            draft.visible |= 1 << step
        if op in (TOKENS, LIST) and draft.at > start + 1:
            draft = _charged(draft, SPREAD_BITS)
        if op == LINES and draft.at > start and self._lines[draft.at - 1].changes > line.changes:
            draft.rank += MIXED_RUN_BITS
        return self._extend(draft) if draft.rank <= self._bound else 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _write(self, draft: Draft, op: cython.int, rule: CountRule) -> cython.void:
        """Record the draft's next step, and put the tracer back into the first case."""
        move: cython.pointer[Move] = self._moves + draft.size
        line: cython.pointer[LineFacts] = self._lines + draft.at
        memset(move, 0, cython.sizeof(Move))
        move.op, move.count = op, rule
        move.width = line.width if op == LINE and not line.has_words else 0
        if op == UNTIL_MARK:
            move.mark, move.count.constant = (
                self._lines[rule.constant].digest,
                self._lines[rule.constant].number,
            )
        # Widths are predicted from the preamble's first line, the case's first, and the nearest.
        memset(move.sources, -1, cython.sizeof(move.sources))
        step: cython.int
        for step in range(draft.size):
            if draft.visible >> step & 1:
                source: cython.int = 2 if step < draft.cases else 1
                move.sources[source if move.sources[source] < 0 else 0] = step
        self._first_at[draft.size] = draft.at
        memcpy(self._tracer.latest, self._first_at, cython.sizeof(self._first_at))

    @cython.cfunc
    @cython.exceptval(check=False)
    def _follows_twin(self, draft: Draft) -> cython.bint:
        """Whether the last step ended on a line of the same shape as the next."""
        if draft.size == 0 or self._moves[draft.size - 1].op > LINES or draft.at == 0:
            return False
        return self._lines[draft.at].changes == self._lines[draft.at - 1].changes

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_dead(self, draft: Draft) -> cython.bint:
        """Only a case may run past the table, and only if the file goes on."""
        if draft.at == RAN_OUT:
            return self._shortlist.whole or draft.cases < 0
        return draft.at == MISFIT

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_used(self, draft: Draft, counter: CountRule) -> cython.bint:
        step: cython.int
        for step in range(draft.size):
            rule: cython.pointer[CountRule] = cython.address(self._moves[step].count)
            same_line: cython.bint = rule.form != CONSTANT and rule.a_step == counter.a_step
            if same_line and counter.a_column in (rule.a_column, rule.b_column):
                return True
        return False

    @cython.cfunc
    @cython.exceptval(-1)
    def _close_loop(self, draft: Draft) -> cython.int:
        loop: cython.int = draft.loop
        body: cython.int = draft.size - loop - 1
        if body == 0 or (body == 1 and self._moves[loop + 1].op in (LINE, LINES)):
            return 0
        self._moves[loop].end = draft.size
        memcpy(self._tracer.latest, self._first_at, cython.sizeof(self._first_at))
        draft.at = self._tracer.read(loop, draft.size, self._first_at[loop])
        if self._is_dead(draft):
            return 0
        draft.loop, draft.visible = -1, draft.visible & ((1 << loop) - 1)
        return self._extend(draft)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _charged(draft: Draft, bits: cython.double) -> Draft:
    draft.bits, draft.rank = draft.bits + bits, draft.rank + bits
    return draft


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _constant(number: cython.int) -> CountRule:
    return CountRule(CONSTANT, 0, 0, 0, number, 1, 0, 0, 0, 0, 0)
