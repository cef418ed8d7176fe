"""What is said of a case. These words are stored, and scripts read them."""

from enum import StrEnum


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    WRONG_ANSWER = "wrong-answer"
    MISSING = "missing"
    TIME_LIMIT = "time-limit"
    MEMORY_LIMIT = "memory-limit"
    RUNTIME_ERROR = "runtime-error"
    #: Right alone, and wrong after other cases.
    LEFTOVER_STATE = "leftover-state"
    #: The reference solver or the checker failed, so nothing is known about the case.
    JUDGE_ERROR = "judge-error"
