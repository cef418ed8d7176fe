"""`publish` and `unpublish`: problems that every worker can use, by name."""

from pathlib import Path

import click

from casemill.cli import flags
from casemill.cli.backend import backend
from casemill.cli.text import note, print_json
from casemill.cli.waiting import with_retries
from casemill.publishable import NewProblem, bundle_at, label_of
from casemill.service.rules import STORED
from casemill.settings import Settings
from casemill_core.execution.program import SourceCode
from casemill_core.options import Options
from casemill_core.problems.other_judges import settings_beside
from solvers.plurals import counted

_KINDS = {
    "pack": "a pack",
    "tests": "a test set",
    "package": "a package",
    "dataset": "a data set",
}


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--name", metavar="NAME", help="By default a pack's own, or else the folder's.")
@click.option("--open-tests", is_flag=True, help="Let members see every test, not only samples.")
@flags.checker
@flags.interactor
@flags.options(*STORED)
@flags.as_json
def publish(
    folder: str,
    name: str | None,
    open_tests: bool,
    as_json: bool,
    options: Options,
    **judges: str | None,
) -> None:
    """Store a pack, test set, package or data set for all workers, with its limits and rules.

    DIR may be a zip, or a data set's file of problems. Hidden files are left out. Publishing a
    name again replaces it, and jobs keep the version that they were submitted with.
    """
    settings = Settings.from_env()
    bundle = bundle_at(folder, settings.max_bytes)
    code = {role: SourceCode.open(Path(word)) for role, word in judges.items() if word is not None}
    for foreign in settings_beside(Path(folder)):
        note(foreign.remark)
        foreign.require_met({*code, *options.given()})
    new = NewProblem(bundle, name, label_of(folder), options, code, open_tests)
    with backend(settings) as store:
        with_retries(store.ping)
        record, remarks = store.publish(new)
    for remark in remarks:
        note(remark)
    if as_json:
        print_json(record)
        return
    tests = f" with {counted(record['tests'], 'test')}" if record["tests"] else ""
    secret = ", secret but for the samples" if tests and not open_tests else ""
    kind = _KINDS.get(record["kind"], record["kind"])
    note(f"published {record['name']}, version {record['version']}: {kind}{tests}{secret}")


@click.command()
@click.argument("name")
def unpublish(name: str) -> None:
    """Withdraw a published name. Jobs that use it keep their files."""
    with backend() as store:
        with_retries(store.ping)
        store.unpublish(name)
    note(f"unpublished {name}")
