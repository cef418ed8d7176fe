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

    @property
    def ratio_text(self) -> str:
        return f"{self.ratio:.2f}x {'the time' if self.at_most else 'as fast'}"

    def __str__(self) -> str:
        bound = "at most" if self.at_most else "at least"
        target = f"{bound} {self.target:g}x" if self.target else "none"
        is_large = self.ours.megabytes > self.megabytes
        cells = (
            self.name,
            f"{self.ours.seconds:.3g} s",
            f"{self.theirs.seconds:.3g} s",
            self.ratio_text,
            target if self.met else f"{target}: **missed**",
            f"{self.ours.megabytes:.0f} MB" + f", over {self.megabytes}" * is_large,
        )
        return f"| {' | '.join(cells)} |"


def chart(rows: Sequence[Row]) -> str:
    """A pair of bars for each row. The longer of a pair has the full width."""
    height = 44 + 62 * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13">',
        "<title>Wall time of casemill and of what it is measured against</title>",
        f'<rect width="760" height="{height}" fill="white"/>',
        '<text x="16" y="26" font-weight="bold">Wall time of the whole command; shorter is'
        " better</text>",
    ]
    for index, row in enumerate(rows):
        top, longest = 54 + 62 * index, max(row.ours.seconds, row.theirs.seconds)
        parts.append(f'<text x="16" y="{top}">{escape(row.name.replace("`", ""))}</text>')
        bars = (row.ours, "casemill, ", "#1f6feb", top + 6), (row.theirs, "", "#adb5bd", top + 23)
        for run, who, colour, y in bars:
            width = 600 * run.seconds / longest
            parts += [
                f'<rect x="16" y="{y}" width="{width:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{22 + width:.1f}" y="{y + 12}">{who}{run.seconds:.3g} s</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])
