"""Runs the program with which a legacy package grades a group."""

import re
from collections.abc import Sequence

from casemill_core.execution.executable import Executable
from casemill_core.execution.text import as_text
from casemill_core.grading.result import Verdict
from casemill_core.grading.scores import Grade, ScoreError
from casemill_core.grading.styles import JUDGE_LIMITS
from casemill_core.problems.promises import CODES

_GRADE = re.compile(r"\s*(AC|WA|TLE|RTE)\s+([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*")


def grade_with(program: Executable, flags: Sequence[str], parts: Sequence[Grade]) -> Grade:
    """A CustomGrader. A test that was skipped is a wrong answer to it."""
    codes = {str(verdict): code for code, verdicts in CODES.items() for verdict in verdicts}
    lines = (f"{codes.get(verdict, 'WA')} {score or 0}\n".encode() for verdict, score in parts)
    run = program.run(lines, JUDGE_LIMITS, arguments=flags)
    if run.detail.error:
        raise ScoreError(f"the grader {run.failure()}")
    if not (found := _GRADE.fullmatch(printed := as_text(run.output[:200]))):
        raise ScoreError(f"the grader printed {printed!r}, where a line like `AC 30` belongs")
    return Grade(next(each for each in Verdict if each in CODES[found[1]]), float(found[2]))
