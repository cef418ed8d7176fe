"""A search for the layout of one sample, and the formats that its readings stand for."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import suppress

from casemill_core.formats.framing import Sentinel
from casemill_core.formats.inference.line_table import LineTable
from casemill_core.formats.inference.rendering import Renderer, Wording
from casemill_core.formats.inference.sample import FileSample
from casemill_core.formats.inference.search import LayoutSearch
from casemill_core.formats.inference.shortlist import Shortlist
from casemill_core.formats.inference.steps import Ending, Reading
from casemill_core.formats.inference.tracer import Tracer
from casemill_core.formats.text_format import TextFormat
from solvers.errors import InputError
from solvers.source import Source

# Layouts up to the first bound are always tried, and none beyond the last.
_BOUNDS = (8, 11, 14, 16, 18, 20, 22, 24, 26, 28, 30)
# The search goes on until it has tried all layouts that cost this much more than the best.
_LOOK_FURTHER_BITS = 9
# In steps of reading, which take about 20 ns each. Work and not time, so that results repeat.
_MOST_WORK = 3_000_000
_MOST_WORK_UNEXPLAINED = 7_000_000
_CHECKED_BYTES = 2 << 20


class LayoutSurvey:
    """`probed` are the numbers of the lines to score. With `blanks_are_data`, a blank line is a
    line like any other; otherwise it is passed over.
    """

    def __init__(
        self, sample: FileSample, table: LineTable, probed: list[int], blanks_are_data: bool
    ) -> None:
        self.table = table
        self.extent = table.extent()
        self.blanks_are_data = blanks_are_data
        self.whole = sample.whole and not sample.text[self.extent.size :].strip()
        self._sample = sample
        sentinel_bits = sample.sentinel_bits()
        self.ends_with_zeros = sentinel_bits[1:2] == [0]
        # Later cases may well have shorter lines than the first.
        most_lines = self.extent.lines if self.whole else min(sample.size // 2, 1 << 30)
        tracer = Tracer(table, probed, most_lines)
        self._shortlist = Shortlist(tracer, self.whole, sentinel_bits if self.whole else [0])

    def readings(self) -> list[Reading]:
        search = LayoutSearch(self._shortlist)
        best = None
        for bound in _BOUNDS:
            explained = best is not None and _is_explained(best)
            finished = search.deepen(bound, _MOST_WORK if explained else _MOST_WORK_UNEXPLAINED)
            best = min(self._shortlist.readings(), default=None)
            if not finished:
                break
            if best and _is_explained(best) and bound >= best.layout_bits + _LOOK_FURTHER_BITS:
                break
        return self._shortlist.readings()

    def formats(self, reading: Reading) -> Iterator[TextFormat]:
        """The ways to write a reading with which the real splitter finds the same cases."""
        steps, widths, starts = self._shortlist.explain(reading)
        wordings = [Wording.EXACT, Wording.BLANKS_SKIPPED, Wording.ANY_WIDTH]
        if self.blanks_are_data:
            wordings = [Wording.BLANKS_KEPT]
        keys = [Renderer(steps, widths, wording, self._line).keys() for wording in wordings]
        for framing, preamble, layout in dict.fromkeys(keys):
            # A mark may hold what the layout language cannot say, such as a colon.
            with suppress(ValueError):
                framing = framing or self._open_framing(reading)
                format = TextFormat.parse(framing, layout, preamble, raw=True)
                if _is_literal(format.framing.sentinel) and self._cuts_at(format, starts):
                    yield format

    def early_sentinel(self, reading: Reading) -> int | None:
        """The line above the end on which the reading's sentinel stands too, if there is one."""
        if reading.promised is not None or reading.first_mark is None:
            return None
        number = self.table.number(reading.first_mark)
        return number if self._open_framing(reading) == f"until {self._line(number)}" else None

    def is_ragged(self, reading: Reading) -> bool:
        """Whether some step reads lines of numbers whose widths differ for no known reason."""
        _, widths, _ = self._shortlist.explain(reading)
        return any(seen.least < seen.most and not (seen.rule or seen.has_words) for seen in widths)

    def _open_framing(self, reading: Reading) -> str:
        lines = 0
        if reading.ending is Ending.SENTINEL:
            lines = self.extent.inked - reading.stop
        elif reading.ending is Ending.UNSEEN:
            lines = int(self._sample.sentinel_bits()[0] > 0)
        if not lines:
            return (
                "one" if self.whole and reading.cases == 1 and not reading.has_preamble else "eof"
            )
        return "until " + b"\n".join(map(b" ".join, self._sample.tail[-lines:])).decode()

    def _line(self, number: int) -> str:
        line = self._sample.text.split(b"\n", number)[number - 1]
        return b" ".join(line.split()).decode(errors="replace")

    def _cuts_at(self, format: TextFormat, starts: list[int]) -> bool:
        text = self._sample.text
        whole = self.whole and len(text) <= _CHECKED_BYTES
        if not whole:
            text = text[: text.rfind(b"\n", 0, min(_CHECKED_BYTES, self.extent.size)) + 1]
        notes: list[str] = []
        source = Source(io.BytesIO(text), raw=True, note=notes.append)
        found: list[int] = []
        try:
            for batch in format.read(source, batch_cases=1 << 16 if whole else 256):
                found += batch.lines
        except InputError as error:
            if whole or (error.line or 0) < text.rstrip().count(b"\n") + 1:
                return False
        if not whole:
            return found == starts[: len(found)]
        # Where blank lines are data, those at the end make further cases.
        return not notes and starts == (found[: len(starts)] if self.blanks_are_data else found)


def _is_literal(sentinel: Sentinel | None) -> bool:
    """False if the file's last line has a token that a sentinel takes as a wildcard."""
    return sentinel is None or tuple(sentinel.example().decode().split()) == sentinel.words


def _is_explained(reading: Reading) -> bool:
    """Whether the reading is more than the last resort, which takes every line as a case."""
    if reading.ending is Ending.STRAY_TEXT or reading.cases == 0:
        return False
    return reading.meets_count or (reading.has_structure and not reading.has_preamble)
