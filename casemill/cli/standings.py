"""`standings`: how each member has done on a published problem."""

import click

from casemill.cli import flags
from casemill.cli.backend import backend
from casemill.cli.text import note, print_csv, print_json, print_table
from casemill.cli.waiting import with_retries
from casemill.records import STANDING_COLUMNS


@click.command()
@click.argument("name")
@click.option("--best", is_flag=True, help="Take each owner's best job, not their latest.")
@flags.output_format
def standings(name: str, best: bool, form: str) -> None:
    """Print a row for each owner of a job on a published problem. For admins."""
    with backend() as store:
        rows = with_retries(lambda: store.standings(name, best=best))
    cells = (list(map(row.get, STANDING_COLUMNS)) for row in rows)
    if form == "json":
        print_json(rows)
    elif form == "csv":
        print_csv(STANDING_COLUMNS, cells)
    else:
        print_table(STANDING_COLUMNS, cells)
    if outdated := [row["owner"] for row in rows if row["outdated"]]:
        note(f"note: judged by earlier tests or rules than today's: {', '.join(outdated)}")
