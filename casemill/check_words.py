"""Flags of the `check` command that a failed judging suggests, in a terminal and on its page."""

from casemill_core.grading.result import Verdict


def comparison_flags(tolerance: float | None, *, ignore_case: bool) -> list[str]:
    """`judge` always compares tokens."""
    flags = ["--tokens", *["--ignore-case"] * ignore_case]
    return flags if tolerance is None else [*flags, "--tolerance", f"{tolerance:g}"]


def limit_flags(verdict: str | None, seconds: float | None, megabytes: float | None) -> list[str]:
    """Only the limit that the program passed."""
    if verdict == Verdict.TIME_LIMIT and seconds:
        return ["--time-limit", f"{seconds:g}", "--file-time-limit", f"{seconds:g}"]
    if verdict == Verdict.MEMORY_LIMIT and megabytes:
        return ["--memory-limit", f"{megabytes:g}"]
    return []
