"""Prepares a file whose cases the user has called independent: how is its output set out?"""

from __future__ import annotations

from collections.abc import Sequence

from casemill_core.diagnosis.answers import answer_alone, result_alone
from casemill_core.diagnosis.runner import Runner, allowance, each
from casemill_core.execution.executable import Executable
from casemill_core.execution.outcome import Outcome
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.finding import Finder, sentinel_like
from casemill_core.formats.style import Style
from casemill_core.formats.style_inference import fitting_styles
from solvers.batch import Results
from solvers.limits import Limits

# Cases among which two must print an answer, and kinds of lines that may look like a sentinel.
_MOST_TRIED = 8
# How long it may take to tell "Case 1" from "Case%2d". A wider gap is always looked into.
_PADDING_SECONDS = 1


class _UnsplittableError(Exception):
    """The message says what speaks against a format."""


def try_split(
    program: Executable, finder: Finder, limits: Limits, slots: int
) -> tuple[CaseFile, Results] | None:
    """The file with the style of its output, and the results of its first cases.

    If there is none, the finder's doubts say why.
    """
    for file in finder.candidates():
        runner = Runner(program, file, limits, slots)
        try:
            style, runs = _style(runner)
        except _UnsplittableError as error:
            finder.doubts.append(str(error))
            continue
        file = file.with_style(style)
        results = (result_alone(run, answer_alone(file.format, run.output)) for run in runs)
        return file, Results.merged(list(results))
    return None


def _style(runner: Runner) -> tuple[Style, list[Outcome]]:
    """From the first two cases that print an answer, run apart and together."""
    file, limits = runner.file, runner.limits
    twice = Limits(limits.seconds and 2 * limits.seconds, limits.memory_mb)
    # The usual pair runs beside its two cases, so that slow ones keep all slots busy.
    first = each(
        lambda at: runner.run([0, 1], twice) if at is None else runner.alone(at),
        [None, 0, 1],
        runner.slots,
    )
    runs: list[Outcome] = []
    pair: list[int] = []
    for index in file.all[:_MOST_TRIED]:
        runs.append(run := runner.alone(index))
        pair += [index] * bool(run.output and not run.detail.error)
        if len(pair) == 2:
            break
    else:
        error = next((run.detail.error for run in runs if run.detail.error), "prints nothing")
        raise _UnsplittableError(f"on a single case the solver {error}")
    together = first[None] if pair == [0, 1] else runner.run(pair, twice)
    styles = fitting_styles([runs[index].output for index in pair], together.output)
    if together.detail.error or not styles:
        a, b = (index + 1 for index in pair)
        raise _UnsplittableError(f"cases {a} and {b} print one thing together and another apart")
    format = file.with_style(styles[0]).format
    for index, run in runner.all_alone(sentinel_like(file)[:_MOST_TRIED]).items():
        if not answer_alone(format, run.output):
            line = file.cases.lines[index]
            raise _UnsplittableError(f"line {line:,} looks like a sentinel, and text follows it")
    return _padded(runner, styles, min(pair, key=lambda index: runs[index].nanoseconds)), runs


def _padded(runner: Runner, styles: Sequence[Style], index: int) -> Style:
    """The styles differ in the width of the label's number. Copies of one case show which holds."""
    alone = runner.alone(index)
    for count in (10**power for power in range(1, len(str(len(runner.file))))):
        if len({style.label_for(count) for style in styles}) == 1:
            continue
        nanoseconds = count * alone.nanoseconds
        if nanoseconds > _PADDING_SECONDS * 1e9 and "  " not in styles[0].label:
            break
        output = runner.run([index] * count, allowance(runner.limits, nanoseconds)).output
        styles = [s for s in styles if s.label_for(count).rstrip().encode() in output]
        if not styles:
            raise _UnsplittableError(f"the label of case {count:,} is unknown")
    return styles[0]
