"""`validate`: what a file holds, or why it is refused."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

import click

from casemill.cli.files import Input, inputs, open_source
from casemill.cli.problems import choose_problem
from casemill.cli.text import note, note_lines, print_json
from casemill.errors import BadInputError, BadProblemError, ExitCode
from casemill.settings import Settings
from casemill_core.errors import FileError
from solvers.batch import Batch
from solvers.errors import InputError, printable
from solvers.grid.case import sides_of
from solvers.grid.problem import GridProblem
from solvers.grid.strict import StrictReading
from solvers.plurals import counted
from solvers.problem import Problem
from solvers.source import Source


@dataclass
class Complaint:
    line: int | None
    case: int | None
    message: str


@dataclass
class Validation:
    """The JSON record. `cases` and `sizes` are None for a file that cannot be read."""

    file: str
    problem: str | None = None
    valid: bool = False
    cases: int | None = None
    #: The `min` and `max` of `rows` and `columns` or, for a problem with no grid, of `bytes`.
    sizes: dict[str, dict[str, int]] | None = None
    errors: list[Complaint] = field(default_factory=list)
    unlisted_errors: int = 0


@click.command()
@click.argument("problem")
@click.argument("file")
@click.option("--strict", is_flag=True, help="Enforce the statement's bounds and exact layout.")
@click.option("--json", "as_json", is_flag=True, help="Print a record, also for a bad file.")
def validate(problem: str, file: str, strict: bool, as_json: bool) -> ExitCode:
    """Read a file without solving it, and say what it holds.

    FILE may be a folder or a zip of *.in files. Exits 2 if any is refused.
    """
    settings, files = Settings.from_env(), inputs(file)
    named = None if problem == "auto" else choose_problem(problem, settings)
    reports = []
    for each in files:
        reports.append(_examine(named, each, settings, strict))
        if not as_json:
            _print(reports[-1])
    is_set = files[0].relative is not None
    refused = sum(not report.valid for report in reports)
    if as_json:
        records = [asdict(report) for report in reports]
        print_json(records if is_set else records[0])
    elif is_set and refused:
        note(f"{refused:,} of {counted(len(files), 'file')} refused")
    return ExitCode.BAD_USAGE if refused else ExitCode.OK


def _examine(named: Problem | None, file: Input, settings: Settings, strict: bool) -> Validation:
    report = Validation(file.name)
    try:
        with open_source(file, settings) as source:
            problem = named or choose_problem("auto", settings, source)
            report.problem = problem.name
            if strict:
                _read_strictly(problem, source, report)
            else:
                _measure(problem, problem.read(source), report)
    except (InputError, BadInputError) as error:
        report.errors.append(Complaint(error.line, error.case, str(error)))
    except FileError as error:
        report.errors.append(Complaint(None, None, str(error)))
    report.valid = not report.errors
    return report


def _read_strictly(problem: Problem, source: Source, report: Validation) -> None:
    if not isinstance(problem, GridProblem):
        raise BadProblemError(
            f"--strict needs a statement's bounds, which {problem.name} does not have; leave it out"
        )
    reading = StrictReading(problem, source)
    try:
        _measure(problem, reading.batches(), report)
    finally:
        for line, case, reason in reading.breaches:
            message = str(InputError(reason, file=source.name, line=line, case=case))
            report.errors.append(Complaint(line, case, message))
        report.unlisted_errors = reading.count - len(reading.breaches)


def _measure(problem: Problem, batches: Iterable[Batch], report: Validation) -> None:
    cases = 0
    sizes: dict[str, dict[str, int]] = {}
    for batch in batches:
        cases += len(batch)
        if isinstance(problem, GridProblem):
            rows, columns = zip(*sides_of(batch), strict=True)
            measured = {"rows": rows, "columns": columns}
        else:
            measured = {"bytes": tuple(map(len, batch))}
        for unit, values in measured.items():
            known = (*values, *sizes.get(unit, {}).values())
            sizes[unit] = {"min": min(known), "max": max(known)}
    report.cases, report.sizes = cases, sizes


def _print(report: Validation) -> None:
    for complaint in report.errors:
        note_lines(complaint.message)
    if report.unlisted_errors:
        note(f"{report.file}: and {report.unlisted_errors:,} more of the same kinds")
    if report.valid:
        parts = [f"{counted(report.cases or 0, 'case')} of {report.problem}"]
        for unit, size in (report.sizes or {}).items():
            ends = dict.fromkeys(f"{end:,}" for end in size.values())
            parts.append(f"{unit} {' to '.join(ends)}")
        click.echo(printable(f"{report.file}: {', '.join(parts)}"))
