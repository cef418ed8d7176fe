"""The result of a case, a test or a sample."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from solvers.batch import Detail

if TYPE_CHECKING:
    from casemill_core.execution.outcome import Outcome


class Verdict(StrEnum):
    """These words are stored, and scripts read them."""

    ACCEPTED = "accepted"
    WRONG_ANSWER = "wrong-answer"
    MISSING = "missing"
    TIME_LIMIT = "time-limit"
    MEMORY_LIMIT = "memory-limit"
    RUNTIME_ERROR = "runtime-error"
    COMPILE_ERROR = "compile-error"
    #: Right alone, and wrong after other cases.
    LEFTOVER_STATE = "leftover-state"
    #: The reference solver or the checker failed, so nothing is known about the case.
    JUDGE_ERROR = "judge-error"
    #: The file is wrong, and it could not be told whether this case has a part in that.
    UNKNOWN = "unknown"
    #: A test that `judge --stop-early` left out.
    SKIPPED = "skipped"


class Usage(NamedTuple):
    """What the program took. `nanoseconds` is the time that its limit is held against."""

    nanoseconds: int = 0
    cpu_seconds: float | None = None
    memory_mb: float | None = None

    @classmethod
    def of(cls, outcome: Outcome) -> Usage:
        return cls(outcome.nanoseconds, outcome.detail.cpu_seconds, outcome.detail.memory_mb)


@dataclass(frozen=True, slots=True)
class Result:
    """`expected` and `got` have no label, unless the label is what is wrong.

    `refusal` is set on a judge error that becomes a wrong answer, with this reason, as soon as the
    checker accepts any output of the job.
    """

    verdict: Verdict
    expected: str | None = None
    got: str | None = None
    reason: str | None = None
    refusal: str | None = None
    #: The points that a checker or an interactor gave, if it gave any.
    score: float | None = None
    usage: Usage = Usage()  # noqa: RUF009 (a tuple)
    stderr: str | None = None
    #: As JSON data by name: `team_message`, `exchange`, or `score_multiplier`.
    feedback: Mapping[str, object] | None = None
    #: What a Kattis validator left in its feedback folder. It is not stored.
    validator_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def of_failed(cls, outcome: Outcome) -> Result:
        """Of a run that crashed or passed a limit."""
        detail = outcome.detail
        verdict = Verdict(detail.verdict or Verdict.RUNTIME_ERROR)
        return cls(verdict, reason=detail.error, usage=Usage.of(outcome), stderr=detail.stderr)

    @property
    def accepted(self) -> bool:
        return self.verdict is Verdict.ACCEPTED

    def to_detail(self) -> Detail:
        """As a job stores a test or a sample, which has failed unless it is accepted."""
        return Detail(
            error=None if self.accepted else self.reason or self.verdict.value,
            verdict=None if self.accepted else self.verdict.value,
            expected=self.refusal,
            memory_mb=self.usage.memory_mb,
            stderr=None if self.accepted else self.stderr,
            cpu_seconds=self.usage.cpu_seconds,
            score=self.score,
            feedback=self.feedback,
        )
