"""What people are told of a check: its report cut down to a bounded size.

A report holds every bad answer whole, and may have gigabytes. The command prints the outline, and
a job stores it for the web page.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import TypedDict

from casemill_core.grading.differences import stderr_lines
from casemill_core.grading.report import BadCase, Report, SlowCase, WholeFile
from casemill_core.grading.result import Verdict
from solvers.errors import printable
from solvers.plurals import counted

_MOST_LISTED = 20
_MOST_REMARKS = 1000
_REMARK_LENGTH = 300
_UNJUDGED = (Verdict.JUDGE_ERROR, Verdict.UNKNOWN)


class ListedCases(TypedDict):
    """One bad case, or neighbours up to `last` that were not judged, all for one reason."""

    case: int
    last: int
    line: int
    verdict: str
    why: str
    stderr: list[str]


class CheckOutline(TypedDict):
    """`unlisted` counts the bad cases beyond those that are `listed`.

    `start_with` is the case that is best tried alone, and `mend_first` one that fails alone
    inside `leftover_range`. `remarks` has what a checker said of the first bad cases, by number.
    """

    summary: str
    listed: list[ListedCases]
    unlisted: int
    whole_file: WholeFile | None
    slowest: list[SlowCase]
    leftover_range: list[int] | None
    leftover_cases: list[int] | None
    start_with: int | None
    mend_first: int | None
    remarks: dict[str, str]


def outline_of(record: Report) -> CheckOutline:
    bad, groups = record["bad"], _listed(_grouped(record["bad"]))
    not_alone = (Verdict.LEFTOVER_STATE, Verdict.UNKNOWN)
    own_faults = [case for case in bad if case["verdict"] not in not_alone]
    judged = (case for case in own_faults if case["verdict"] not in _UNJUDGED)
    start_with = next(judged, own_faults[0] if own_faults else None)
    first, last = record["leftover_range"] or (0, 0)
    remarks = (
        (str(case["case"]), printable(case["remark"], _REMARK_LENGTH))
        for case in bad
        if case["remark"] and case["got"] is not None
    )
    return {
        "summary": summary(record),
        "listed": [_entry(group) for group in groups],
        "unlisted": len(bad) - sum(map(len, groups)),
        "whole_file": record["whole_file"],
        "slowest": record["slowest"],
        "leftover_range": record["leftover_range"],
        "leftover_cases": record["leftover_cases"],
        "start_with": start_with["case"] if start_with else None,
        "mend_first": next((c["case"] for c in own_faults if first < c["case"] < last), None),
        "remarks": dict(islice(remarks, _MOST_REMARKS)),
    }


def summary(record: Report) -> str:
    cases, verdict = counted(record["total"], "case"), record["verdict"]
    if record["bad"]:
        return f"{record['accepted']:,} of {cases} accepted; {tally(record)}"
    if verdict == Verdict.COMPILE_ERROR:
        return verdict
    if verdict == Verdict.WRONG_ANSWER:
        return f"{cases} accepted, but the whole output is wrong"
    if verdict != Verdict.ACCEPTED:
        return f"{cases} accepted, but the whole file gets {verdict}"
    return f"{cases} accepted"


def tally(record: Report) -> str:
    counts = Counter(case["verdict"] for case in record["bad"])
    return ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())


def _grouped(bad: Sequence[BadCase]) -> list[list[BadCase]]:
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


def _entry(group: Sequence[BadCase]) -> ListedCases:
    case = group[0]
    return {
        "case": case["case"],
        "last": group[-1]["case"],
        "line": case["line"],
        "verdict": case["verdict"],
        "why": case["why"],
        "stderr": stderr_lines(case["stderr"]),
    }
