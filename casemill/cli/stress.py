"""`stress`: find a small input on which a program is wrong."""

from __future__ import annotations

import math
import random
import sys
import time

import click
from rich.console import Console

from casemill.cli import flags
from casemill.cli.check_flags import (
    PROGRAM_SECONDS,
    finite,
    ignore_case_flag,
    tolerance_flag,
    users_program,
)
from casemill.cli.destinations import check_writable, output_to
from casemill.cli.problems import choose_problem
from casemill.cli.text import note
from casemill.errors import BadProblemError, CasemillError, ExitCode
from casemill.options import check_limits
from casemill.settings import Settings
from solvers.errors import printable
from solvers.judging.differences import stderr_lines
from solvers.judging.judge import Reference
from solvers.judging.rules import Rules
from solvers.judging.stress.search import Fault, Search
from solvers.judging.stress.shrinking import Shrinker
from solvers.judging.trial import Trial
from solvers.judging.verdict import Verdict
from solvers.limits import Limits
from solvers.plurals import counted

_DEFAULT_SECONDS = 30
_ANSWER_LINES = 10


@click.command()
@click.argument("problem")
@click.option("--program", required=True, metavar="CMD", help="The command to test.")
@click.option("--seed", type=int, metavar="K", help="Repeats a search. Random by default.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    callback=finite,
    metavar="S",
    help=f"How long to search. {_DEFAULT_SECONDS} by default.",
)
@click.option("--cases", type=click.IntRange(1), metavar="N", help="Stop after about N cases.")
@click.option("--size", type=click.IntRange(1), metavar="SIDE", help="The largest size to try.")
@tolerance_flag
@ignore_case_flag
@flags.time_limit
@flags.memory_limit
@click.option("-o", "--output", metavar="OUT", help="Write the input to this file.")
def stress(
    problem: str,
    program: str,
    seed: int | None,
    seconds: float | None,
    cases: int | None,
    size: int | None,
    time_limit: float | None,
    memory_limit: float | None,
    tolerance: float | None,
    ignore_case: bool,
    output: str | None,
) -> ExitCode:
    """Print a small input on which a program is wrong.

    Exits 1 if there is one, and 0 if none was found. The program is not sandboxed.
    """
    check_limits(time_limit, memory_limit)
    check_writable(output)
    chosen = choose_problem(problem, Settings.from_env())
    if not chosen.can_solve:
        raise BadProblemError(f"{chosen.name} has no solver to compare with")
    rules = Rules(chosen, tolerance, ignore_case)
    Reference(rules, from_file=False).prepare()
    limits = Limits(time_limit or PROGRAM_SECONDS, memory_limit)
    seed = random.randrange(10**6) if seed is None else seed
    deadline = time.monotonic() + (seconds or (math.inf if cases else _DEFAULT_SECONDS))
    console = Console(stderr=True, quiet=not sys.stderr.isatty())

    trial = Trial(users_program(program), rules, limits)
    search = Search(trial, seed, size)
    try:
        fault = _search(search, deadline, cases or math.inf, console)
    except KeyboardInterrupt:
        note(f"interrupted; no fault in {_tried(search)} (seed {seed})")
        raise
    if fault is None:
        note(f"no fault in {_tried(search)} (seed {seed})")
        return ExitCode.OK
    if fault.outcome.verdict is Verdict.JUDGE_ERROR:
        remark = next(iter(fault.outcome.comparison.bad.values())).remark
        raise CasemillError(f"{remark} (seed {seed})")
    shrinker, code = Shrinker(trial, fault), ExitCode.CASE_FAILED
    try:
        with console.status("found a fault; shrinking it"):
            shrinker.shrink()
    except KeyboardInterrupt:
        code = ExitCode.INTERRUPTED

    best = shrinker.best
    with output_to(output) as stream:
        stream.writelines(chosen.write((bytes(c.case) for c in best.cases), len(best.cases)))
    for line in _account(best, rules):
        note(line)
    if not shrinker.finished:
        note("shrinking was cut short, so a smaller input may fail too")
    note(f"found after {_tried(search)}, with seed {seed}")
    return code


def _search(search: Search, deadline: float, most: float, console: Console) -> Fault | None:
    with console.status("searching") as status:
        while not search.cases_tried or (search.cases_tried < most and time.monotonic() < deadline):
            if fault := search.step():
                return fault
            status.update(f"no fault in {_tried(search)}")
    return None


def _tried(search: Search) -> str:
    return f"{counted(search.cases_tried, 'case')} up to size {search.largest_tried}"


def _account(fault: Fault, rules: Rules) -> list[str]:
    outcome, comparison = fault.outcome, fault.outcome.comparison
    error = outcome.detail.error and f"the program {outcome.detail.error}"
    remarks = [error, comparison.fault, *(f.remark for f in comparison.bad.values())]
    if not fault.steady:
        head = f"{outcome.verdict}, but right on a second run: is something uninitialised?"
    elif len(fault.cases) > 1 and (comparison.bad or outcome.detail.error):
        head = f"{Verdict.LEFTOVER_STATE}: each of these {len(fault.cases)} cases is right alone"
    else:
        head = outcome.verdict.value
    expected = rules.problem.join([case.expected for case in fault.cases])
    return [
        head,
        *(f"  {remark}" for remark in list(filter(None, remarks))[:3]),
        *_block("expected:", expected),
        *_block("got:", outcome.printed.rstrip() or "(nothing)"),
        *(f"  {line}" for line in stderr_lines(outcome.detail.stderr)),
    ]


def _block(title: str, text: str) -> list[str]:
    lines = [printable(line, 200) for line in text.rstrip().split("\n", _ANSWER_LINES)]
    if len(lines) > _ANSWER_LINES:
        lines[-1] = "..."
    return [f"  {'' if n else title:9} {line}".rstrip() for n, line in enumerate(lines)]
