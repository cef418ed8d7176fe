"""`judge`: the verdicts and times of many programs on many tests."""

from __future__ import annotations

import shutil
from typing import Any

import click

from casemill.cli import check_flags, flags
from casemill.cli.text import print_json
from casemill.errors import ExitCode
from casemill.options import CheckOptions, JobOptions
from casemill.settings import Settings


@click.command()
@click.argument("tests")
@click.argument("programs", nargs=-1, metavar="[PROGRAM]...")
@click.option("--stop-early", is_flag=True, help="Skip a program's tests after its first failure.")
@check_flags.comparison
@flags.language
@flags.time_limit
@flags.memory_limit
@check_flags.file_time_limit
@flags.local
@flags.concurrency
@flags.as_json
def judge(
    tests: str,
    programs: tuple[str, ...],
    stop_early: bool,
    checker: str | None,
    language: str | None,
    time_limit: float | None,
    memory_limit: float | None,
    local: bool,
    concurrency: int | None,
    as_json: bool,
    **rules: Any,
) -> ExitCode:
    """Run each program on each test file, and print their verdicts and times.

    TESTS is a folder or zip of tests, a pack with tests, a Kattis package or a published name. A
    PROGRAM is a source file or a command. With a package and no program, its submissions are run,
    and each must get the verdict that its folder promises.

    Each test is run whole, and gets 10 s by default. Outputs are compared by tokens.
    """
    from casemill.cli.judge_jobs import JudgeWords, run_judging
    from casemill.cli.judge_report import is_as_wanted, report_lines

    options = JobOptions(
        "judge",
        time_limit=time_limit,
        memory_limit=memory_limit,
        private=local,
        language=language,
        stop_early=stop_early,
        check=CheckOptions(**rules),
    )
    words = JudgeWords(tests, programs, checker)
    judging = run_judging(Settings.from_env(), words, options, concurrency)
    if as_json:
        print_json(judging.records)
    else:
        print(*report_lines(judging, shutil.get_terminal_size((100, 24)).columns), sep="\n")
    return ExitCode.OK if all(map(is_as_wanted, judging.records)) else ExitCode.CASE_FAILED
