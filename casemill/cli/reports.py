"""A check as text for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from casemill.cli.text import note, print_table
from casemill.units import duration
from casemill_core.diagnosis.outline import CheckOutline, outline_of, summary, tally
from casemill_core.grading.report import Report, SlowCase, is_as_wanted
from casemill_core.grading.result import Verdict
from solvers.errors import printable

# Quicker cases rank by chance, so they are not named beside those at fault.
_NOISE_SECONDS = 0.005


def print_reports(records: Sequence[Report], *, is_test_set: bool) -> None:
    for record in records:
        for remark in record["notes"]:
            note(f"{record['file']}: {remark}" if is_test_set else remark)
        if not is_as_wanted(record):
            print(*map(printable, faults(record)), sep="\n", end="\n" * (1 + is_test_set))
        elif not is_test_set:
            note(_success(record))
    if is_test_set:
        print_table(("file", "cases", "accepted", "slowest", "verdict"), map(_row, records))


def _success(record: Report) -> str:
    line, whole = f"{record['file']}: {summary(record)}", record["whole_file"]
    if whole and whole["seconds"] is not None:
        line += f"; whole file {duration(whole['seconds'])}"
    for slowest in record["slowest"][:1] if record["total"] > 1 else ():
        line += f", slowest case {slowest['case']} ({_cost(slowest)})"
    return line


def faults(record: Report) -> Iterator[str]:
    """Lines that still need escaping for a terminal."""
    whole, outline = record["whole_file"], outline_of(record)
    yield f"{record['file']}: {outline['summary']}"
    for each in outline["listed"]:
        place = f"case {each['case']} (line {each['line']})"
        if each["last"] != each["case"]:
            place = f"cases {each['case']} to {each['last']}"
        yield f"  {place}: {each['verdict']}: {each['why']}"
        yield from (f"      {line}" for line in each["stderr"])
    if outline["unlisted"]:
        yield f"  ... and {outline['unlisted']:,} more; --json lists all"
    if whole and whole["remark"]:
        title = "" if record["verdict"] == Verdict.COMPILE_ERROR else "whole file: "
        yield from f"  {title}{whole['remark']}".split("\n")
    slowest = [case for case in record["slowest"] if (case["seconds"] or 0) >= _NOISE_SECONDS]
    if slowest and record["total"] > 1:
        yield "  slowest: " + ", ".join(f"case {c['case']} ({_cost(c)})" for c in slowest)
    if record["total"] > 1:
        yield from _next_steps(record["job"], outline)


def _next_steps(job: str | None, outline: CheckOutline) -> Iterator[str]:
    if number := outline["start_with"]:
        yield f"  To get case {number} as an input file: casemill case {job} {number}"
    if outline["leftover_range"]:
        first, last = outline["leftover_range"]
        cases = f"{first},{last}" if outline["leftover_cases"] else f"{first}-{last}"
        yield f"  To get cases that go wrong together: casemill case {job} {cases}"
        if not outline["leftover_cases"] and (number := outline["mend_first"]):
            yield f"      Mend case {number} first: it is among them, and fails alone."


def _row(record: Report) -> tuple[object, ...]:
    slowest = duration(record["slowest"][0]["seconds"]) if record["slowest"] else None
    whole = record["whole_file"]["verdict"] if record["whole_file"] else Verdict.ACCEPTED.value
    return record["file"], record["total"], record["accepted"], slowest, tally(record) or whole


def _cost(case: SlowCase) -> str:
    memory = "" if case["memory_mb"] is None else f", {case['memory_mb']:.0f} MB"
    return duration(case["seconds"]) + memory
