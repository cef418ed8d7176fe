"""`judge --each`: a record for every entry, also for one that cannot be run."""

from collections.abc import Callable, Mapping, Sequence

from casemill_core.execution.program import SourceCode
from casemill_core.grading.report import Report
from casemill_core.grading.result import Verdict
from casemill_core.problems.entries import Entry
from casemill_core.problems.hand_ins import HandIn
from casemill_core.problems.report import not_compiled, report_on


def judge_each(
    judge: Callable[[Mapping[str, SourceCode]], list[Report]],
    hand_ins: Sequence[HandIn],
    missing_tools: Callable[[SourceCode], str | None],
    tests: Sequence[Entry],
) -> list[Report]:
    """`judge` takes entries by name. `tests` is empty where only a server knows them."""
    faults = {name: missing_tools(code) if code else fault for name, code, fault in hand_ins}
    programs = {name: code for name, code, _ in hand_ins if code and faults[name] is None}
    records = dict(zip(programs, judge(programs) if programs else [], strict=True))
    if first := next(iter(records.values()), None):
        tests = [Entry(test["file"], None) for test in first["tests"]]
    is_scored = any(record["score"] is not None for record in records.values())
    refused = report_on(tests, not_compiled(len(tests)))
    refused.update({"verdict": Verdict.COMPILE_ERROR, "score": 0.0 if is_scored else None})
    return [
        records.get(name) or {**refused, "program": name, "error": fault}
        for name, fault in faults.items()
    ]
