"""Runs the program on ranges of a file's cases, and remembers what came of each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from casemill_core.diagnosis.runs.threads import each
from casemill_core.diagnosis.setting import CheckSetting
from casemill_core.execution.outcome import Outcome, PacedOutcome
from casemill_core.formats.text_format import TextFormat
from solvers.batch import Batch
from solvers.limits import Limits


class RangeRunner:
    """A range holds indexes into `cases`. `room` is how many bytes a run may print."""

    def __init__(self, setting: CheckSetting, cases: Batch, room: int) -> None:
        assert setting.program is not None
        self.cases = cases
        self.all = range(len(cases))
        self.limits = setting.limits
        self.slots = setting.slots
        self._setting = setting
        self._program = setting.program
        self._room = room
        self._runs: dict[range, Outcome] = {}

    def paced(self, span: range, total_seconds: float | None = None) -> PacedOutcome:
        """With a time for each case, if the program allows that."""
        if len(span) > 1 and (framed := self._framed(span)):
            return self._program.run_paced(*framed, self.limits, total_seconds, self._room)
        return PacedOutcome.unpaced(self.plain(span), len(span))

    def plain(self, span: range, limits: Limits | None = None) -> Outcome:
        """As a judge would run it. Runs under the usual limits are made only once."""
        if limits is not None:
            return self._program.run(self._input(span), limits, self._room)
        if span not in self._runs:
            self._runs[span] = self.plain(span, self.limits)
        return self._runs[span]

    def alone(self, index: int) -> Outcome:
        return self.plain(range(index, index + 1))

    def all_alone(self, indexes: Iterable[int]) -> list[tuple[int, Outcome]]:
        return each(self.alone, indexes, self.slots)

    def seen_alone(self) -> list[tuple[int, Outcome]]:
        return [(span.start, run) for span, run in self._runs.items() if len(span) == 1]

    def with_time(self, seconds: float | None) -> Limits:
        return replace(self.limits, seconds=seconds)

    def _input(self, span: range) -> Iterable[bytes]:
        if span == self.all:
            return [self._setting.input_file(self.cases)]
        return self._setting.format.write(
            map(self.cases.case, span), len(span), self.cases.preamble
        )

    def _framed(self, span: range) -> tuple[bytes, Batch, bytes] | None:
        """None where the file's bytes are not simply its cases between a head and a tail."""
        format = self._setting.format
        if not isinstance(format, TextFormat):
            return None
        head, cases, tail = format.frame(self.cases.part(span.start, span.stop))
        if span != self.all or self._setting.file is None:
            return head, cases, tail
        data = self._setting.input_file(self.cases)
        start = len(head) if data.startswith(cases.data, len(head)) else data.find(cases.data)
        return None if start < 0 else (data[:start], cases, data[start + len(cases.data) :])


def pieces(span: range, count: int) -> list[range]:
    """Up to `count` ranges of about equal length that add up to this one."""
    count = min(count, len(span))
    return [span[len(span) * k // count : len(span) * (k + 1) // count] for k in range(count)]
