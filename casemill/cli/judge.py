"""`judge`: the verdicts and times of many programs on many tests."""

from __future__ import annotations

import shutil
from pathlib import Path

import click

from casemill.cli import flags
from casemill.cli.text import note, print_csv, print_json
from casemill.errors import ExitCode, UsageError
from casemill_core.options import Options


@click.command()
@click.argument("tests")
@click.argument("programs", nargs=-1, metavar="[PROGRAM]...")
@click.option(
    "--each",
    type=click.Path(exists=True, path_type=Path),
    metavar="DIR|ZIP",
    help="Judge every file, folder or zip in it as one person's program.",
)
@flags.checker
@flags.interactor
@flags.options_of("judge", without=flags.OF_ONE_JOB)
@flags.local
@flags.concurrency
@flags.output_format
def judge(
    tests: str,
    programs: tuple[str, ...],
    each: Path | None,
    checker: str | None,
    interactor: str | None,
    local: bool,
    concurrency: int | None,
    form: str,
    options: Options,
) -> ExitCode:
    """Run each program on each test file, and print their verdicts and times.

    TESTS is a folder or zip of tests, a pack with tests, a Kattis or Polygon package, or a
    published name. A PROGRAM is a source file or a command. A package with no program is checked:
    its validators, its submissions against their promises, and its time limit.

    Each test is run whole, and gets 10 s by default. Outputs are compared by tokens.
    """
    from casemill.cli.judge_jobs import JudgeArguments, run_judging
    from casemill.cli.judge_report import report_lines
    from casemill.cli.matrix import spreadsheet
    from casemill_core.grading.report import is_as_wanted

    if each and programs:
        raise UsageError("--each takes one folder or zip in place of any PROGRAM")
    judges = {"checker": checker, "interactor": interactor}
    given = JudgeArguments(
        tests=tests,
        programs=programs,
        each=each,
        judges={role: word for role, word in judges.items() if word is not None},
        options=options,
        local=local,
        concurrency=concurrency,
    )
    found, records, faults = run_judging(given)
    if form == "json":
        print_json(records)
    elif form == "csv":
        print_csv(*spreadsheet(records))
        for record in records:
            if record["job"] is None:
                note(f"{record['program']}: {record['error']}")
    else:
        width = shutil.get_terminal_size((100, 24)).columns
        print(*report_lines(given, found, records, width), sep="\n")
    for fault in faults:
        note(fault)
    return ExitCode.OK if all(map(is_as_wanted, records)) and not faults else ExitCode.CASE_FAILED
