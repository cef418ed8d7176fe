"""Turns runs into the answers and times of their cases, as a job stores them."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from dataclasses import replace
from operator import le

from casemill_core.diagnosis.bisection import parts_of
from casemill_core.diagnosis.runner import Runner, Survey, allowance
from casemill_core.execution.outcome import Outcome, PacedOutcome
from casemill_core.execution.text import as_text
from casemill_core.formats.cutting import Cut, body_of, cut_at_flushes, cut_at_marks, cut_evenly
from casemill_core.formats.format import Format
from casemill_core.formats.style import Style
from casemill_core.formats.style_encoding import joint_answers
from casemill_core.formats.text_format import TextFormat
from solvers.batch import Detail, Results, Timing
from solvers.errors import printable

# The cases that confirm a cut: at most so many, and no more than take this long.
_MOST_CONFIRMING, _CONFIRMING_NANOSECONDS = 256, 100_000_000
# So much of an output is worked on at a time, since that makes several copies.
_CHUNK_BYTES = 1 << 20


def likely_cuts(paced: PacedOutcome, count: int, style: Style) -> Iterator[Cut]:
    """Of an output without marks: where the program flushed, and by a number of lines."""
    output = paced.run.output
    if flushed := cut_at_flushes(output, paced.printed, count, style):
        yield flushed
    # No case can have printed a part of the next one's answer.
    if (even := cut_evenly(output, count, style)) and all(map(le, paced.printed, even.stops)):
        yield even


def sure_cut(runner: Runner, span: range, paced: PacedOutcome) -> Cut | None:
    """By marks, or where the flushes and the number of lines agree.

    Either of those alone can mislead. A file of some of the cases, of which no two are neighbours,
    must then print their pieces.
    """
    style = runner.file.format.style
    if cut := cut_at_marks(paced.run.output, len(span), style):
        return cut if cut.complete and not cut.surplus else None
    cuts = list(likely_cuts(paced, len(span), style))
    if len(cuts) == 2 and cuts[0].stops == cuts[1].stops:
        return cuts[0]
    is_heavy = len(paced.run.output) > len(span) * 4 * _CHUNK_BYTES
    if not cuts or is_heavy or not runner.may_repeat(paced):
        return None
    affordable = len(span) * _CONFIRMING_NANOSECONDS // max(paced.run.nanoseconds, 1)
    affordable = min(affordable, len(span) * _CHUNK_BYTES // max(len(paced.run.output), 1))
    step = max(2, len(span) // min(max(affordable, 1), _MOST_CONFIRMING))
    again = runner.run(span[1::step], allowance(runner.limits, paced.run.nanoseconds)).output
    words = again[slice(*body_of(again, style))].split()
    for cut in cuts:
        if words == b" ".join(cut[at] or b"" for at in range(len(span))[1::step]).split():
            return cut
    return None


def answers_in(format: Format, cut: Cut | None) -> list[str] | None:
    """None if there is no cut, or if a raw format's answers would not add up to the output."""
    if cut is None:
        return None
    style, output = format.style, cut.output
    if not (isinstance(format, TextFormat) and format.raw):
        return [style.tidy_answer(as_text(piece or b""), n) for n, piece in enumerate(cut, 1)]
    answers: list[str] = []
    at = 0
    for span in parts_of(range(len(cut)), 1 + len(output) // _CHUNK_BYTES):
        some = style.exact_answers([cut[index] or b"" for index in span], span.start + 1)
        if some is None:
            return None
        printed = style.output(some, span.start + 1, len(cut))
        if printed != output[at : at + len(printed)]:
            return None
        answers += some
        at += len(printed)
    return answers if answers and at == len(output) else None


def uncut_answers(format: Format, output: bytes, count: int) -> list[str]:
    """One answer for all the cases."""
    return joint_answers(output[slice(*body_of(output, format.style))], count)[:count]


def answer_alone(format: Format, output: bytes) -> str:
    """The answer in the output for a one-case file."""
    start, stop = body_of(output, format.style)
    answers = answers_in(format, Cut.at(output, start, [stop]))
    return (answers or uncut_answers(format, output, 1))[0]


def block_answers(runner: Runner, span: range, paced: PacedOutcome) -> list[str] | None:
    format, output = runner.file.format, paced.run.output
    if len(span) == 1:
        return [answer_alone(format, output)]
    return answers_in(format, sure_cut(runner, span, paced))


def times_in(found: Survey) -> Results:
    """With empty answers, and with the errors of the cases that failed alone."""
    parts, done = [], 0
    alone = {range(at, at + 1): PacedOutcome.unpaced(run, 1) for at, run in found.failures.items()}
    runs = {**found.blocks, **alone, range(found.total, found.total): None}
    for span in sorted(runs, key=lambda span: span.start):
        parts.append(_bounded(span.start - done, found.whole.run.nanoseconds))
        if paced := runs[span]:
            parts.append(_times_of(paced, len(span)))
        done = span.stop
    return Results.merged([part for part in parts if len(part)])


def result_alone(run: Outcome, answer: str | None) -> Results:
    detail = replace(run.detail, timing=Timing.ALONE)
    return Results([None if detail.error else answer], array("q", [run.nanoseconds]), {0: detail})


def silence(run: Outcome | None) -> str:
    """What to say of a program that printed nothing."""
    if not (run and run.written):
        return "printed nothing. It must answer on standard output"
    names = ", ".join(printable(name, 60) for name in sorted(run.written)[:3])
    return f"printed nothing, but wrote {names}. It must use standard input and output"


def _times_of(paced: PacedOutcome, count: int) -> Results:
    if count == 1:
        return result_alone(paced.run, "")
    results = _bounded(count, paced.run.nanoseconds)
    if paced.nanoseconds and paced.cpu_nanoseconds:
        # A program may end without asking for its last cases.
        unread = array("q", [0]) * (count - paced.reached)
        results.nanoseconds = paced.nanoseconds + unread
        results.cpu_nanoseconds = paced.cpu_nanoseconds + unread
        results.timing = Timing.PACED
    if paced.run.detail.stderr:
        results.details[count - 1] = Detail(stderr=paced.run.detail.stderr)
    return results


def _bounded(count: int, nanoseconds: int) -> Results:
    return Results([""] * count, array("q", [nanoseconds]) * count, timing=Timing.AT_MOST)
