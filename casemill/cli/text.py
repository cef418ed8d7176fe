"""Records as text for people, and as JSON or CSV for programs."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

from solvers.errors import printable

_MEASURED_ROWS = 1000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds >= 3600:
        return f"{int(seconds // 3600)} h {int(seconds % 3600 // 60)} min"
    if seconds >= 100:
        return f"{int(seconds // 60)} min {int(seconds % 60)} s"
    for unit, size in ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def rate(cases_per_second: float | None) -> str:
    if cases_per_second is None:
        return "-"
    digits = ",.0f" if cases_per_second >= 100 else ".3g"
    return f"{cases_per_second:{digits}} cases/s"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Streams: the first rows decide the widths."""
    cells = (["-" if cell is None else printable(str(cell), 100) for cell in row] for row in rows)
    first = [list(header), *islice(cells, _MEASURED_ROWS)]
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for row in chain(first, cells):
        sys.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")


def print_json(record: object) -> None:
    print(json.dumps(record, indent=2))


def print_json_array(records: Iterable[object]) -> None:
    """Streams, a record to a line."""
    before = "[\n"
    for record in records:
        sys.stdout.write(before + json.dumps(record))
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def print_csv(fields: Sequence[str], records: Iterable[Mapping[str, object]]) -> None:
    on_terminal = sys.stdout.isatty()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        # A spreadsheet would run such text as a formula.
        if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
            value = f"'{value}"
        return printable(value) if on_terminal else value

    writer = csv.writer(sys.stdout)
    writer.writerow(fields)
    writer.writerows([cell(record[field]) for field in fields] for record in records)
