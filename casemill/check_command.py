"""The `check` command that finds the wrong case in a failed test, for a terminal or a page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from casemill_core.grading.result import Verdict
from casemill_core.problems.kattis.default_validator import DefaultValidator

if TYPE_CHECKING:
    from casemill.records import JobRecord
    from casemill_core.grading.report import Report
    from casemill_core.grading.rules import Rules
    from casemill_core.problems.entries import Entry


def check_command(
    judging: Report | JobRecord,
    entry: Entry,
    *,
    program: str,
    pack: str | None,
    rules: Rules,
    checker: str | None,
    package_style: str | None,
    validators: Sequence[str | None],
    place: Callable[[str], str] = str,
) -> list[str] | None:
    """None where `check` cannot judge by the same rules.

    `validators` are a package's, by path, with None for one that is no plain source. `place` turns
    a path among the tests into one that can be typed.
    """
    if entry.answer is None or entry.arguments or entry.files:
        return None
    words = ["casemill", "check", *filter(None, [pack]), place(entry.file)]
    words += ["--program", program, "--expect", place(entry.answer)]
    if checker:
        words += ["--checker", checker, "--checker-style", rules.checker_style]
    elif validators and package_style:
        if len(validators) > 1 or validators[0] is None or entry.flags:
            return None
        words += ["--checker", place(validators[0]), "--checker-style", package_style]
    else:
        if package_style == "kattis":
            rules = DefaultValidator.from_flags(entry.flags).overridden(rules).rules
        words += ["--tokens", *["--ignore-case"] * rules.ignore_case]
        words += [] if rules.tolerance is None else ["--tolerance", f"{rules.tolerance:g}"]
    if judging["verdict"] == Verdict.TIME_LIMIT and (seconds := judging["time_limit"]):
        words += ["--time-limit", f"{seconds:g}", "--file-time-limit", f"{seconds:g}"]
    if judging["verdict"] == Verdict.MEMORY_LIMIT and (megabytes := judging["memory_limit"]):
        words += ["--memory-limit", f"{megabytes:g}"]
    return words
