"""`check`: which cases of an output or a program are wrong or slow."""

import click

from casemill.cli import flags
from casemill.cli.check_flags import PROGRAM_SECONDS, ignore_case_flag, tolerance_flag
from casemill.cli.pairing import pair
from casemill.cli.reports import faults, print_overview, summary
from casemill.cli.text import note, print_json
from casemill.errors import ExitCode
from casemill.options import check_limits
from casemill.settings import Settings
from solvers.errors import printable
from solvers.judging.report import all_is_well
from solvers.limits import Limits


@click.command()
@click.argument("problem")
@click.argument("file")
@click.option("--output", metavar="OUT", help="Compare this output file, case by case.")
@click.option("--program", metavar="CMD", help="Run this on each case, then on all that passed.")
@click.option("--expect", metavar="ANS", help="The right answers; by default the solver's.")
@tolerance_flag
@ignore_case_flag
@flags.time_limit
@flags.memory_limit
@flags.concurrency
@flags.as_json
def check(
    problem: str,
    file: str,
    output: str | None,
    program: str | None,
    expect: str | None,
    tolerance: float | None,
    ignore_case: bool,
    time_limit: float | None,
    memory_limit: float | None,
    concurrency: int | None,
    as_json: bool,
) -> ExitCode:
    """Name the cases that an output or a program gets wrong.

    FILE may be a folder or zip of *.in files, each with its .ans or .out. A program gets 10 s for
    a case by default. Its limits guard against accidents; they are no sandbox.
    """
    from casemill.cli.checks import CheckOptions, Checks
    from casemill.service.jobs import Service

    check_limits(time_limit, memory_limit)
    if program is not None:
        time_limit = time_limit or PROGRAM_SECONDS
    pairings = pair(file, output, expect, has_program=program is not None)
    limits = Limits(time_limit, memory_limit)
    options = CheckOptions(problem, program, limits, tolerance, ignore_case, concurrency)
    with Service(Settings.from_env()) as service:
        checked = Checks(service, options).run(pairings)

    records = [record for record, _ in checked]
    is_test_set = pairings[0].file.relative is not None
    if as_json:
        print_json(records if is_test_set else records[0])
    else:
        for record, rules in checked:
            if not all_is_well(record):
                print(
                    *map(printable, faults(record, rules)), sep="\n", end="\n" * (1 + is_test_set)
                )
            elif not is_test_set:
                note(summary(record))
        if is_test_set:
            print_overview(records)
    return ExitCode.OK if all(map(all_is_well, records)) else ExitCode.CASE_FAILED
