"""`check`: which cases of an output or a program are wrong or slow."""

from __future__ import annotations

from dataclasses import replace

import click

from casemill.cli import check_flags, flags
from casemill.cli.pairing import pair
from casemill.cli.reports import print_reports
from casemill.cli.text import print_json
from casemill.errors import ExitCode, UsageError
from casemill.settings import Settings
from casemill_core.diagnosis.report import all_is_well
from casemill_core.options import PROGRAM_SECONDS, Options


@click.command()
@click.argument("words", nargs=-1, metavar="[PROBLEM] FILE")
@click.option("--output", metavar="OUT", help="Compare this output file, case by case.")
@click.option(
    "--program", "programs", multiple=True, metavar="CMD", help="Test this command or source file."
)
@click.option("--expect", metavar="ANS", help="The right answers; by default the solver's.")
@flags.checker
@flags.options_of("check", without=flags.OF_ONE_JOB)
@click.option(
    "--remote", is_flag=True, help="Send the source files to the shared workers and their sandbox."
)
@flags.concurrency
@flags.as_json
def check(
    words: tuple[str, ...],
    output: str | None,
    programs: tuple[str, ...],
    expect: str | None,
    checker: str | None,
    remote: bool,
    concurrency: int | None,
    as_json: bool,
    options: Options,
) -> ExitCode:
    """Name the cases that an output or a program gets wrong.

    PROBLEM gives the right answers: a name, a pack, or a solution's source file. With --expect it
    may be left out. FILE may be a folder or zip of tests. A program gets 10 s for a case by
    default, or the file's limit. Without --remote, its limits guard against accidents; they
    are no sandbox.
    """
    from casemill.cli.check_jobs import CheckWords, run_checks

    if len(words) not in (1, 2):
        raise UsageError("give PROBLEM and FILE, or FILE alone with --expect")
    problem, file = (None, *words)[-2], words[-1]
    program = check_flags.the_last(programs)
    if program is not None:
        seconds = options.time_limit or options.file_time_limit or PROGRAM_SECONDS
        options = replace(options, time_limit=seconds)
    pairings = pair(file, output, expect, has_program=program is not None)
    given = CheckWords(problem, program, checker)
    records = run_checks(
        Settings.from_env(), given, pairings, options, concurrency, private=not remote
    )
    is_test_set = pairings[0].file.relative is not None
    if as_json:
        print_json(records if is_test_set else records[0])
    else:
        print_reports(records, is_test_set=is_test_set)
    return ExitCode.OK if all(map(all_is_well, records)) else ExitCode.CASE_FAILED
