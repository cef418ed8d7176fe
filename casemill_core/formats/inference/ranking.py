"""Ranks the readings of a file, and says whether the best one can be trusted."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from casemill_core.formats.inference.answers import AnswerCounts
from casemill_core.formats.inference.line_table import LineTable
from casemill_core.formats.inference.sample import FileSample
from casemill_core.formats.inference.steps import Ending, Reading
from casemill_core.formats.inference.survey import LayoutSurvey
from casemill_core.formats.text_format import TextFormat
from solvers.plurals import counted

# Bytes and lines that are read. The larger sample is for files whose cases are large.
_SAMPLES = ((2 << 20, 200_000), (24 << 20, 1_200_000))
_ENOUGH_CASES = 4
_PROBES = {"first": 400, "changes": 200, "last": 10}
_MOST_LINES_WITH_BLANKS = 50_000
_BLANKS_AS_DATA_BITS = 4
#: The lead that makes a reading sure: it is then 2^this times as likely as the next.
_SURE_BITS = 4.5
_UNUSUAL_LAYOUT_BITS = 20
_CANDIDATE_BITS = 16
_MOST_CANDIDATES = 4
_MOST_TRIES = 12


@dataclass(frozen=True, slots=True)
class Inference:
    """`candidates` are raw formats, best first. `reason` says why the first is, or is not, `sure`.

    There is no candidate for a file that is empty or no text, or has text after its last case.
    """

    candidates: list[TextFormat]
    sure: bool
    reason: str


class _Ranked(NamedTuple):
    bits: float
    reading: Reading
    survey: LayoutSurvey
    #: By how many doublings the count and the cases that were seen miss the size of the file.
    size_error: float = 0

    @property
    def total(self) -> int:
        """The number of cases in the file, or 0 if it is unknown."""
        return self.reading.promised or (self.reading.cases if self.survey.whole else 0)


def infer(file: Path, answers: Path | None = None) -> Inference:
    """`answers` is the file's expected output, as further evidence.

    Raises InputError and OSError for a file that cannot be read.
    """
    counts = AnswerCounts.read(answers) if answers else AnswerCounts()
    ranking: list[_Ranked] = []
    for most_bytes, most_lines in _SAMPLES:
        sample = FileSample.read(file, most_bytes)
        if b"\0" in sample.text:
            return Inference([], False, "the file is not plain text: it holds NUL bytes")
        if sample.whole and not sample.text.strip():
            return Inference([], False, "the file is empty")
        if (
            not sample.whole
            and len(sample.text) < most_bytes // 100
            and most_bytes == _SAMPLES[-1][0]
        ):
            return Inference([], False, f"it has a line of more than {most_bytes >> 20} MB")
        ranking = _ranking(sample, most_lines, counts)
        if ranking and (ranking[0].survey.whole or _has_seen_enough(ranking)):
            break
    return _conclusion(ranking, counts)


def _ranking(sample: FileSample, most_lines: int, counts: AnswerCounts) -> list[_Ranked]:
    table = LineTable(sample.text, most_lines)
    extent = table.extent()
    if not extent.lines:
        return []
    probed = table.probes(**_PROBES)
    ranking = _ranked(LayoutSurvey(sample, table, probed, blanks_are_data=False), sample, counts)
    has_blanks = extent.has_gaps or sample.text.count(b"\n", len(sample.text.rstrip())) > 1
    settled = bool(ranking) and min(ranking, key=_bits).reading.meets_count
    if has_blanks and not settled and extent.lines < _MOST_LINES_WITH_BLANKS:
        table = LineTable(sample.text, most_lines, with_blanks=True)
        ranking += _ranked(
            LayoutSurvey(sample, table, probed, blanks_are_data=True), sample, counts
        )
    ranking.sort(key=_bits)
    # Readings may cut the file in the same places, in two surveys or with stray text in one.
    firsts = {entry.reading.boundaries: entry for entry in reversed(ranking)}
    return _by_size([entry for entry in ranking if firsts[entry.reading.boundaries] is entry])


def _by_size(ranking: list[_Ranked]) -> list[_Ranked]:
    """Puts a plainer reading level with the best, if only it agrees with the file's size.

    Lines that repeat in a pattern reward a layout for the pattern, and the count that would refute
    it is met only at the end of the file.
    """
    if not ranking or (best := ranking[0]).size_error < 0.5:
        return ranking
    for entry in ranking:
        plainer = entry.reading.layout_bits < best.reading.layout_bits
        if plainer and entry.total and entry.reading.meets_count and entry.size_error < 0.1:
            others = [other for other in ranking if other is not entry]
            return [entry._replace(bits=best.bits), *others]
    return ranking


def _ranked(survey: LayoutSurvey, sample: FileSample, counts: AnswerCounts) -> list[_Ranked]:
    ranking = []
    for reading in survey.readings():
        entry = _Ranked(reading.bits, reading, survey)
        bits = reading.bits + _BLANKS_AS_DATA_BITS * survey.blanks_are_data
        size_error = _size_error(entry, sample)
        bits += size_error - counts.support(entry.total)
        ranking.append(entry._replace(bits=bits, size_error=size_error))
    return ranking


def _bits(entry: _Ranked) -> float:
    return entry.bits


def _size_error(entry: _Ranked, sample: FileSample) -> float:
    if entry.reading.ending is not Ending.UNSEEN or not entry.total:
        return 0
    expected = entry.survey.extent.size * entry.total / (entry.reading.cases + 0.5)
    return abs(math.log2(expected / sample.size))


def _has_seen_enough(ranking: list[_Ranked]) -> bool:
    close = [entry for entry in ranking if entry.bits < ranking[0].bits + _SURE_BITS]
    return (ranking[0].reading.cases >= _ENOUGH_CASES and len(close) == 1) or all(
        entry.reading.cases >= _ENOUGH_CASES for entry in close
    )


def _conclusion(ranking: list[_Ranked], counts: AnswerCounts) -> Inference:
    kept: list[_Ranked] = []
    candidates: list[TextFormat] = []
    for entry in ranking[:_MOST_TRIES]:
        lead = entry.bits - kept[0].bits if kept else 0
        if len(candidates) >= _MOST_CANDIDATES or lead > _CANDIDATE_BITS:
            break
        if entry.reading.ending is Ending.STRAY_TEXT:
            if not kept:
                return Inference([], False, _stray_text(entry))
            kept.append(entry)
        elif formats := _formats(entry, with_spare=not kept):
            kept.append(entry)
            candidates += formats
        elif not kept and (line := entry.survey.early_sentinel(entry.reading)):
            return Inference([], False, f"text follows the sentinel on line {line}")
    if not kept:
        return Inference([], False, "no layout fits the file")
    best, reading = kept[0], kept[0].reading
    ends_open = reading.promised is None and reading.ending is not Ending.SENTINEL
    if ends_open and reading.first_mark is not None and not counts.confirm(best.total):
        line = best.survey.table.number(reading.first_mark)
        reason = f"line {line} looks like a sentinel, and text follows it"
        return Inference(candidates, False, reason)
    doubt = _doubt(kept, counts)
    return Inference(candidates, doubt is None, doubt or _grounds(kept[0], counts))


def _formats(entry: _Ranked, with_spare: bool) -> list[TextFormat]:
    """Lines past the sample may have other widths, so the most tolerant wording is the spare."""
    formats = entry.survey.formats(entry.reading)
    if entry.survey.whole or not with_spare:
        return list(islice(formats, 1))
    every = list(formats)
    return every[:1] + every[1:][-1:]


def _doubt(kept: list[_Ranked], counts: AnswerCounts) -> str | None:
    best, reading = kept[0], kept[0].reading
    plain_count = reading.promised is not None and not reading.has_preamble
    if counts.labels > 1 and best.total and best.total != counts.labels:
        answers = f"the answers are numbered up to {counts.labels:,}"
        return f"the file seems to hold {counted(best.total, 'case')}, but {answers}"
    for rival in kept[1:]:
        if rival.bits - best.bits >= _SURE_BITS:
            break
        if rival.reading.ending is Ending.STRAY_TEXT:
            return f"it may be that {_stray_text(rival)}"
        if not _is_always_possible(rival.reading, best):
            return "another way to cut the file fits about as well"
    if plain_count or counts.confirm(best.total):
        return None if reading.cases else "the first case is larger than the part that was read"
    if reading.has_preamble:
        return "the lines at the top may be shared by many cases, or be the start of one"
    if reading.cases <= 1:
        return "the file seems to hold only one case"
    if reading.layout_bits > _UNUSUAL_LAYOUT_BITS:
        return "the layout is an unusual one, and no count confirms it"
    ends_well = (
        reading.ending is Ending.SENTINEL
        and reading.cases > 2
        and not best.survey.is_ragged(reading)
    )
    if not ends_well and not reading.has_structure:
        return "nothing in the file marks where a case ends"
    return None


def _is_always_possible(rival: Reading, best: _Ranked) -> bool:
    """Whether the rival only merges cases in a way that no file could rule out.

    Counted cases could be the items of one case, and lines above a line of zeros could go in
    pairs. Both are rare, and a run of the program shows them.
    """
    reading = best.reading
    if reading.promised is not None:
        return not reading.has_preamble and rival.cases == 1 and rival.promised is None
    merges = rival.cases < reading.cases and not rival.has_structure
    return merges and reading.ending is Ending.SENTINEL and best.survey.ends_with_zeros


def _grounds(best: _Ranked, counts: AnswerCounts) -> str:
    reading = best.reading
    if reading.ending is Ending.UNSEEN:
        return f"no other layout fits the first {counted(reading.cases, 'case')} as well"
    if counts.confirm(best.total):
        return "the layout uses up the file, and gives as many cases as there are answers"
    if reading.promised is not None:
        return "the layout uses up the file, and gives as many cases as its count says"
    return "the layout uses up the file, and no other fits as well"


def _stray_text(entry: _Ranked) -> str:
    reading, table = entry.reading, entry.survey.table
    if reading.promised is not None:
        last = f"the last of its {counted(reading.cases, 'case')}"
        return f"text follows {last}, from line {table.number(reading.stop)}"
    return f"text follows the sentinel on line {table.number(reading.stop)}"
