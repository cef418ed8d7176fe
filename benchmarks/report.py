"""Measured rows, as a Markdown table and as a chart."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from benchmarks.bench import Run

HEADER = """\
| Measure | casemill | Against | Ratio | Target | Largest process |
|---|--:|--:|--:|---|--:|"""


class Row(NamedTuple):
    """The target is a speed-up to reach or, with `at_most`, a multiple of time to stay within."""

    name: str
    ours: Run
    theirs: Run
    target: float | None = None
    at_most: bool = False
    megabytes: int = 250
    charted: bool = False

    @property
    def ratio(self) -> float:
        slower = self.ours.seconds / self.theirs.seconds
        return slower if self.at_most else 1 / slower

    @property
    def met(self) -> bool:
        if self.ours.megabytes > self.megabytes:
            return False
        if self.target is None:
            return True
        return self.ratio <= self.target if self.at_most else self.ratio >= self.target

    def __str__(self) -> str:
        bound = "at most" if self.at_most else "at least"
        target = f"{bound} {self.target:g}x" if self.target else "none"
        cells = (
            self.name,
            f"{self.ours.seconds:.3g} s",
            f"{self.theirs.seconds:.3g} s",
            f"{self.ratio:.2f}x the time" if self.at_most else f"{self.ratio:.2f}x as fast",
            target if self.met else f"{target}, {self.megabytes} MB: **missed**",
            f"{self.ours.megabytes:.0f} MB",
        )
        return f"| {' | '.join(cells)} |"


def chart(rows: Sequence[Row]) -> str:
    """A pair of bars for each charted row, all on one scale of seconds."""
    shown = [row for row in rows if row.charted]
    longest = max(run.seconds for row in shown for run in (row.ours, row.theirs))
    height = 50 + 44 * len(shown)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 {height}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13">',
        "<title>Wall time of casemill and of the C++ baselines</title>",
        f'<rect width="860" height="{height}" fill="white"/>',
        '<text x="16" y="26" font-weight="bold">Wall time of the whole process; shorter is'
        " better</text>",
    ]
    for index, row in enumerate(shown):
        top = 44 + 44 * index
        name = escape(row.name.replace("`", ""))
        parts.append(f'<text x="330" y="{top + 20}" text-anchor="end">{name}</text>')
        bars = (row.ours, "casemill", "#1f6feb", top), (row.theirs, "C++", "#adb5bd", top + 17)
        for run, who, colour, y in bars:
            width = 400 * run.seconds / longest
            parts += [
                f'<rect x="340" y="{y}" width="{width:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{346 + width:.1f}" y="{y + 12}">{who} {run.seconds:.2f} s</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])
