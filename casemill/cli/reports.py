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
_UNJUDGED = (Verdict.JUDGE_ERROR, Verdict.UNKNOWN)


def print_reports(records: Sequence[CheckRecord], *, is_test_set: bool) -> None:
    for record in records:
        for remark in record["notes"]:
            # Those of the split stage name the file themselves.
            named = remark.startswith(f"{record['file']}: ")
            note(printable(remark if named else f"{record['file']}: note: {remark}"))
        if not all_is_well(record):
            print(*map(printable, faults(record)), sep="\n", end="\n" * (1 + is_test_set))
        elif not is_test_set:
            note(summary(record))
    if is_test_set:
        print_overview(records)


def summary(record: CheckRecord) -> str:
    cases, verdict = counted(record["total"], "case"), record["verdict"]
    if record["bad"]:
        return f"{record['file']}: {record['accepted']:,} of {cases} accepted; {_tally(record)}"
    if verdict == Verdict.COMPILE_ERROR:
        return f"{record['file']}: {verdict}"
    line = f"{record['file']}: {cases} accepted"
    if verdict == Verdict.WRONG_ANSWER:
        return f"{line}, but the whole output is wrong"
    if verdict != Verdict.ACCEPTED:
        return f"{line}, but the whole file gets {verdict}"
    whole = record["whole_file"]
    if whole and whole["seconds"] is not None:
        line += f"; whole file {duration(whole['seconds'])}"
    for slowest in record["slowest"][:1] if record["total"] > 1 else ():
        line += f", slowest case {slowest['case']} ({_cost(slowest)})"
    return line


def faults(record: CheckRecord) -> Iterator[str]:
    """Lines that still need escaping for a terminal."""
    whole, groups = record["whole_file"], _grouped(record["bad"])
    yield summary(record)
    listed = _listed(groups)
    for case, *others in listed:
        place = f"case {case['case']} (line {case['line']})"
        if others:
            place = f"cases {case['case']} to {others[-1]['case']}"
        yield f"  {place}: {case['verdict']}: {case['why']}"
        yield from (f"      {line}" for line in stderr_lines(case["stderr"]))
    if more := len(record["bad"]) - sum(map(len, listed)):
        yield f"  ... and {more:,} more; --json lists all"
    if whole and whole["remark"]:
        title = "" if record["verdict"] == Verdict.COMPILE_ERROR else "whole file: "
        yield from f"  {title}{whole['remark']}".split("\n")
    if record["slowest"] and record["total"] > 1:
        yield "  slowest: " + ", ".join(f"case {c['case']} ({_cost(c)})" for c in record["slowest"])
    if record["total"] > 1:
        yield from _next_steps(record)


def _next_steps(record: CheckRecord) -> Iterator[str]:
    job = record["job"]
    own_faults = [case for case in record["bad"] if case["verdict"] != Verdict.LEFTOVER_STATE]
    if own_faults:
        number = next((c for c in own_faults if c["verdict"] not in _UNJUDGED), own_faults[0])[
            "case"
        ]
        yield f"  To get case {number} as an input file: casemill case {job} {number}"
    if record["leftover_range"]:
        first, last = record["leftover_range"]
        yield f"  To get cases that go wrong together: casemill case {job} {first}-{last}"
        if among := next((case for case in own_faults if first < case["case"] < last), None):
            yield f"      Mend case {among['case']} first: it is among them, and fails alone."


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


def _grouped(bad: Sequence[BadCase]) -> list[list[BadCase]]:
    """Neighbours that were not judged, for one reason, share a line."""
    groups: list[list[BadCase]] = []
    for case in bad:
        last = groups[-1][-1] if groups and case["verdict"] in _UNJUDGED else None
        if last and (last["case"] + 1, last["why"]) == (case["case"], case["why"]):
            groups[-1].append(case)
        else:
            groups.append([case])
    return groups


def _listed(groups: Sequence[list[BadCase]]) -> list[list[BadCase]]:
    """The first cases, with room made for the first of every verdict."""
    firsts = {group[0]["verdict"]: group[0]["case"] for group in reversed(groups)}.values()
    chosen = sorted(groups, key=lambda group: group[0]["case"] not in firsts)[:_MOST_LISTED]
    return sorted(chosen, key=lambda group: group[0]["case"])


def _cost(case: SlowCase) -> str:
    memory = "" if case["memory_mb"] is None else f", {case['memory_mb']:.0f} MB"
    return duration(case["seconds"]) + memory
