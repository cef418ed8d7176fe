"""What `judge` prints for people: the matrix, and below it each program's first failure."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path

from casemill.check_words import comparison_flags, limit_flags
from casemill.cli.judge_jobs import Judging
from casemill.cli.matrix import matrix
from casemill_core.execution.program import SourceCode
from casemill_core.grading.differences import stderr_lines
from casemill_core.grading.result import Verdict
from casemill_core.problems.kattis.default_validator import DefaultValidator
from casemill_core.problems.kattis.package import Package
from casemill_core.problems.report import JudgeRecord
from solvers.errors import printable
from solvers.plurals import counted

_COMPILER_LINES = 12


def is_as_wanted(record: JudgeRecord) -> bool:
    if record["expected_verdict"] is None:
        return record["verdict"] == Verdict.ACCEPTED
    return record["broken_promise"] is None


def report_lines(judging: Judging, width: int) -> Iterator[str]:
    records = judging.records
    yield from matrix(records, width)
    unwanted = [record for record in records if not is_as_wanted(record)]
    for record in unwanted:
        yield ""
        yield from map(printable, _failure(judging, record))
    if not judging.words.programs:
        kept, all = len(records) - len(unwanted), counted(len(records), "submission")
        yield from ("", f"{kept:,} of {all} got the promised verdict")


def _failure(judging: Judging, record: JudgeRecord) -> Iterator[str]:
    program, failure = record["program"], record["first_failure"]
    if record["broken_promise"]:
        yield f"{program}: {record['broken_promise']}"
    if record["error"] is not None:
        lines = record["error"].expandtabs().splitlines()
        yield f"{program}: does not compile"
        yield from (f"  | {printable(line, 200)}" for line in lines[:_COMPILER_LINES])
        yield from ["  | ..."] * (len(lines) > _COMPILER_LINES)
    elif failure:
        test = record["tests"][failure["test"] - 1]
        why = (test["why"] or "").split("\n")
        yield f"{program}: {test['verdict']} on {test['file']}: {why[0]}"
        yield from (f"  {line}" for line in (*why[1:], *stderr_lines(test["stderr"])))
        if failure["holds_many_cases"] and (command := _check_command(judging, record)):
            yield f"  To find the case: {command}"
        elif judging.testbed is None or judging.testbed.upload:
            yield f"  To get the input: casemill case {record['job']} {failure['test']}"


def _check_command(judging: Judging, record: JudgeRecord) -> str | None:
    """None where `check` could not be given the same files or rules."""
    testbed, words, failure = judging.testbed, judging.words, record["first_failure"]
    assert failure
    if testbed is None:
        return None
    entry, tree = testbed.suite.entries[failure["test"] - 1], testbed.suite.tree
    rules = _flags_as_typed(judging, testbed.suite.package, entry.flags)
    if rules is None or entry.answer is None or entry.arguments or testbed.upload:
        return None
    program = (
        record["program"] if words.programs else tree.place(f"submissions/{record['program']}")
    )
    file, answer = tree.place(entry.file), tree.place(entry.answer)
    command = ["casemill", "check", *[words.tests] * (testbed.format is not None)]
    command += [file, "--program", program, "--expect", answer, *rules]
    if judging.options.language:
        command += ["--language", judging.options.language]
    command += limit_flags(record["verdict"], record["time_limit"], record["memory_limit"])
    if not Path(words.tests).is_file():
        return shlex.join(command)
    folder = f"{words.tests.removesuffix('.zip')}.files"
    unzip = ["unzip", "-qo", words.tests, "-d", folder]
    moved = (word.replace(f"{words.tests}/", f"{folder}/", 1) for word in command)
    return f"{shlex.join(unzip)} && {shlex.join(moved)}"


def _flags_as_typed(
    judging: Judging, package: Package | None, flags: tuple[str, ...]
) -> list[str] | None:
    given = judging.options
    if judging.words.interactor:
        return None
    if checker := judging.words.checker:
        style = ["--checker-style", given.checker_style] if given.checker_style else []
        return ["--checker", checker, *style]
    tolerance, ignore_case = given.tolerance, given.ignore_case
    if package and (validators := package.validators()):
        (path, code), *others = validators.items()
        place = package.tree.place(path)
        usable = isinstance(code, SourceCode) and not (others or flags)
        return ["--checker", place, "--checker-style", "kattis"] if usable else None
    if package:
        own = DefaultValidator.from_flags(flags).rules.overridden(tolerance, ignore_case)
        tolerance, ignore_case = own.tolerance, own.ignore_case
    return comparison_flags(tolerance, ignore_case=ignore_case)
