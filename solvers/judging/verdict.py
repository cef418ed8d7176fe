"""The verdicts. These words are stored, and scripts read them."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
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


@dataclass(frozen=True, slots=True)
class Finding:
    """A case's verdict. `expected` and `got` have no label, unless the label is what is wrong.

    `refusal` is set on a judge error that becomes a wrong answer, with this remark, as soon as the
    checker accepts any output of the job.
    """

    verdict: Verdict
    expected: str | None = None
    got: str | None = None
    remark: str | None = None
    refusal: str | None = None

    @property
    def accepted(self) -> bool:
        return self.verdict is Verdict.ACCEPTED
