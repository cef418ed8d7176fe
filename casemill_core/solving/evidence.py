"""What a program's runs say of a split: the style of its output, and whether cases are apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from casemill_core.execution.executable import Outcome, PacedOutcome
from casemill_core.formats.style import Style
from casemill_core.formats.style_inference import fitting_styles
from casemill_core.formats.text_format import TextFormat
from casemill_core.solving.outputs import SharedOutput, answer_alone, lines_alone
from casemill_core.solving.probes import UnsplittableError
from casemill_core.solving.timings import shared_results
from solvers.batch import Results
from solvers.limits import Limits

_UNLIKE = "its answers are not all set out in the same way"


class Evidence:
    """`runs` are the cases run alone, by index; it may grow. Raises UnsplittableError."""

    def __init__(
        self,
        format: TextFormat,
        runs: Mapping[int, Outcome],
        pair: Sequence[int],
        together: Outcome,
    ) -> None:
        self._format = format
        self._runs = runs
        self._styles = fitting_styles([runs[index].output for index in pair], together.output)
        if not self._styles:
            first, second = (index + 1 for index in pair)
            raise UnsplittableError(
                f"cases {first:,} and {second:,} print one thing together and another apart"
            )

    @property
    def format(self) -> TextFormat:
        """With the simplest style that fits all runs so far."""
        return self._with(self._styles[0])

    def open_label_number(self, total: int) -> int | None:
        """The lowest number whose label is still unknown, as when "Case 1" may be "Case%2d"."""
        numbers = (10**power for power in range(1, len(str(total))))
        return next((n for n in numbers if len({s.label_for(n) for s in self._styles}) > 1), None)

    def has_silent_case(self) -> bool:
        return any(not lines_alone(self.format, run.output) for run in self._passed().values())

    def confirm(self, indexes: Sequence[int], paced: PacedOutcome) -> list[str]:
        """The answers of a run of these cases, if they agree with those that ran alone."""
        reasons: list[str] = []
        fitting: dict[Style, list[str]] = {}
        for style in self._styles:
            try:
                fitting[style] = self._answers(self._with(style), indexes, paced)
            except UnsplittableError as error:
                reasons.append(error.reason)
        if not fitting:
            raise UnsplittableError(reasons[0])
        self._styles = list(fitting)
        return fitting[self._styles[0]]

    def confirm_orders(self, runs: Mapping[tuple[int, ...], PacedOutcome]) -> None:
        """Runs of the same cases in different orders must give each the same answer."""
        answers = [
            dict(zip(order, self.confirm(order, runs[order]), strict=True)) for order in runs
        ]
        if answers[0] == answers[-1]:
            return
        format = self.format
        outputs = [SharedOutput(format, runs[order].run.output, len(order)) for order in runs]
        lines = 0 if format.style.label else format.style.lines
        words = [Counter((output.body or b"").split()) for output in outputs]
        if all(output.cut(lines, {}) for output in outputs) or words[0] != words[-1]:
            raise UnsplittableError("its cases print other answers in another order")

    def results(self, indexes: range, paced: PacedOutcome, limits: Limits) -> Results | None:
        """None if some case is not yet known to be within the limits."""
        answers = self.confirm(indexes, paced)
        if limits.memory_mb and (paced.run.detail.memory_mb or 0) > limits.memory_mb:
            return None
        alone = {
            index - indexes.start: run.nanoseconds
            for index, run in self._passed().items()
            if index in indexes
        }
        return shared_results(paced, answers, limits, alone)

    def _answers(
        self, format: TextFormat, indexes: Sequence[int], paced: PacedOutcome
    ) -> list[str]:
        witnesses: dict[int, str] = {}
        for index, run in self._runs.items():
            answer = None if run.detail.error else answer_alone(format, run.output)
            if answer is None and not run.detail.error:
                raise UnsplittableError(_UNLIKE)
            if index in indexes and answer is not None:
                witnesses[indexes.index(index)] = answer
            elif index in indexes and run.detail.verdict == "runtime-error":
                raise UnsplittableError(f"case {index + 1:,} fails alone, but not among others")
        output = SharedOutput(format, paced.run.output, len(indexes), paced.printed)
        if output.body is None:
            raise UnsplittableError(_UNLIKE)
        if (at := output.lacks(witnesses)) is not None:
            raise UnsplittableError(
                f"case {indexes[at] + 1:,} prints one thing alone and another among others"
            )
        if answers := output.cut(format.style.lines, witnesses):
            return answers
        if len(witnesses) == len(indexes) or output.disputes(format.style.lines, witnesses):
            raise UnsplittableError("its cases print one thing together and another apart")
        if answers := output.joint():
            return answers
        raise UnsplittableError(_UNLIKE)

    def _passed(self) -> dict[int, Outcome]:
        return {index: run for index, run in self._runs.items() if not run.detail.error}

    def _with(self, style: Style) -> TextFormat:
        format = replace(self._format, style=style)
        counts = {lines_alone(format, run.output) for run in self._passed().values()}
        lines = counts.pop() if len(counts) == 1 else 0
        return replace(format, style=replace(style, lines=lines))
