"""The last step of a check, once its job has ended: what only the whole file can show."""

from __future__ import annotations

import mmap
import tempfile
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise

from casemill.errors import BadInputError
from casemill.records import CaseRecord, JobRecord
from casemill.service.jobs import Service
from solvers.judging.comparison import Comparison, compare
from solvers.judging.leftovers import Leftovers, find_leftovers
from solvers.judging.report import BadCase, CheckRecord, SlowCase, WholeFile
from solvers.judging.rules import Finding, Rules
from solvers.judging.trial import Solved, Trial
from solvers.judging.verdict import Verdict

_SLOWEST = 3
_OVERRULED_AT_ONCE = 2000


def judge_output(
    service: Service, job: JobRecord, rules: Rules, lines: Sequence[str], name: str
) -> CheckRecord:
    """The job's answers are the expected ones, and `lines` are those of the output `name`."""
    expected, starts, unjudged = [], [], {}
    for case in service.cases(job["id"]):
        expected.append("?" if case["answer"] is None else case["answer"])
        starts.append(case["line"])
        if case["error"] is not None:
            remark = f"the reference solver failed: {case['error']}"
            unjudged[case["case"]] = Finding(Verdict.JUDGE_ERROR, None, None, remark)
    inputs = _stored_cases(service, job) if rules.checker else []
    comparison = compare(lines, expected, rules, lambda index: bytes(inputs[index]))
    if rules.checker and not comparison.sure:
        raise BadInputError(
            f"{name}: cannot tell which lines belong to which case, since its answers differ in "
            "length from the reference's.\n  Set `label` or `separator` in problem.toml, or use "
            "--program."
        )
    findings = {index + 1: finding for index, finding in comparison.bad.items()} | unjudged
    _store(service, job, findings)
    bad = [_bad_case(n, starts[n - 1], findings[n]) for n in sorted(findings)]
    verdict = Verdict.ACCEPTED
    if comparison.fault or len(findings) > len(unjudged):
        verdict = Verdict.WRONG_ANSWER
    elif unjudged:
        verdict = Verdict.JUDGE_ERROR
    return _record(job, bad, _whole_file(verdict, None, comparison))


def judge_program(service: Service, job: JobRecord, trial: Trial) -> CheckRecord:
    """The job ran the program on each case alone. Now it runs once on all that passed."""
    passed: dict[int, CaseRecord] = {}
    bad = []
    for case in service.cases(job["id"]):
        if case["verdict"] == Verdict.ACCEPTED:
            passed[case["case"]] = case
        else:
            # Without an expected answer the program never ran: the solver took its process down.
            ran = case["expected"] is not None
            verdict = Verdict(case["verdict"] or "") if ran else Verdict.JUDGE_ERROR
            got = None if verdict is Verdict.MISSING else case["answer"]
            finding = Finding(verdict, case["expected"], got, case["error"])
            bad.append(_bad_case(case["case"], case["line"], finding, case))

    whole, shown_by = None, None
    if len(passed) == 1:
        (only,) = passed.values()
        whole = _whole_file(Verdict.ACCEPTED, only["seconds"], Comparison({}))
    elif passed:
        leftovers = _run_together(service, job, trial, passed)
        _store(service, job, leftovers.bad)
        bad += (_bad_case(n, passed[n]["line"], f, passed[n]) for n, f in leftovers.bad.items())
        outcome, shown_by = leftovers.whole, leftovers.shown_by
        whole = _whole_file(outcome.verdict, outcome.seconds, outcome.comparison)
        if outcome.detail.error:
            last = max(leftovers.bad)
            later = f"; cases after {last} were judged only alone" if last < max(passed) else ""
            whole["remark"] = f"the program {outcome.detail.error}{later}"

    record = _record(job, sorted(bad, key=lambda case: case["case"]), whole)
    record["leftover_range"] = list(shown_by) if shown_by else None
    record["slowest"] = [
        SlowCase(case=c["case"], line=c["line"], seconds=c["seconds"], memory_mb=c["memory_mb"])
        for c in service.cases(job["id"], slowest=_SLOWEST)
    ]
    return record


def _run_together(
    service: Service, job: JobRecord, trial: Trial, passed: Mapping[int, CaseRecord]
) -> Leftovers:
    inputs, cases = _stored_cases(service, job), []
    for number, case in passed.items():
        alone = case["answer"] or ""
        expected = alone if case["expected"] is None else case["expected"]
        cases.append(Solved(inputs[number - 1], expected, alone, case["seconds"] or 0))
    return find_leftovers(trial, list(passed), cases)


def _stored_cases(service: Service, job: JobRecord) -> list[memoryview]:
    """Every case's input, mapped from a temporary file, since they may not fit in memory."""
    total, offsets = job["cases"]["total"], [0]
    with tempfile.TemporaryFile() as spool:
        for batch in service.batches(job["id"], 1, total) if total else ():
            for case in batch:
                offsets.append(offsets[-1] + spool.write(case))
        spool.write(b"\n")  # An empty file cannot be mapped.
        spool.flush()
        view = memoryview(mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ))
    return [view[start:stop] for start, stop in pairwise(offsets)]


def _store(service: Service, job: JobRecord, findings: Mapping[int, Finding]) -> None:
    verdicts = ((n, (f.verdict.value, f.got or "", f.expected)) for n, f in findings.items())
    while some := dict(islice(verdicts, _OVERRULED_AT_ONCE)):
        service.overrule(job["id"], some)


def _bad_case(number: int, line: int, finding: Finding, run: CaseRecord | None = None) -> BadCase:
    return {
        "case": number,
        "line": line,
        "verdict": finding.verdict.value,
        "expected": finding.expected,
        "got": finding.got,
        "seconds": run["seconds"] if run else None,
        "memory_mb": run["memory_mb"] if run else None,
        "remark": finding.remark,
        "stderr": run["stderr"] if run else None,
    }


def _whole_file(verdict: Verdict, seconds: float | None, comparison: Comparison) -> WholeFile:
    doubt = "the number of lines differs, so answers after the first wrong one may be shifted"
    remarks = [comparison.fault, comparison.hint or (None if comparison.sure else doubt)]
    return {
        "verdict": verdict.value,
        "seconds": seconds,
        "surplus_lines": comparison.surplus.lines if comparison.surplus else 0,
        "remark": "; ".join(filter(None, remarks)) or None,
    }


def _record(job: JobRecord, bad: list[BadCase], whole: WholeFile | None) -> CheckRecord:
    total = job["cases"]["total"]
    return {
        "job": job["id"],
        "file": job["name"],
        "total": total,
        "accepted": total - len(bad),
        "whole_file": whole,
        "bad": bad,
        "slowest": [],
        "leftover_range": None,
    }
