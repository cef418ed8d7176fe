"""`check`: which cases of an output or a program are wrong or slow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import click

from casemill.cli import flags
from casemill.cli.driver import Driver
from casemill.cli.pairing import pair
from casemill.cli.problems import is_pack_folder, solver_code
from casemill.cli.programs import can_travel, languages_for, users_code
from casemill.cli.reports import print_reports
from casemill.cli.text import note, print_json
from casemill.errors import ExitCode, UsageError
from casemill.service.requests import JobRequest
from casemill.settings import Settings
from casemill_core.execution.program import Program
from casemill_core.grading.report import is_as_wanted
from casemill_core.options import Options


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
    if len(words) not in (1, 2):
        raise UsageError("give PROBLEM and FILE, or FILE alone with --expect")
    problem, file = (None, *words)[-2], words[-1]
    if len(programs) > 1:
        note("note: only the last --program is checked; `casemill judge` takes several")
    program, settings = programs[-1] if programs else None, Settings.from_env()
    pairings = pair(file, output, expect, has_program=program is not None)
    roles = {"program": program, "solver": problem, "checker": checker}
    code = _code(roles, options.language, settings, list(filter(None, (file, expect))))
    if remote:
        can_travel(code.values(), required=True)
    problem = None if "solver" in code else problem
    if remote and settings.server_url and problem and is_pack_folder(problem):
        raise UsageError(
            f"{problem} is a pack on this machine, which the server does not have; "
            f"`casemill publish {problem}` stores it under a name"
        )
    common = JobRequest(
        options=options,
        problem=problem,
        code=code,
        local=() if remote else code,
        private=not remote,
    )
    requests = [replace(common, files=each) for each in pairings]
    with Driver(settings, local=not remote, concurrency=concurrency) as driver:
        records = driver.reports(driver.run(requests, own=not remote))
    is_test_set = pairings[0]["file"].relative is not None
    if as_json:
        print_json(records if is_test_set else records[0])
    else:
        print_reports(records, is_test_set=is_test_set)
    return ExitCode.OK if all(map(is_as_wanted, records)) else ExitCode.CASE_FAILED


def _code(
    words: Mapping[str, str | None], language: str | None, settings: Settings, tests: Sequence[str]
) -> dict[str, Program]:
    """By role. PROBLEM is the solver only if it is a source file or an executable."""
    code: dict[str, Program] = {}
    languages = languages_for(language, *words.values())
    for (role, word), named in zip(words.items(), languages, strict=True):
        if word is not None and role != "solver":
            code[role] = users_code(f"--{role}", word, named, tests)
        elif word is not None and (solver := solver_code(word, settings, named, tests)):
            code[role] = solver
    return code
