"""What `judge` prints for people: the matrix, and below it each program's first failure."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path

from casemill.check_command import check_command
from casemill.cli.judge_jobs import JudgeArguments
from casemill.cli.matrix import group_scores, matrix
from casemill.service.problem_tests import ProblemTests
from casemill_core.grading.differences import stderr_lines
from casemill_core.grading.report import Report, is_as_wanted
from casemill_core.grading.rules import Rules
from solvers.errors import printable
from solvers.plurals import counted

_COMPILER_LINES = 12


def report_lines(
    given: JudgeArguments, tests: ProblemTests | None, records: list[Report], width: int
) -> Iterator[str]:
    yield from matrix(records, width)
    yield from group_scores(records)
    unwanted = [record for record in records if not is_as_wanted(record)]
    for record in unwanted:
        yield ""
        yield from map(printable, _failure(given, tests, record))
    if not (given.programs or given.each):
        kept, all = len(records) - len(unwanted), counted(len(records), "submission")
        yield from ("", f"{kept:,} of {all} got the promised verdict")


def _failure(given: JudgeArguments, tests: ProblemTests | None, record: Report) -> Iterator[str]:
    program, failure = record["program"], record["first_failure"]
    if record["broken_promise"]:
        yield f"{program}: {record['broken_promise']}"
    if record["job"] is None:
        yield f"{program}: {record['error']}"
    elif record["error"] is not None:
        lines = record["error"].expandtabs().splitlines()
        yield f"{program}: does not compile"
        yield from (f"  | {printable(line, 200)}" for line in lines[:_COMPILER_LINES])
        yield from ["  | ..."] * (len(lines) > _COMPILER_LINES)
    elif failure:
        test = record["tests"][failure["test"] - 1]
        why = (test["why"] or "").split("\n")
        yield f"{program}: {test['verdict']} on {test['file']}: {why[0]}"
        yield from (f"  {line}" for line in (*why[1:], *stderr_lines(test["stderr"])))
        yield from (f"  {line}" for line in (test["exchange"] or "").splitlines())
        if failure["holds_many_cases"] and (command := _check_command(given, tests, record)):
            yield f"  To find the case: {command}"
        elif (tests is None or tests.upload) and "secret" not in test:
            yield f"  To get the input: casemill case {record['job']} {failure['test']}"


def _check_command(given: JudgeArguments, tests: ProblemTests | None, record: Report) -> str | None:
    """None where `check` could not be given the same files or rules."""
    failure = record["first_failure"]
    assert failure
    if tests is None or tests.upload or given.each:
        return None
    program, package, tree = record["program"], tests.suite.package, tests.suite.tree
    if package and not given.programs:
        program = tree.place(next(each.path for each in package.examples() if each.name == program))
    command = check_command(
        record,
        tests.suite.entries[failure["test"] - 1],
        program=program,
        pack=given.tests if tests.format is not None else None,
        rules=Rules.from_data({**tests.rules, **given.options.given()}),
        checker=given.judges.get("checker"),
        package_style=package.procedure.style if package else None,
        validators=package.validator_sources() if package else (),
        place=tree.place,
    )
    if command is None:
        return None
    if given.options.language:
        command += ["--language", given.options.language]
    if not Path(given.tests).is_file():
        return shlex.join(command)
    folder = f"{given.tests.removesuffix('.zip')}.files"
    unzip = ["unzip", "-qo", given.tests, "-d", folder]
    moved = (word.replace(f"{given.tests}/", f"{folder}/", 1) for word in command)
    return f"{shlex.join(unzip)} && {shlex.join(moved)}"
