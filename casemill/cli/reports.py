"""A check as text for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from casemill.cli.text import print_table
from casemill.units import duration
from solvers.judging.differences import difference, stderr_lines
from solvers.judging.report import BadCase, CheckRecord, SlowCase
from solvers.judging.rules import Rules
from solvers.judging.verdict import Verdict
from solvers.plurals import counted

_MOST_LISTED = 20


def summary(record: CheckRecord) -> str:
    cases = counted(record["total"], "case")
    if record["bad"]:
        return f"{record['file']}: {record['accepted']:,} of {cases} accepted; {_tally(record)}"
    line = f"{record['file']}: {cases} accepted"
    whole = record["whole_file"]
    if whole and whole["verdict"] != Verdict.ACCEPTED:
        return f"{line}, but the whole output is wrong"
    if whole and whole["seconds"] is not None:
        slowest = record["slowest"][0]
        line += f"; whole file {duration(whole['seconds'])}"
        line += f", slowest case {slowest['case']} ({_cost(slowest)})"
    return line


def faults(record: CheckRecord, rules: Rules) -> Iterator[str]:
    """Lines that still need escaping for a terminal."""
    bad, job, whole = record["bad"], record["job"], record["whole_file"]
    yield summary(record)
    for case in _listed(bad):
        yield f"  case {case['case']} (line {case['line']}): {case['verdict']}: {_why(case, rules)}"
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


def _why(case: BadCase, rules: Rules) -> str:
    remark = (case["remark"] or "").partition("\n")[0]
    if case["expected"] is None or (remark and case["got"] is None):
        return remark
    text = difference(case["expected"], case["got"], rules)
    return f"{text} ({remark})" if remark else text


def _cost(case: SlowCase) -> str:
    memory = "" if case["memory_mb"] is None else f", {case['memory_mb']:.0f} MB"
    return duration(case["seconds"]) + memory
