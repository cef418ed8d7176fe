"""Records as text for people, and as JSON or CSV for programs.

`solve` loads this module, so click, csv and json are imported where they are used.
"""

import io
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from solvers.errors import printable

_MEASURED_ROWS = 1000


def note(text: str) -> None:
    import click

    click.echo(printable(text), err=True)


def note_lines(text: str) -> None:
    """For a text whose line ends are meant as such."""
    for line in text.split("\n"):
        note(line)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Streams: the first rows decide the widths."""
    cells = (["-" if cell is None else printable(str(cell), 100) for cell in row] for row in rows)
    first = [list(header), *islice(cells, _MEASURED_ROWS)]
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for row in chain(first, cells):
        sys.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")


def print_json(record: object) -> None:
    import json

    print(json.dumps(record, indent=2))


def print_json_array(records: Iterable[object]) -> None:
    """Streams, a record to a line."""
    import json

    before = "[\n"
    for record in records:
        sys.stdout.write(before + json.dumps(record))
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def print_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    from casemill.spreadsheets import write_csv

    rows = chain([header], rows)
    if sys.stdout.isatty():
        rows = ([printable(c) if isinstance(c, str) else c for c in row] for row in rows)
    elif isinstance(sys.stdout, io.TextIOWrapper):
        # Data for programs must not lose characters to the locale's encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    write_csv(sys.stdout, rows)
