"""The usual kind of problem: the program reads an input, and checkers judge what it prints."""

from dataclasses import dataclass, replace
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.execution.text import as_text
from casemill_core.grading.checkers import Checkers, judge_by_all
from casemill_core.grading.grader import Test
from casemill_core.grading.result import Result, Usage, Verdict
from solvers.limits import Limits

# An output is not stored, or a hundred programs would store a hundred copies of the answers.
_KEPT_BYTES = 100
_SPARE_OUTPUT_BYTES = 16 << 20


@dataclass(frozen=True, kw_only=True)
class StandardGrader:
    """`input_file` and `output_file` take the place of the standard streams."""

    checkers: Checkers
    limits: Limits
    output_mb: float | None = None
    input_file: str | None = None
    output_file: str | None = None

    def grade(self, program: Executable, test: Test) -> Result:
        stdin = test.input if isinstance(test.input, Path) else [test.input]
        outcome = program.given(*test.arguments).run(
            () if self.input_file else stdin,
            self.limits,
            self._most_bytes(test),
            work_files={**test.files, self.input_file: test.input}
            if self.input_file
            else test.files,
            fetch=filter(None, [self.output_file]),
        )
        if outcome.detail.error:
            return Result.of_failed(outcome)
        output = outcome.fetched.get(self.output_file) if self.output_file else outcome.output
        if output is None:
            result = Result(Verdict.MISSING, reason=f"it did not write {self.output_file}")
        else:
            result = judge_by_all(self.checkers(test.flags), test, output)
        reason = result.reason
        if outcome.written and not result.accepted:
            reason = f"{reason}; it wrote {', '.join(outcome.written)} instead of printing"
        return replace(
            result,
            got=start_of(output or b""),
            reason=reason,
            usage=Usage.of(outcome),
            stderr=outcome.detail.stderr,
        )

    def _most_bytes(self, test: Test) -> int:
        if self.output_mb:
            return int(self.output_mb * 2**20)
        size = test.answer.stat().st_size if isinstance(test.answer, Path) else len(test.answer)
        return 4 * size + _SPARE_OUTPUT_BYTES


def start_of(output: bytes) -> str:
    return as_text(output[:_KEPT_BYTES]).rstrip() + ("..." if len(output) > _KEPT_BYTES else "")
