"""Finds which cases of a wrong output are wrong."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress, count, islice
from operator import ne

from casemill_core.diagnosis.answers import likely_cuts
from casemill_core.diagnosis.bisection import bisect, parts_of
from casemill_core.diagnosis.comparer import Comparer, readable
from casemill_core.diagnosis.reference import Expected
from casemill_core.diagnosis.runner import Runner, allowance, each
from casemill_core.execution.outcome import PacedOutcome
from casemill_core.formats.alignment import align, cut_at_run_ons
from casemill_core.formats.cutting import Cut, body_of, cut_at_marks
from casemill_core.formats.file_bytes import Bytes
from casemill_core.grading.differences import difference, quoted
from casemill_core.grading.result import Result, Verdict
from casemill_core.grading.text import lines_of, text_of, trimmed
from solvers.plurals import counted

#: Past this many bad cases or characters, only a little of each is kept, where it goes wrong.
MOST_IN_FULL, _ROOM, _KEPT = 1000, 8 << 20, 20
# Cases that a guessed cut blames, and that must bear it out alone.
_MOST_CONFIRMED = 12
# A range that holds a wrong case is run as this many, for about so long. A short one is run case
# by case, since two faults close together can pass for one between them.
_FAN_OUT, _PATIENCE_SECONDS = 8, 20
_MOST_ASKED_OF_THE_REFERENCE = 2000
_UNPLACED = Result(Verdict.UNKNOWN, reason="it cannot be told which lines belong to this case")

_Pieces = Cut | Sequence[bytes | None]


@dataclass(slots=True)
class Findings:
    """`bad` is keyed by index. `fault` is what is wrong with the output beyond any one case.

    `expected` and `got` give a case's pieces where they are known. It is not `decided` if the
    output may be right as a whole, and the checker cannot say.
    """

    bad: dict[int, Result] = field(default_factory=dict)
    fault: str | None = None
    surplus_lines: int = 0
    decided: bool = True
    room: int = _ROOM
    #: Cases whose answer runs on into the next one.
    unended: set[int] = field(default_factory=set)
    expected: Callable[[int], bytes | None] = lambda index: None
    got: Callable[[int], bytes | None] = lambda index: None

    @property
    def verdict(self) -> Verdict:
        verdicts = {result.verdict for result in self.bad.values()}
        if not self.decided:
            return Verdict.UNKNOWN
        if verdicts == {Verdict.JUDGE_ERROR} and not self.fault:
            return Verdict.JUDGE_ERROR
        return Verdict.WRONG_ANSWER if verdicts or self.fault else Verdict.ACCEPTED

    def add(self, index: int, result: Result) -> None:
        wanted, got = result.expected, result.got
        size = len(wanted or "") + len(got or "")
        if len(self.bad) < MOST_IN_FULL and size <= self.room:
            self.room -= size
        else:
            at = next(compress(count(), map(ne, wanted or "", got or "")), None)
            at = min(len(wanted or ""), len(got or "")) if at is None else at
            result = replace(result, expected=_around(wanted, at), got=_around(got, at))
            if (result.expected, result.got) != (wanted, got):
                # The stored answer is kept from its start, so it no longer lines up with these.
                result = replace(result, feedback={"excerpt": result.got})
        self.bad[index] = result


class Blame:
    """Holds one output, or one program's outputs, against what is expected."""

    def __init__(self, comparer: Comparer, expected: Expected, slots: int = 1) -> None:
        self._comparer = comparer
        self._expected = expected
        self._slots = slots
        self._file = comparer.file
        self._style = comparer.file.format.style
        #: The verdict on the output as a whole, once that has been asked for.
        self._whole: Result | None = None

    def of_output(self, output: bytes) -> Findings:
        """The expected answers line the output up."""
        if self._is_right(output):
            return Findings()
        expected, comparer = self._expected, self._comparer
        wanted = expected.pieces or self._asked_for_all() or expected.lines
        found, is_sure = Findings(dict.fromkeys(self._file.all, _UNPLACED)), False
        if wanted:
            got = (
                self._marked(output, len(self._file))
                or cut_at_run_ons(wanted, output, self._style)
                or self._aligned(wanted, output)
            )
            is_sure = got.complete or bool(self._style.label)
            if is_sure or not comparer.checker:
                spans = [range(index, index + 1) for index in self._file.all]
                found = self._judge(spans, wanted, got, [0])
                _note_surplus(found, got)
        return self._concluded(found, output, is_sure and bool(expected.pieces))

    def of_runs(
        self, runner: Runner, runs: Mapping[range, PacedOutcome], patient: bool
    ) -> Findings:
        """The program's answers line the expected output up. `runs` are of ranges, in order.

        Its own output is cut at marks; else by a guess, if the cases that this blames bear it out
        alone; else by what smaller and smaller ranges print.
        """
        whole = runs[self._file.all].run.output if self._file.all in runs else None
        if whole is not None and self._is_right(whole):
            return Findings()
        starts = [span.start for span in runs]
        for attempt in range(3):
            spans, got, is_guess = self._first_cut(runs, attempt)
            deadline = float("inf") if patient else time.monotonic() + _PATIENCE_SECONDS
            wanted = self._narrow(runner, spans, got, deadline)
            found = self._judge(spans, wanted, got, starts)
            if not is_guess or self._is_borne_out(runner, found):
                break
        _note_surplus(found, got)
        if whole is None:
            return found
        return self._concluded(found, whole, bool(self._expected.pieces))

    def _is_right(self, output: bytes) -> bool:
        """A pack's checker may know only one case, so it gets the whole file last."""
        if not self._comparer.checker or self._file.own is not None or len(self._file) <= 1:
            self._whole = self._comparer.judge_whole(output, self._expected.output)
        return self._whole is not None and self._whole.accepted

    def _concluded(self, found: Findings, output: bytes, is_sure: bool) -> Findings:
        """The whole output has the last word on cases that were blamed by a doubtful cut."""
        comparer, expected = self._comparer, self._expected
        if self._whole is None and found.bad and not is_sure:
            self._whole = comparer.judge_whole(output, expected.output)
        whole = self._whole
        if whole and whole.accepted:
            return Findings()
        is_named = found.fault or any(r is not _UNPLACED for r in found.bad.values())
        if whole is None or is_named or expected.failures:
            return found
        if whole.verdict is not Verdict.WRONG_ANSWER:
            found.decided = not found.bad
        elif found.bad or not self._has_only_other_labels(output):
            differs = difference(readable(expected.output), output, comparer.rules, of="output")
            found.fault = whole.reason or differs
            if not (found.bad or comparer.checker):
                found.fault = f"every answer is right, but not what is around them: {differs}"
        return found

    def _has_only_other_labels(self, output: bytes) -> bool:
        """A declared label is read leniently, as in "Case 1:7", and an answer file may lack it."""
        if not self._style.label or self._file.own is not None:
            return False
        return len(lines_of(text_of(output))) == len(lines_of(text_of(self._expected.output[:])))

    def _marked(self, output: bytes, count: int) -> Cut | None:
        return cut_at_marks(output, count, self._style, self._comparer.rules.ignore_case)

    def _aligned(self, known: _Pieces, output: Bytes) -> Cut:
        comparer = self._comparer
        unended = sum(1 for piece in islice(known, 100) if piece and b"\n" not in piece)
        by_tokens = comparer.rules.tokens or 2 * unended > min(len(known), 100)
        same = None if comparer.checker else comparer.same
        cut = align(known, output, self._style, same, by_tokens)
        return align(known, output, self._style, same) if by_tokens and cut.surplus else cut

    def _asked_for_all(self) -> _Pieces | None:
        """The expected output, cut as the reference's answers alone are."""
        expected = self._expected
        if expected.reference is None or len(self._file) > _MOST_ASKED_OF_THE_REFERENCE:
            return None
        slots = self._slots if expected.reference.solver.keeps_own_limits else 1
        known = list(each(expected.ask, self._file.all, slots).values())
        return _without_surplus(self._aligned(known, expected.output))

    def _first_cut(
        self, runs: Mapping[range, PacedOutcome], attempt: int
    ) -> tuple[list[range], Cut, bool]:
        """Ranges that cover the file, what was printed for each, and whether that is a guess."""
        got = Cut(b"".join(paced.run.output for paced in runs.values()))
        spans: list[range] = []
        is_guess, offset = False, 0

        def add_unknown(stop: int) -> None:
            for index in range(spans[-1].stop if spans else 0, stop):
                spans.append(range(index, index + 1))
                got.add(None)

        for span, paced in runs.items():
            add_unknown(span.start)
            output = paced.run.output
            if (cut := self._marked(output, len(span))) is None:
                cut = next(islice(self._guesses(span, paced), attempt, None), None)
                is_guess |= cut is not None
            if _is_blank(output):
                cut = Cut.at(output, 0, [0] * len(span))
            start, stop = body_of(output, self._style)
            spans += parts_of(span, len(span)) if cut else [span]
            got.extend(cut or Cut.at(output, start, [stop]), offset)
            offset += len(output)
        add_unknown(len(self._file))
        return spans, got, is_guess

    def _guesses(self, span: range, paced: PacedOutcome) -> Iterator[Cut]:
        yield from likely_cuts(paced, len(span), self._style)
        wanted = span == self._file.all and (self._expected.pieces or self._expected.lines)
        if wanted and (cut := cut_at_run_ons(wanted, paced.run.output, self._style)):
            yield cut

    def _narrow(self, runner: Runner, spans: list[range], got: Cut, deadline: float) -> _Pieces:
        """Split the ranges that differ, in place, down to cases. Returns the expected pieces."""
        wanted = self._wanted(spans, got)

        def is_suspect(span: range) -> bool:
            at = _place(spans, span.start)
            return got[at] is not None and self._differs(wanted, got, at)

        def split(span: range) -> list[range]:
            nonlocal wanted
            at = _place(spans, span.start)
            parts = parts_of(span, _FAN_OUT if len(span) > _FAN_OUT**2 else len(span))
            finer = Cut(got.output)
            finer.extend(self._cut_by_runs(runner, parts, got[at] or b""), got.starts[at])
            spans[at : at + 1] = parts
            got.starts[at : at + 1], got.stops[at : at + 1] = finer.starts, finer.stops
            wanted = self._wanted(spans, got)
            return parts

        # The first wrong case is named in any event.
        for _ in bisect([span for span in spans if len(span) > 1], is_suspect, split):
            if time.monotonic() > deadline:
                break
        return wanted

    def _cut_by_runs(self, runner: Runner, parts: list[range], piece: bytes) -> Cut:
        def printed(span: range) -> bytes | None:
            limits = allowance(runner.limits, runner.longest)
            run = runner.alone(span.start) if len(span) == 1 else runner.run(span, limits)
            return None if run.detail.error else self._comparer.body(run.output)

        known = list(each(printed, parts, self._slots).values())
        if b"".join(filter(None, known)) == piece:
            return Cut.at(piece, 0, accumulate(len(each or b"") for each in known))
        return _without_surplus(
            align(known, piece, replace(self._style, header="", footer=""), str.__eq__)
        )

    def _wanted(self, spans: Sequence[range], got: Cut) -> _Pieces:
        """The expected piece for each range."""
        expected, pieces = self._expected, self._expected.pieces
        if pieces and len(spans) == len(pieces):
            return pieces
        if pieces:
            return [b"".join(pieces[index] or b"" for index in span) for span in spans]
        if _is_blank(got.output):
            return expected.lines or [None] * len(spans)
        cut = _without_surplus(self._aligned(got, expected.output))
        doubtful = [at for at, span in enumerate(spans) if len(span) == 1 and cut.starts[at] < 0]
        if expected.reference is None or not 0 < len(doubtful) <= _MOST_CONFIRMED:
            return cut
        # The reference's answer alone settles a case, if the expected output holds that answer.
        settled, whole = list(cut), expected.output[:]
        for at in doubtful:
            if (piece := expected.ask(spans[at].start)) is not None and piece in whole:
                settled[at] = piece
        return settled

    def _differs(self, expected: _Pieces, cut: Cut, at: int) -> bool:
        """Of ranges. Blank lines and separators do not count here, but in the whole output."""
        wanted, got = expected[at], cut[at]
        if wanted is None or got is None or self._runs_on(cut, at, wanted):
            return True
        marks = self._style.separator.split("\n")
        a, b = ("\n".join(x for x in lines_of(text_of(p)) if x not in marks) for p in (wanted, got))
        return not self._comparer.same(a, b)

    def _judge(
        self, spans: Sequence[range], wanted: _Pieces, got: Cut, starts: Sequence[int]
    ) -> Findings:
        """`starts` has the first case of each run, from which its labels count."""
        comparer = self._comparer

        def of_case(pieces: _Pieces, index: int) -> bytes | None:
            at = _place(spans, index)
            return pieces[at] if len(spans[at]) == 1 else None

        def number(index: int) -> int:
            return index + 1 - starts[max(bisect_right(starts, index) - 1, 0)]

        def judge(at: int) -> Result | None:
            index, expected, piece = spans[at].start, wanted[at], got[at]
            if len(spans[at]) > 1 or expected is None or piece is None:
                if piece == b"" and _is_blank(got.output):
                    return Result(Verdict.MISSING, reason="nothing was printed")
                return _UNPLACED if self._differs(wanted, got, at) else None
            if expected == piece and number(index) == index + 1 and not comparer.checker:
                return None
            result = comparer.judge(index, expected, piece, number(index))
            if number(index + 1) > 1 and self._runs_on(got, at, expected):
                found.unended.add(index)
                reason = "its line end is missing, so the next answer follows on the same line"
                return replace(result, verdict=Verdict.WRONG_ANSWER, reason=reason)
            return None if result.accepted else result

        found = Findings(expected=lambda i: of_case(wanted, i), got=lambda i: of_case(got, i))
        suspects = self._suspects(len(spans), wanted, got, number)
        if comparer.checker:
            results = iter(each(judge, suspects, self._slots).items())
        else:
            results = ((at, judge(at)) for at in suspects)
        for at, result in results:
            if result is _UNPLACED:
                found.bad |= dict.fromkeys(spans[at], _UNPLACED)
            elif result is not None:
                found.add(spans[at].start, self._settled(result))
        return found

    def _runs_on(self, got: Cut, at: int, expected: bytes) -> bool:
        """Whether a piece and the next share a line, where they should not."""
        stop = got.stops[at]
        seam = got.output[stop - 1 : stop + 1] if stop > got.starts[at] else b""
        gaps = b"\r\n \t" if self._comparer.rules.tokens else b"\r\n"
        return (
            len(seam) == 2 and expected.endswith(b"\n") and not any(byte in gaps for byte in seam)
        )

    def _settled(self, result: Result) -> Result:
        """A checker that has judged the whole file is not at fault where it fails on a part."""
        result = self._comparer.settled(result)
        was_judged = self._whole and self._whole.verdict is Verdict.WRONG_ANSWER
        if was_judged and result.verdict is Verdict.JUDGE_ERROR:
            return replace(result, verdict=Verdict.UNKNOWN)
        return result

    def _suspects(
        self, count: int, wanted: _Pieces, got: Cut, number: Callable[[int], int]
    ) -> Iterable[int]:
        """A checker that is believed on the whole file clears a range of cases in one run."""
        comparer = self._comparer
        is_believed = self._whole and self._whole.verdict is Verdict.WRONG_ANSWER
        if not (comparer.checker and is_believed) or count < len(self._file):
            return range(count)

        def is_suspect(span: range) -> bool:
            if len(span) <= 2 or len(span) == count:
                return True
            answers = [comparer.answer_in(got[at] or b"", number(at)) for at in span]
            right = [comparer.answer_in(wanted[at] or b"", at + 1) for at in span]
            return not comparer.check(span, answers, right).accepted

        return bisect([self._file.all], is_suspect)

    def _is_borne_out(self, runner: Runner, found: Findings) -> bool:
        """Alone, a case that was cut out rightly prints as many lines, or the right answer."""
        printed = [index for index in found.bad if found.got(index) is not None]
        for index, run in runner.all_alone(printed[:_MOST_CONFIRMED]).items():
            pieces = self._comparer.body(run.output), found.got(index), found.expected(index)
            alone, got, wanted = (trimmed(text_of(piece or b"")) for piece in pieces)
            is_alike = len(lines_of(alone)) == len(lines_of(got))
            if not (run.detail.error or is_alike or alone == wanted):
                return False
        return True


def _place(spans: Sequence[range], index: int) -> int:
    return bisect_right(spans, index, key=lambda span: span.start) - 1


def _around(text: str | None, at: int) -> str | None:
    start = max(at - _KEPT // 2, 0)
    stop = start + _KEPT
    return text and "..." * bool(start) + text[start:stop] + "..." * (len(text) > stop)


def _is_blank(output: Bytes) -> bool:
    return not output or output[:].isspace()


def _without_surplus(cut: Cut) -> Cut:
    """Text between two pieces may end one or start the other, so both are then unknown."""
    filled = [at for at, stop in enumerate(cut.stops) if stop > cut.starts[at]]
    starts = [cut.starts[at] for at in filled]
    for start, stop in cut.surplus:
        after = bisect_right(starts, start)
        if filled and after == 0:
            cut.starts[filled[0]] = start
        elif filled and after == len(filled):
            cut.stops[filled[-1]] = stop
        else:
            for at in filled[after - 1 : after + 1] if filled else range(len(cut)):
                cut.starts[at] = -1
    cut.surplus = []
    return cut


def _note_surplus(found: Findings, got: Cut) -> None:
    if not got.surplus:
        return
    output = got.output[:]
    found.surplus_lines = sum(output.count(b"\n", a, b - 1) + 1 for a, b in got.surplus)
    start, stop = got.surplus[0]
    line = output.count(b"\n", 0, start) + 1
    first = quoted(trimmed(text_of(output[start : min(start + 1000, stop)])).partition("\n")[0])
    lines = counted(found.surplus_lines, "surplus line")
    where = "from line" if found.surplus_lines > 1 else "line"
    found.fault = f"the output has {lines}, {where} {line}: {first}"
