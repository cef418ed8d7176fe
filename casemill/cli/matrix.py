"""The verdicts and times of programs by tests, as a table that fits the terminal."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Sequence

from casemill_core.file_names import stem
from casemill_core.grading.report import JudgedGroup, JudgedTest, Report
from casemill_core.grading.result import Verdict
from solvers.errors import printable

# For each verdict: what a cell says, and its letter in a strip.
_MARKS: dict[str, tuple[str, str]] = {
    Verdict.ACCEPTED: ("AC", "."),
    Verdict.WRONG_ANSWER: ("WA", "W"),
    Verdict.MISSING: ("MISS", "N"),
    Verdict.TIME_LIMIT: ("TLE", "T"),
    Verdict.MEMORY_LIMIT: ("MLE", "M"),
    Verdict.RUNTIME_ERROR: ("RTE", "R"),
    Verdict.COMPILE_ERROR: ("CE", "C"),
    Verdict.JUDGE_ERROR: ("JE", "J"),
    Verdict.SKIPPED: ("-", "-"),
}
_UNKNOWN = ("?", "?")
_MOST_TEST_ROWS = 30
_LEAST_STRIP = 10
_LEAST_NAME = 12
_GAP = "  "

Table = list[list[str]]


def matrix(records: Sequence[Report], width: int) -> list[str]:
    """With a time for each test if there is room, and otherwise a letter."""
    if _width(across := _tests_across(records)) <= width:
        return _lines(across)
    few = max(record["total"] for record in records) <= _MOST_TEST_ROWS
    if few and _width(down := _tests_down(records)) <= width:
        return _lines(down)
    return _strips(records, width)


def group_scores(records: Sequence[Report]) -> list[str]:
    """Groups by programs after an empty line, with a row for each of the more numerous."""
    scored = [record for record in records if len(record["groups"] or ()) > 1]
    table = [["group", *(printable(record["program"]) for record in scored)]]
    for groups in zip(*(record["groups"] or () for record in scored), strict=True):
        cells = (f"{_MARKS.get(g['verdict'], _UNKNOWN)[0]} {_score(g)}" for g in groups)
        table.append([printable(groups[0]["name"]), *cells])
    if len(scored) > len(table):
        table = [list(column) for column in zip(*table, strict=True)]
    return ["", *_lines(table)] if scored else []


def _score(of: Report | JudgedGroup) -> str:
    score = "-" if of["score"] is None else f"{of['score']:.10g}"
    return score if of["max_score"] is None else f"{score}/{of['max_score']:.10g}"


def spreadsheet(records: Sequence[Report]) -> tuple[list[str], list[list[object]]]:
    """The header, and a row for each program with each test's verdict."""
    fields = ["program", "verdict", "accepted", "total", "score"]
    rows = [[*map(r.get, fields), *(test["verdict"] for test in r["tests"])] for r in records]
    return [*fields, *(test["file"] for test in records[0]["tests"])], rows


def _summary(records: Sequence[Report]) -> Table:
    table = [["program", "verdict", "passed", "slowest"]]
    for record in records:
        times = [test["seconds"] for test in record["tests"] if test["seconds"] is not None]
        verdict = record["verdict"] + (" !" if record["broken_promise"] else "")
        passed = f"{record['accepted']}/{record['total']}"
        slowest = f"{max(times):.2f} s" if times else "-"
        table.append([printable(record["program"]), verdict, passed, slowest])
    if any(record["score"] is not None or record["max_score"] for record in records):
        for row, score in zip(table, ["score", *map(_score, records)], strict=True):
            row.insert(2, score)
    return table


def _cells(records: Sequence[Report]) -> Table:
    files = [test["file"] for test in records[0]["tests"]]
    shared = posixpath.commonpath([posixpath.dirname(file) for file in files] or [""])
    names = [printable(stem(file).removeprefix(shared).lstrip("/")) for file in files]
    return [names, *([_cell(test) for test in record["tests"]] for record in records)]


def _cell(test: JudgedTest) -> str:
    mark = _MARKS.get(test["verdict"], _UNKNOWN)[0]
    return mark if test["seconds"] is None else f"{mark} {test['seconds']:.2f}"


def _tests_across(records: Sequence[Report]) -> Table:
    return [left + right for left, right in zip(_summary(records), _cells(records), strict=True)]


def _tests_down(records: Sequence[Report]) -> Table:
    names, *totals = map(list, zip(*_summary(records), strict=True))
    return [["test", *names[1:]], *map(list, zip(*_cells(records), strict=True)), *totals]


def _strips(records: Sequence[Report], width: int) -> list[str]:
    table, total = _summary(records), records[0]["total"]
    excess = _width(table) + len(_GAP) + max(min(total, _LEAST_STRIP), len("tests")) - width
    name_width = max(max(len(row[0]) for row in table) - max(excess, 0), _LEAST_NAME)
    for row in table:
        row[0] = _shortened(row[0], name_width)
    each = math.ceil(total / max(width - _width(table) - len(_GAP), _LEAST_STRIP))
    strips = [_strip(record["tests"], each) for record in records]
    for row, strip in zip(table, ["tests", *strips], strict=True):
        row.append(strip)
    used = [f"{mark} {word}" for word, (_, mark) in _MARKS.items() if mark in "".join(strips)]
    if each > 1:
        used.append(f"(a letter stands for {each:,} tests)")
    return [*_lines(table), "", *_wrapped(used, width)]


def _strip(tests: Sequence[JudgedTest], each: int) -> str:
    """A group of tests shows as its first one that is not accepted."""
    letters = "".join(_MARKS.get(test["verdict"], _UNKNOWN)[1] for test in tests)
    return "".join(
        letters[at : at + each].lstrip(".")[:1] or "." for at in range(0, len(tests), each)
    )


def _shortened(name: str, width: int) -> str:
    """Cut in the middle, since both a folder and an ending tell programs apart."""
    if len(name) <= width:
        return name
    start = (width - 2) // 3
    return f"{name[:start]}..{name[start + 2 - width :]}"


def _wrapped(items: Sequence[str], width: int) -> list[str]:
    lines = [items[0]] if items else []
    for item in items[1:]:
        if len(lines[-1] + _GAP + item) <= width:
            lines[-1] += _GAP + item
        else:
            lines.append(item)
    return lines


def _widths(table: Table) -> list[int]:
    return [max(map(len, column)) for column in zip(*table, strict=True)]


def _width(table: Table) -> int:
    return sum(_widths(table)) + len(_GAP) * (len(table[0]) - 1)


def _lines(table: Table) -> list[str]:
    widths = _widths(table)
    return [_GAP.join(map(str.ljust, row, widths)).rstrip() for row in table]
