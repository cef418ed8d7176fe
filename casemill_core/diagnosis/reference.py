"""What a file's output should be: from an answer file, or from the reference solver."""

from __future__ import annotations

import math
import signal
import sys
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

from casemill_core.diagnosis.answers import silence
from casemill_core.diagnosis.bisection import parts_of
from casemill_core.diagnosis.runner import MAX_OUTPUT_BYTES, each
from casemill_core.execution.executable import Executable
from casemill_core.execution.outcome import Outcome
from casemill_core.formats.case_file import CaseFile
from casemill_core.formats.cutting import Cut, cut_at_marks, cut_evenly
from casemill_core.formats.file_bytes import LARGE_BYTES, Bytes, FileBytes
from casemill_core.formats.style_encoding import shown
from casemill_core.grading.result import Verdict
from casemill_core.solver import Solver
from solvers.batch import Batch, Detail, Results
from solvers.errors import InputError
from solvers.limits import Limits
from solvers.plurals import counted

DEFAULT_SECONDS = 60.0

# The limit is judged on measured time. The alarm is for a case that never returns.
_MARGIN_SECONDS = 0.5
_SLICE_SECONDS = 0.25
_SLICE_CASES = 10_000


class _Overdue(BaseException):
    """Raised inside a solver that runs in this process and has passed its limit."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reference:
    """`solver` answers single cases. `program` is the same as a program, where it is one.

    `option` is what sets `limits.seconds`. A solver that runs inside this process is broken off
    by an alarm, so use it in the main thread. Where even that fails, `countdown` has the process
    killed after so many seconds, unless it is called off with None.
    """

    solver: Solver
    program: Executable | None = None
    limits: Limits
    option: str = "--solver-time-limit"
    countdown: Callable[[float | None], None] = lambda seconds: None

    def solve(self, cases: Batch, slots: int = 1) -> Results:
        def solve_part(span: range) -> list[Results]:
            parts = []
            while span:
                some = cases.part(span.start, min(span.start + _SLICE_CASES, span.stop))
                parts.append(self._solve_some(some))
                span = span[len(parts[-1]) :]
            return parts

        slots = slots if self.solver.keeps_own_limits else 1
        solved = each(solve_part, parts_of(range(len(cases)), 4 * slots), slots)
        return Results.merged([results for parts in solved.values() for results in parts])

    def run(self, file: CaseFile, indexes: Sequence[int]) -> Outcome | None:
        """On these cases as one file. None if the solver is no program."""
        if self.program is None:
            return None
        seconds = self.limits.seconds and self.limits.seconds * (1 + math.log2(len(indexes) or 1))
        limits = Limits(seconds, self.limits.memory_mb)
        return self.program.run(file.written(indexes), limits, MAX_OUTPUT_BYTES)

    def failure(self, detail: Detail) -> Detail:
        """A failure of the solver, as a case of the check has it."""
        hint = f"; see {self.option}" if detail.verdict == Verdict.TIME_LIMIT else ""
        error = f"the reference solver failed: {detail.error}{hint}"
        return Detail(error, Verdict.JUDGE_ERROR.value, stderr=detail.stderr)

    def _solve_some(self, cases: Batch) -> Results:
        if self.solver.keeps_own_limits or self.limits.seconds is None:
            return self.solver.solve_batch(cases, self.limits)
        budget = _SLICE_SECONDS if len(cases) > 1 else 0
        with (
            suppress(_Overdue),
            self._stopped_after(budget + self.limits.seconds + _MARGIN_SECONDS),
        ):
            return self.solver.solve_batch(cases, self.limits, budget)
        if len(cases) == 1:
            nanoseconds = array("q", [round(self.limits.seconds * 1e9)])
            return Results([None], nanoseconds, {0: self.limits.out_of_time()})
        parts: list[Results] = []
        while len(parts) < len(cases) and not (parts and parts[-1].answers == [None]):
            parts.append(self._solve_some(cases.part(len(parts), len(parts) + 1)))
        return Results.merged(parts)

    @contextmanager
    def _stopped_after(self, seconds: float) -> Iterator[None]:
        """The alarm repeats, since a solver may catch what is raised in it."""

        def interrupt(*_: object) -> None:
            raise _Overdue

        before = signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8), _MARGIN_SECONDS)
        self.countdown(2 * seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)
            self.countdown(None)


@dataclass
class Expected:
    """`answers` are the reference's, if it has given each case one. `failures` says why it has not.

    With `one_line`, every right answer is known to be one line.
    """

    file: CaseFile
    output: Bytes
    name: str = "the reference's output"
    reference: Reference | None = None
    answers: Sequence[str] | None = None
    failures: dict[int, Detail] = field(default_factory=dict)
    ignore_case: bool = False
    one_line: bool = False

    @classmethod
    def solved(
        cls, reference: Reference, file: CaseFile, results: Results, filed: Bytes | None = None
    ) -> Expected:
        """A reference that prints nothing for the whole file is not believed."""
        errors = (pair for pair in results.details.items() if pair[1].error)
        failures = {index: reference.failure(detail) for index, detail in errors}
        answers = ["?" if answer is None else answer for answer in results.answers]
        is_cut = None not in map(shown, answers)
        if filed or (is_cut and sum(map(len, answers)) > LARGE_BYTES):
            large = cls(file, filed or b"", reference=reference, failures=failures)
            return large if filed else large._spooled(answers)
        output = file.format.output(answers, 1, len(file))
        if answers and not output.strip():
            said = f"the reference solver {silence(reference.run(file, [0]))}"
            hint = "; if that is right, give --expect an empty file"
            failures = dict.fromkeys(file.all, Detail(said + hint, Verdict.JUDGE_ERROR.value))
        return cls(
            file,
            output,
            reference=reference,
            answers=answers if is_cut else None,
            failures=failures,
        )

    @cached_property
    def pieces(self) -> Cut | Sequence[bytes] | None:
        """Each case's part of the output, if that is known beyond doubt."""
        if self.answers is not None:
            return [self._piece(index, answer) for index, answer in enumerate(self.answers)]
        cut = self._marked
        return (
            cut
            if cut and cut.complete and not cut.surplus
            else self.lines
            if self.one_line
            else None
        )

    @cached_property
    def lines(self) -> Cut | None:
        """A line for each case, if there are as many. That is a guess, unless `one_line`."""
        cut = cut_evenly(self.output, len(self.file), self.file.format.style)
        return cut if cut and (len(cut) == 1 or (cut[0] or b"").count(b"\n") == 1) else None

    def ask(self, index: int) -> bytes | None:
        """What the reference prints for this case alone, if there is one."""
        results = self.reference and self.reference.solve(self.file.cases.part(index, index + 1))
        answer = results.answers[0] if results else None
        return None if answer is None else self._piece(index, answer)

    def require_fit(self) -> None:
        """Raise InputError for answers that cannot be those of a file whose format is declared."""
        cut, cases = self._marked, counted(len(self.file), "case")
        if cut and cut.surplus:
            line = self.output[: cut.surplus[0][0]].count(b"\n") + 1
            reason = f"this line belongs to none of the input's {cases}"
            raise InputError(reason, file=self.name, line=line)
        if cut and not cut.complete:
            case = next((at for at, piece in enumerate(cut, 1) if not piece), None)
            reason = "there is no answer for this case" if case else "its labels are out of order"
            raise InputError(reason, file=self.name, case=case)
        if self.one_line and len(self.file) and not self.lines:
            raise self.misfit("Is it the answer file of this input?")

    def misfit(self, hint: str) -> InputError:
        lines = counted(len(self.output[:].rstrip().splitlines()), "line")
        reason = f"cannot match its {lines} to {counted(len(self.file), 'case')}"
        return InputError(reason, file=self.name, hint=hint)

    @cached_property
    def _marked(self) -> Cut | None:
        return cut_at_marks(self.output, len(self.file), self.file.format.style, self.ignore_case)

    def _spooled(self, answers: Sequence[str]) -> Expected:
        """With these answers in a file, since the output under test will take as much memory."""
        style, cut = self.file.format.style, Cut(b"")

        def texts() -> Iterator[bytes]:
            at = 0
            for index, answer in enumerate(answers):
                before = (style.between if index else style.header).encode()
                text = before + self._piece(index, answer)
                cut.add((at + len(before), at + len(text)))
                at += len(text)
                yield text
            yield style.footer.encode()

        self.output = cut.output = FileBytes.of(texts())
        self.pieces = cut
        return self

    def _piece(self, index: int, answer: str) -> bytes:
        style = self.file.format.style
        piece = self.file.format.output([answer], index + 1, sys.maxsize)
        return piece.removeprefix((style.between if index else style.header).encode())
