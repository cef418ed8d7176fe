"""All that a check is given, and what follows from that alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from casemill_core.diagnosis.answers.answer_file import AnswerFile
from casemill_core.diagnosis.answers.comparer import CaseComparer
from casemill_core.diagnosis.reference import DEFAULT_SECONDS, Countdown, ReferenceRunner
from casemill_core.execution.executable import Executable
from casemill_core.formats.format import Format
from casemill_core.grading.files import NamedFile
from casemill_core.grading.rules import Rules
from casemill_core.grading.text import Printed
from casemill_core.solver import Solver
from solvers.batch import Batch
from solvers.limits import NO_LIMITS, Limits


def _no_countdown(seconds: float | None) -> None:
    """Outside a worker there is nobody to kill the process."""


@dataclass(frozen=True, kw_only=True)
class CheckSetting:
    """A `program` or an `output`, held against `expected` or else against the `reference`."""

    format: Format
    rules: Rules = field(default_factory=Rules)
    checker: Executable | None = None
    reference: Solver | None = None
    #: The reference again, where it is a program that reads a whole file.
    reference_program: Executable | None = None
    program: Executable | None = None
    output: NamedFile | None = None
    expected: NamedFile | None = None
    #: The input's own bytes, where its format was inferred and so may be wrong.
    file: NamedFile | None = None
    #: The number of cases. `solve_batch` needs it to cut `expected`.
    total: int | None = None
    #: True if every right answer is one line.
    one_line_answers: bool = False
    #: For each case of the program. With an output they bound the reference.
    limits: Limits = NO_LIMITS
    file_seconds: float | None = None
    solver_seconds: float | None = None
    #: Run the whole file first, and alone only what needs it. `solve_batch` is then not called.
    whole_first: bool = False
    #: How many programs may run at once.
    slots: int = 1
    countdown: Countdown = _no_countdown

    @cached_property
    def comparer(self) -> CaseComparer:
        return CaseComparer(
            self.format, self.rules, self.checker, files_first=self.file is not None
        )

    @cached_property
    def runner(self) -> ReferenceRunner | None:
        if self.reference is None:
            return None
        limits = self.limits if self.program is None else NO_LIMITS
        option = "--solver-time-limit"
        if self.solver_seconds is None and limits.seconds is not None:
            option = "--time-limit"
        else:
            limits = Limits(self.solver_seconds or DEFAULT_SECONDS, limits.memory_mb)
        return ReferenceRunner(
            self.reference, self.reference_program, limits, option, self.countdown
        )

    def input_file(self, cases: Batch) -> bytes:
        """The file of all the cases: the user's own bytes, if its format was inferred."""
        if self.file is not None:
            return self.file.read(raw=True)
        return b"".join(self.format.write(cases, len(cases), cases.preamble))

    def answer_file(self, total: int) -> AnswerFile | None:
        if self.expected is None:
            return None
        name = self.expected.name
        return AnswerFile(self._expected, name, total, self.comparer, self.one_line_answers)

    def as_answer_file(self, printed: Printed, count: int, name: str = "the output") -> AnswerFile:
        return AnswerFile(printed, name, count, self.comparer)

    @cached_property
    def _expected(self) -> Printed:
        return Printed(self.expected.read() if self.expected else b"")
