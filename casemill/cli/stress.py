"""`stress`: find a small input on which a program is wrong."""

from __future__ import annotations

import math
import random
import sys
import time

import click
from rich.console import Console

from casemill.cli import flags
from casemill.cli.destinations import check_writable, output_to
from casemill.cli.problems import choose_problem, solver_code
from casemill.cli.programs import languages_for, users_code
from casemill.cli.text import note
from casemill.errors import BadProblemError, CasemillError, ExitCode, UsageError
from casemill.settings import Settings
from casemill_core.diagnosis.answers import silence
from casemill_core.diagnosis.program_solver import ProgramSolver
from casemill_core.diagnosis.reference import DEFAULT_SECONDS
from casemill_core.diagnosis.stress.search import Counterexample
from casemill_core.diagnosis.stress.session import Stress, StressSettings
from casemill_core.diagnosis.stress.shrinking import Shrinker
from casemill_core.execution.executable import Executable
from casemill_core.execution.program import CompileError
from casemill_core.formats.format import Format
from casemill_core.formats.text_format import ONE_CASE
from casemill_core.grading.differences import difference, stderr_lines
from casemill_core.grading.result import Verdict
from casemill_core.grading.rules import Rules
from casemill_core.grading.text import legible, text_of
from casemill_core.options import PROGRAM_SECONDS, Options
from casemill_core.problems.packs.base import as_pack, format_of, solver_of
from casemill_core.solver import Solver
from solvers.errors import printable
from solvers.limits import Limits
from solvers.plurals import counted
from solvers.problem import Problem

_DEFAULT_SECONDS = 30
_ANSWER_LINES = 10
_LINE_WIDTH = 200
_MOST_INPUT_BYTES = 64 << 10


@click.command()
@click.argument("problem")
@click.option("--program", required=True, metavar="CMD", help="The command or source file to test.")
@click.option("--generator", metavar="CMD", help="Prints an input, given a seed as its argument.")
@click.option("--seed", type=int, metavar="K", help="Repeats a search. Random by default.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, math.inf, min_open=True, max_open=True),
    metavar="S",
    help=f"How long to search. {_DEFAULT_SECONDS} by default.",
)
@click.option("--cases", type=click.IntRange(1), metavar="N", help="Stop after about N cases.")
@click.option("--size", type=click.IntRange(1), metavar="SIDE", help="The largest size to try.")
@flags.checker
@flags.options_of("check", without=(*flags.OF_ONE_JOB, "file_time_limit", "isolate"))
@click.option("-o", "--output", metavar="OUT", help="Write the input to this file.")
def stress(
    problem: str,
    program: str,
    generator: str | None,
    checker: str | None,
    seed: int | None,
    seconds: float | None,
    cases: int | None,
    size: int | None,
    output: str | None,
    options: Options,
) -> ExitCode:
    """Print a small input on which a program is wrong.

    PROBLEM gives the right answers: a name, a pack, or a solution's source file, which needs
    --generator. Exits 1 if there is such an input, and 0 if none was found. Nothing is sandboxed.
    """
    if seconds and not math.isfinite(seconds):
        raise UsageError("--seconds must be a finite number")
    check_writable(output)
    of_program, of_solver, of_generator, of_checker = languages_for(
        options.language, program, problem, generator, checker
    )
    chosen, format, solver = _reference(problem, of_solver, has_generator=generator is not None)
    try:
        tested = _built("--program", program, of_program)
    except CompileError as error:
        click.echo(f"{Verdict.COMPILE_ERROR}: {error}", err=True)
        return ExitCode.CASE_FAILED
    pack = as_pack(chosen)
    own_checker = pack.helper("checker") if pack and checker is None else None
    settings = StressSettings(
        program=tested,
        generator=None if generator is None else _built("--generator", generator, of_generator),
        checker=own_checker if checker is None else _built("--checker", checker, of_checker),
        rules=Rules.from_data(options.with_defaults(pack.rules if pack else {}).given()),
        limits=Limits(options.time_limit or PROGRAM_SECONDS, options.memory_limit),
        solver_seconds=options.solver_time_limit or DEFAULT_SECONDS,
        seed=random.randrange(10**6) if seed is None else seed,
        size=size,
    )
    session = Stress(chosen, format, solver, settings)
    console = Console(stderr=True, quiet=not sys.stderr.isatty())
    deadline = time.monotonic() + (seconds or (math.inf if cases else _DEFAULT_SECONDS))
    try:
        found = _search(session, deadline, cases or math.inf, console)
    except KeyboardInterrupt:
        note(f"interrupted; no fault in {_tried(session)} (seed {settings.seed})")
        raise
    if found is None:
        if doubt := session.search.doubt():
            raise BadProblemError(f"nothing was tested: {doubt}")
        note(f"no fault in {_tried(session)} (seed {settings.seed})")
        return ExitCode.OK
    if found.result.verdict is Verdict.JUDGE_ERROR:
        remark = next(iter(found.result.findings.bad.values())).reason
        raise CasemillError(f"{Verdict.JUDGE_ERROR}: {remark} (seed {settings.seed})")
    ending = f"found after {_tried(session)}, with seed {settings.seed}"
    code = _shrink_and_report(session, found, output, console)
    note(ending)
    return code


def _reference(
    word: str, language: str | None, has_generator: bool
) -> tuple[Problem | None, Format, Solver]:
    """With no pack, the reference and the program get whole files, whatever those hold."""
    settings = Settings.from_env()
    if (code := solver_code(word, settings, language)) is not None:
        if not has_generator:
            raise UsageError("give --generator: a program that prints an input, given a seed")
        return None, ONE_CASE, ProgramSolver(code.build(), ONE_CASE)
    problem = choose_problem(word, settings)
    if not problem.can_solve:
        raise BadProblemError(f"{problem.name} has no solver to compare with")
    return problem, format_of(problem), solver_of(problem, isolate=True)


def _built(flag: str, word: str, language: str | None) -> Executable:
    return users_code(flag, word, language).build()


def _search(
    session: Stress, deadline: float, most: float, console: Console
) -> Counterexample | None:
    search = session.search
    with console.status("searching") as status:
        while not search.samples or (search.cases_tried < most and time.monotonic() < deadline):
            if found := search.step():
                return found
            status.update(f"no fault in {_tried(session)}")
    return None


def _shrink_and_report(
    session: Stress, found: Counterexample, output: str | None, console: Console
) -> ExitCode:
    shrinker, code, right_alone = Shrinker(found, session.search.reference), ExitCode.CASE_FAILED, 0
    try:
        with console.status("found a fault; shrinking it"):
            smaller = session.smaller(found)
            shrinker.shrink(session.fewer)
            found = shrinker.best
            shrinker.shrink(smaller)
            right_alone = session.cases_right_alone(shrinker.best)
    except KeyboardInterrupt:
        code = ExitCode.INTERRUPTED
    best = shrinker.best
    with output_to(output) as stream:
        stream.write(best.file)
    for line in _account(best, right_alone):
        note(line)
    if session.shrinks_by_layout and best.file != found.file:
        how = f"as {session.layout.describe()}" if session.layout else "by its layout"
        note(f"it was shrunk {how}, which may break the statement's bounds; before that it was:")
        lines = legible(text_of(found.file[:_MOST_INPUT_BYTES])).rstrip("\n").split("\n")
        click.echo("\n".join("\t".join(map(printable, x.split("\t"))) for x in lines), err=True)
        if len(found.file) > _MOST_INPUT_BYTES:
            note(f"... and {len(found.file) - _MOST_INPUT_BYTES:,} more bytes")
    elif not session.has_pack and session.layout is None and shrinker.finished:
        note("no layout fits all of the generator's files, so this one was not shrunk")
    if not shrinker.finished:
        note("shrinking was cut short, so a smaller input may fail too")
    return code


def _tried(session: Stress) -> str:
    search = session.search
    unit = "case" if session.has_pack else "file"
    return f"{counted(search.cases_tried, unit)} {search.supply.origin()}"


def _account(found: Counterexample, right_alone: int) -> list[str]:
    result, findings, trial = found.result, found.result.findings, found.trial
    expected = trial.format.join([case.expected for case in found.cases])
    printed = "" if result.error else text_of(result.run.output).rstrip()
    remarks = [result.error and f"the program {result.error}", findings.fault]
    remarks += [finding.reason for finding in findings.bad.values()]
    if result.run.written:
        remarks.append(f"the program {silence(result.run)}")
    lines = expected.splitlines()
    if printed and (len(lines) > _ANSWER_LINES or any(len(line) > _LINE_WIDTH for line in lines)):
        remarks.append(difference(expected, printed, trial.rules))
    if not found.steady:
        head = f"{result.verdict}, but right on a second run: is something uninitialised?"
    elif right_alone:
        head = f"{Verdict.LEFTOVER_STATE}: each of these {right_alone} cases is right alone"
    else:
        head = result.verdict.value
    return [
        head,
        *(f"  {printable(remark)}" for remark in list(filter(None, remarks))[:3]),
        *_block("expected:", expected if expected.strip() else "(nothing)"),
        *_block("got:", printed or "(nothing)"),
        *(f"  {line}" for line in stderr_lines(result.run.detail.stderr)),
    ]


def _block(title: str, text: str) -> list[str]:
    lines = [
        printable(line, _LINE_WIDTH) for line in legible(text).rstrip().split("\n", _ANSWER_LINES)
    ]
    if len(lines) > _ANSWER_LINES:
        lines[-1] = "..."
    return [f"  {'' if n else title:9} {line}".rstrip() for n, line in enumerate(lines)]
