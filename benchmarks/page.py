"""Keeps each part's latest figures, and writes them into the docs: tables, notes and a chart.

A page marks a place with `<!-- bench: NAME ... -->` and `<!-- /bench -->`. A name is a part's, or
`headline` for the charted rows of all parts.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.bench import HERE, Run
from benchmarks.report import HEADER, Row, chart

RESULTS = HERE / "results.json"
PAGES = (HERE.parent / "docs" / "performance.md", HERE.parent / "README.md")
CHART = HERE.parent / "docs" / "images" / "speed.svg"

Results = Mapping[str, Sequence[Row | str]]

_PLACE = re.compile(r"(<!-- bench: ([\w ]+) -->\n).*?(<!-- /bench -->)", re.DOTALL)


def load() -> dict[str, list[Row | str]]:
    stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    return {part: [_found(each) for each in found] for part, found in stored.items()}


def save(results: Results) -> None:
    parts = (
        f'"{part}": [\n' + ",\n".join(f"  {json.dumps(each)}" for each in found) + "\n]"
        for part, found in results.items()
    )
    RESULTS.write_text("{\n" + ",\n".join(parts) + "\n}\n")
    for path, text in documents(results).items():
        path.write_text(text)


def documents(results: Results) -> dict[Path, str]:
    """What each file must hold for these figures."""
    every = [each for found in results.values() for each in found]
    charted = [each for each in every if isinstance(each, Row) and each.charted]

    def filled(place: re.Match[str]) -> str:
        if place[2] == "headline":
            return place[1] + _headlines(charted) + place[3]
        found = [each for part in place[2].split() for each in results.get(part, ())]
        rows = [str(each) for each in found if isinstance(each, Row)]
        notes = [f"- {each}" for each in found if isinstance(each, str)]
        blocks = ("\n".join(lines) + "\n" for lines in (rows and [HEADER, *rows], notes) if lines)
        return place[1] + "\n".join(blocks) + place[3]

    pages = {page: _PLACE.sub(filled, page.read_text()) for page in PAGES}
    return pages | ({CHART: chart(charted)} if charted else {})


def _headlines(rows: Sequence[Row]) -> str:
    lines = (f"| {row.name} | {row.ratio_text} |\n" for row in rows)
    return "| Work | Result |\n|---|--:|\n" + "".join(lines)


def _found(stored: str | list[object]) -> Row | str:
    if isinstance(stored, str):
        return stored
    name, ours, theirs, *rest = stored
    return Row(name, Run(*ours), Run(*theirs), *rest)
