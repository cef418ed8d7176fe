"""`judge --each`: a record for every entry, also for one that cannot be run."""

from collections.abc import Callable, Mapping, Sequence

from casemill.records import JobRecord
from casemill_core.execution.program import SourceCode
from casemill_core.grading.report import Report
from casemill_core.grading.result import Verdict
from casemill_core.problems.entries import Entry
from casemill_core.problems.hand_ins import HandIn
from casemill_core.problems.report import not_run, report_on


def judge_each(
    run: Callable[[Mapping[str, SourceCode]], list[JobRecord]],
    reports: Callable[[Sequence[JobRecord]], list[Report]],
    hand_ins: Sequence[HandIn],
    missing_tools: Callable[[SourceCode], str | None],
    tests: Sequence[Entry],
) -> list[Report]:
    """`run` takes entries by name. `tests` is empty where only a server knows them."""
    faults = {name: missing_tools(code) if code else fault for name, code, fault in hand_ins}
    programs = {name: code for name, code, _ in hand_ins if code and faults[name] is None}
    jobs = dict(zip(programs, run(programs) if programs else [], strict=True))
    # Where no job has a verdict, the tests or the checker are at fault, and `reports` raises that.
    judged = {name: job for name, job in jobs.items() if job["verdict"]} or jobs
    records = dict(zip(judged, reports([*judged.values()]), strict=True))
    if first := next(iter(records.values()), None):
        tests = [Entry(test["file"], None) for test in first["tests"]]
    is_scored = any(record["score"] is not None for record in records.values())

    def unjudged(name: str) -> Report:
        verdict, why = Verdict.COMPILE_ERROR, faults[name]
        if job := jobs.get(name):
            end = f"failed: {job['error']['message']}" if job["error"] else "was cancelled"
            verdict, why = Verdict.JUDGE_ERROR, f"job {job['id']} {end}"
        record = report_on(tests, not_run(len(tests), verdict))
        score = 0.0 if is_scored and not job else None
        return {**record, "program": name, "verdict": verdict, "score": score, "error": why}

    return [records.get(name) or unjudged(name) for name in faults]
