"""A check as text for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from casemill.cli.text import note, print_table
from casemill.units import duration
from solvers.errors import printable
from solvers.judging.answers.differences import stderr_lines
from solvers.judging.report import BadCase, CheckRecord, SlowCase, all_is_well
from solvers.judging.verdict import Verdict
from solvers.plurals import counted

_MOST_LISTED = 20


def print_reports(records: Sequence[CheckRecord], *, is_test_set: bool) -> None:
    for record in records:
        if not all_is_well(record):
            print(*map(printable, faults(record)), sep="\n", end="\n" * (1 + is_test_set))
        elif not is_test_set:
            note(summary(record))
        for remark in record.get("notes", ()):
            note(f"{record['file']}: note: {remark}")
    if is_test_set:
        print_overview(records)


def summary(record: CheckRecord) -> str:
    cases = counted(record["total"], "case")
    if record["bad"]:
        return f"{record['file']}: {record['accepted']:,} of {cases} accepted; {_tally(record)}"
    line = f"{record['file']}: {cases} accepted"
    whole = record["whole_file"]
    if whole and whole["verdict"] != Verdict.ACCEPTED:
        return f"{line}, but the whole output is wrong"
    if whole and whole["seconds"] is not None:
        line += f"; whole file {duration(whole['seconds'])}"
    for slowest in record["slowest"][:1]:
        line += f", slowest case {slowest['case']} ({_cost(slowest)})"
    return line


def faults(record: CheckRecord) -> Iterator[str]:
    """Lines that still need escaping for a terminal."""
    bad, job, whole = record["bad"], record["job"], record["whole_file"]
    yield summary(record)
    for case in _listed(bad):
        yield f"  case {case['case']} (line {case['line']}): {case['verdict']}: {case['why']}"
        yield from (f"      {line}" for line in stderr_lines(case["stderr"]))
    if len(bad) > _MOST_LISTED:
        yield f"  ... and {len(bad) - _MOST_LISTED:,} more; --json lists all"
    if whole and whole["remark"]:
        yield f"  whole file: {whole['remark']}"
    if record["slowest"]:
        yield "  slowest: " + ", ".join(f"case {c['case']} ({_cost(c)})" for c in record["slowest"])
    if alone := next((case for case in bad if case["verdict"] != Verdict.LEFTOVER_STATE), None):
        yield f"  To get case {alone['case']} as an input file: casemill case {job} {alone['case']}"
    if record["leftover_range"]:
        first, last = record["leftover_range"]
        yield f"  To get cases that go wrong together: casemill case {job} {first}-{last}"
        for case in bad:
            if first < case["case"] < last and case["verdict"] != Verdict.LEFTOVER_STATE:
                yield f"      Mend case {case['case']} first: it is among them, and fails alone."
                break


def print_overview(records: Sequence[CheckRecord]) -> None:
    header = ("file", "cases", "accepted", "slowest", "verdict")
    print_table(header, map(_row, records))


def _row(record: CheckRecord) -> tuple[object, ...]:
    slowest = duration(record["slowest"][0]["seconds"]) if record["slowest"] else None
    whole = record["whole_file"]["verdict"] if record["whole_file"] else Verdict.ACCEPTED.value
    return record["file"], record["total"], record["accepted"], slowest, _tally(record) or whole


def _tally(record: CheckRecord) -> str:
    counts = Counter(case["verdict"] for case in record["bad"])
    return ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())


def _listed(bad: Sequence[BadCase]) -> list[BadCase]:
    """The first cases, with room made for the first of every verdict."""
    firsts = {case["verdict"]: case["case"] for case in reversed(bad)}.values()
    chosen = sorted(bad, key=lambda case: case["case"] not in firsts)[:_MOST_LISTED]
    return sorted(chosen, key=lambda case: case["case"])


def _cost(case: SlowCase) -> str:
    memory = "" if case["memory_mb"] is None else f", {case['memory_mb']:.0f} MB"
    return duration(case["seconds"]) + memory
