"""A sample's one result, from those of its tests. Its feedback has:

problem, total   the problem's id, and how many tests that has
tests            the verdict, seconds and MB of each test that ran
input, got       the start of the first failed test's input, and of what came of it
sample           true if nothing that is said of the failure comes from a private test
module           the one that it could not import
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from casemill_core.grading.grader import Test
from casemill_core.grading.result import Result, Usage, Verdict
from casemill_core.grading.standard import start_of
from casemill_core.problems.datasets.problem import Problem
from casemill_core.problems.datasets.programs import WholeProgram

# As Python, Node, javac and gcc say it.
_MISSING_MODULE = re.compile(
    r"""^ModuleNotFoundError: No module named '(\w+)|^Error: Cannot find module '([\w@/-]+)'|"""
    r"""error: package ([\w.]+) does not exist|fatal error: ([\w./+-]+): No such file""",
    re.MULTILINE,
)
_IMPORT = re.compile(r"^[ \t]*(?:import|from) .*", re.MULTILINE)
# Some runtimes end with a stack or with advice, and not with what went wrong.
_TELLING_LINE = re.compile(r"^.*(?:Error|Exception|[Aa]ssertion|panic|, got ).*", re.MULTILINE)


def untested(verdict: Verdict, reason: str | None) -> Result:
    return Result(verdict, reason=reason, feedback={"sample": True})


def not_compiled(messages: str | None, whole: WholeProgram) -> Result:
    """The compiler may quote any tests that it was given."""
    feedback = {"sample": not whole.tests, **_missing_module(messages or "", whole)}
    return Result(Verdict.COMPILE_ERROR, reason=messages, feedback=feedback)


def overall(
    problem: Problem, whole: WholeProgram, results: Iterator[tuple[Test, Result]]
) -> Result:
    """The first failure decides, unless the judge itself fails later."""
    found, usages, tests = Result(Verdict.ACCEPTED), [], []
    for number, (test, result) in enumerate(results, 1):
        if result.verdict is Verdict.COMPILE_ERROR:
            return untested(result.verdict, result.reason)
        usages.append(usage := result.usage)
        tests.append((result.verdict, round(usage.nanoseconds / 1e9, 6), usage.memory_mb))
        if result.verdict is Verdict.JUDGE_ERROR or (found.accepted and not result.accepted):
            found = _failure(problem, whole, number, test, result)
    usage = Usage(
        sum(each.nanoseconds for each in usages),
        sum(each.cpu_seconds or 0 for each in usages),
        max(each.memory_mb or 0 for each in usages),
    )
    return replace(found, usage=usage, feedback={**(found.feedback or {}), "tests": tests})


def _failure(
    problem: Problem, whole: WholeProgram, number: int, test: Test, result: Result
) -> Result:
    why, expected = result.reason or result.verdict.value, None
    feedback: dict[str, object] = {"sample": number <= problem.public}
    if result.verdict is Verdict.RUNTIME_ERROR and (said := (result.stderr or "").strip()):
        why += ": " + (_TELLING_LINE.findall(said) or said.split("\n"))[-1].strip()[:200]
        feedback |= _missing_module(said, whole)
    if problem.kind != "code":
        assert isinstance(test.input, bytes) and isinstance(test.answer, bytes)
        right = test.answer.partition(b"\n")[0] if problem.kind == "call" else test.answer
        why, expected = f"test {number}: {why}", start_of(right)
        feedback |= {"input": start_of(test.input), "got": result.got}
    return replace(result, reason=why, expected=expected, feedback=feedback)


def _missing_module(said: str, whole: WholeProgram) -> dict[str, str]:
    name = (found := _MISSING_MODULE.search(said)) and found[found.lastindex or 0]
    # Any other name could have been made from a private test.
    is_own = name and name in "\n".join([whole.code, *_IMPORT.findall(whole.tests)])
    return {"module": name} if name and is_own else {}
