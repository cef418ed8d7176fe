"""The plain run: a program on a file's own bytes, once, with an answer and a time for each case."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress, count
from operator import ne, sub
from typing import NamedTuple

from casemill_core.diagnosis.answers import (
    answer_alone,
    answers_in,
    block_answers,
    result_alone,
    silence,
    sure_cut,
    times_in,
    uncut_answers,
)
from casemill_core.diagnosis.runner import MAX_OUTPUT_BYTES, Runner, Survey, survey_file
from casemill_core.execution.executable import Executable
from casemill_core.execution.outcome import Outcome
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.cutting import cut_at_flushes
from casemill_core.formats.file_bytes import LARGE_BYTES, Bytes, FileBytes
from casemill_core.formats.finding import Finder
from casemill_core.formats.style import Style
from casemill_core.formats.style_encoding import FILED, joint_answers, readable, shown
from casemill_core.grading.result import Verdict
from solvers.batch import Detail, Results, Timing
from solvers.errors import printable
from solvers.limits import Limits

_SPLIT_SUGGESTED_AFTER_SECONDS = 2
_SHOWN_BYTES = 60


class PlainRun(NamedTuple):
    """Unless a case has failed, the answers add up to the very bytes that the program printed.

    Where one would be too large to hold, all are `FILED`, and `filed` is the output.
    """

    file: CaseFile
    results: Results
    filed: FileBytes | None = None


def plain_run(program: Executable, finder: Finder, limits: Limits, slots: int) -> PlainRun:
    """The file as the output bears it out, and all its results. In doubt, it is one case."""
    file = next(finder.candidates(), None) or CaseFile.whole(finder.own)
    runner = Runner(program, file, limits, slots, spares_files=True)
    found = survey_file(runner)
    if len(file) < 2 or not (styled := _borne_out(finder, file, found)):
        return _as_one_case(CaseFile.whole(finder.own), found.whole.run, limits)
    runner.file, results, filed = styled, times_in(found), None
    if found.whole.run.detail.error:
        for span, paced in found.blocks.items():
            answers = block_answers(runner, span, paced)
            answers = answers or uncut_answers(styled.format, paced.run.output, len(span))
            results.answers[span.start : span.stop] = answers
    else:
        cut = sure_cut(runner, file.all, found.whole)
        output: Bytes = found.whole.run.output
        if len(output) > LARGE_BYTES:
            # The answers will take as much memory, so the output leaves it first.
            output, found = FileBytes.of([output[:]]), found.without_outputs()
            is_fine = cut and max(map(sub, cut.stops, cut.starts)) <= LARGE_BYTES
            cut = replace(cut, output=output) if cut and is_fine else None
        answers = answers_in(styled.format, cut)
        if not answers and isinstance(output, FileBytes):
            filed, answers = output, [FILED] * len(file)
        elif not answers:
            styled, answers = file.with_style(Style()), joint_answers(output[:], len(file))
        results.answers[:] = answers
    _add_failures(results, found)
    return PlainRun(styled, results, filed)


def advice(results: Results) -> list[str]:
    """What `--split` and `--isolate` would add to a plain run that has ended well."""
    if FILED in results.answers[:1]:
        return ["note: the output is whole, but too large to be shown by case"]
    if len(results) < 2 or None in results.answers:
        return []
    said = []
    add_up = max if results.timing is Timing.AT_MOST else sum
    if add_up(results.nanoseconds) > _SPLIT_SUGGESTED_AFTER_SECONDS * 1e9:
        said.append("note: if each answer depends on its own case alone, --split uses all cores")
    if shown(results.answers[0] or "") is None:
        said.append("note: the output does not show where each answer ends; see --isolate")
    return said


def verify(
    program: Executable, own: FileBytes, seconds: float | None, output: Iterable[bytes]
) -> str | None:
    """How the plain run differs from `output`, or None if it prints the same bytes."""
    run = program.run(own.path, Limits(seconds), MAX_OUTPUT_BYTES)
    if run.detail.error:
        return f"on the whole file the solver {run.failure()}"
    plain, done, pieces = run.output, 0, filter(None, output)
    while (piece := next(pieces, b"")) and plain.startswith(piece, done):
        done += len(piece)
    if not piece and done == len(plain):
        return None
    beside = plain[done : done + len(piece)]
    at = next(compress(count(done), map(ne, piece, beside)), done + len(beside))
    start = max(plain.rfind(b"\n", 0, at) + 1, at - _SHOWN_BYTES // 2)
    theirs = plain[start : start + _SHOWN_BYTES]
    mine = (plain[start:at] + piece[at - done :])[:_SHOWN_BYTES]
    line = plain.count(b"\n", 0, at) + 1
    return (
        f"the output differs from the plain run's on line {line:,}: "
        f"the plain run has {_first_line(theirs)}, and the cases gave {_first_line(mine)}"
    )


def _borne_out(finder: Finder, file: CaseFile, found: Survey) -> CaseFile | None:
    """By the whole output or, if the program has failed, by that of its longest sound block."""
    span, paced = file.all, found.whole
    if not paced.run.detail.error:
        if any(run.detail.verdict != Verdict.TIME_LIMIT for run in found.failures.values()):
            finder.doubts.append("the solver fails on a part of it")
            return None
    elif found.blocks:
        span, paced = max(found.blocks.items(), key=lambda block: len(block[0]))
    elif all(run.detail.verdict == Verdict.TIME_LIMIT for run in found.failures.values()):
        return file
    else:
        finder.doubts.append("the solver fails on every part of it that was tried")
        return None
    has_flushed = cut_at_flushes(paced.run.output, paced.printed, len(span), Style())
    return finder.borne_out(file, paced.run.output, len(span)) or (file if has_flushed else None)


def _as_one_case(whole: CaseFile, run: Outcome, limits: Limits) -> PlainRun:
    is_large = len(run.output) > LARGE_BYTES
    results = result_alone(run, FILED if is_large else answer_alone(whole.format, run.output))
    if run.detail.error:
        return PlainRun(whole, results)
    limits.fail_slow_cases(results)
    results.remarks += [f"note: the solver {silence(run)}"] * (not run.output)
    return PlainRun(whole, results, FileBytes.of([run.output]) if is_large else None)


def _add_failures(results: Results, found: Survey) -> None:
    failures = {index: results.details[index] for index in found.failures}
    for index in found.unreached():
        failures[index] = Detail("was not run, since so many cases failed", Verdict.RUNTIME_ERROR)
    if found.whole.run.detail.error:
        failures |= {index: _upset(run) for index, (_, run) in found.upset.items()}
        failures = failures or {found.total - 1: _upset(found.whole.run)}
    for index, detail in failures.items():
        results.answers[index] = None
        results.details[index] = replace(detail, timing=results.timing_of(index))


def _upset(run: Outcome) -> Detail:
    return replace(run.detail, error=f"passes alone, but after other cases it {run.detail.error}")


def _first_line(text: bytes) -> str:
    line = b"".join(text.partition(b"\n")[:2]).replace(b"\r", b"\\r")
    return f"'{printable(readable(line))}'" if line else "nothing more"
