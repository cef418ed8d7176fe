"""The usual kind of problem: the program reads an input, and checkers judge what it prints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from casemill_core.execution.executable import Executable
from casemill_core.execution.text import as_text
from casemill_core.grading.checkers import Checker, judge_file
from casemill_core.grading.grader import Test
from casemill_core.grading.result import Result, Usage, Verdict
from solvers.limits import Limits

# An output is not stored, or a hundred programs would store a hundred copies of the answers.
_KEPT_BYTES = 100
_SPARE_OUTPUT_BYTES = 16 << 20


@dataclass(frozen=True, kw_only=True)
class StandardGrader:
    """`checkers` gives, for a test's flags, those that must all accept its output."""

    checkers: Callable[[tuple[str, ...]], Sequence[Checker]]
    limits: Limits
    output_mb: float | None = None

    def grade(self, program: Executable, test: Test) -> Result:
        answer = test.answer
        size = answer.stat().st_size if isinstance(answer, Path) else len(answer)
        most = 4 * size + _SPARE_OUTPUT_BYTES
        outcome = program.given(*test.arguments).run(
            test.input if isinstance(test.input, Path) else [test.input],
            self.limits,
            int(self.output_mb * 2**20) if self.output_mb else most,
        )
        if outcome.detail.error:
            return Result.of_failed(outcome)
        result = Result(Verdict.ACCEPTED)
        for checker in self.checkers(test.flags):
            if not (result := judge_file(checker, test.input, outcome.output, answer)).accepted:
                break
        reason = result.reason
        if not result.accepted:
            reason = reason or "the checker refuses the output"
            if outcome.written:
                reason += f"; it wrote {', '.join(outcome.written)} instead of printing"
        return replace(
            result,
            got=_start_of(outcome.output),
            reason=reason,
            usage=Usage.of(outcome),
            stderr=outcome.detail.stderr,
        )


def _start_of(output: bytes) -> str:
    return as_text(output[:_KEPT_BYTES]).rstrip() + ("..." if len(output) > _KEPT_BYTES else "")
