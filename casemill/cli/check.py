"""`check`: which cases of an output or a program are wrong or slow."""

from __future__ import annotations

from typing import Any

import click

from casemill.cli import check_flags, flags
from casemill.cli.pairing import pair
from casemill.cli.reports import print_reports
from casemill.cli.text import print_json
from casemill.errors import ExitCode, UsageError
from casemill.options import CheckOptions, JobOptions
from casemill.settings import Settings
from casemill_core.diagnosis.report import all_is_well


@click.command()
@click.argument("words", nargs=-1, metavar="[PROBLEM] FILE")
@click.option("--output", metavar="OUT", help="Compare this output file, case by case.")
@click.option(
    "--program", "programs", multiple=True, metavar="CMD", help="Test this command or source file."
)
@click.option("--expect", metavar="ANS", help="The right answers; by default the solver's.")
@check_flags.comparison
@flags.language
@flags.time_limit
@flags.memory_limit
@check_flags.file_time_limit
@check_flags.solver_time_limit
@flags.isolate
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
    language: str | None,
    time_limit: float | None,
    memory_limit: float | None,
    isolate: bool,
    remote: bool,
    concurrency: int | None,
    as_json: bool,
    **rules: Any,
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
        time_limit = time_limit or rules["file_time_limit"] or check_flags.PROGRAM_SECONDS
    options = JobOptions(
        "check",
        time_limit=time_limit,
        memory_limit=memory_limit,
        private=not remote,
        isolate=isolate,
        language=language,
        check=CheckOptions(**rules),
    )
    pairings = pair(file, output, expect, has_program=program is not None)
    given = CheckWords(problem, program, checker)
    records = run_checks(Settings.from_env(), given, pairings, options, concurrency)
    is_test_set = pairings[0].file.relative is not None
    if as_json:
        print_json(records if is_test_set else records[0])
    else:
        print_reports(records, is_test_set=is_test_set)
    return ExitCode.OK if all(map(all_is_well, records)) else ExitCode.CASE_FAILED
