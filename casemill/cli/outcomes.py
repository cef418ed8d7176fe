"""Telling how a job that solves a file has ended."""

from itertools import islice

from casemill.cli.backend import Backend
from casemill.cli.text import note, note_lines
from casemill.errors import ExitCode, no_whole_output, stage_error
from casemill.records import JobRecord
from casemill.units import duration
from casemill.waiting import has_ended
from solvers.plurals import counted

_FAILURES_SHOWN = 5


def summary(job: JobRecord) -> str:
    line = f"job {job['id']}: {counted(job['cases']['total'] or 0, 'case')}"
    if job["finished_at"]:
        line += f" in {duration(job['seconds'])}"
    if slowest := job["timings"]["slowest_case"]:
        line += f", slowest case {slowest} ({duration(job['timings']['max'])})"
    return line


def explain_missing_output(store: Backend, job: JobRecord, *, brief: bool = False) -> ExitCode:
    """Say why there is no whole output, and what can be had instead."""
    error = stage_error(job) or no_whole_output(job)
    if error is None:
        return ExitCode.OK
    note_lines(str(error))
    if brief or job["error"]:
        return error.exit_code
    if not has_ended(job):
        if job["notice"]:
            note(f"  {job['notice']}")
        note(f"  Wait for it with: casemill result {job['id']} --wait")
        return error.exit_code
    for case in islice(store.cases(job["id"], "failed"), _FAILURES_SHOWN):
        first, *more = (case["error"] or "").split("\n")
        note(f"  case {case['case']} (line {case['line']}): {first}")
        for line in more[:10]:
            note(f"    {line}")
    if job["cases"]["failed"] > _FAILURES_SHOWN:
        note(f"  All failed cases:      casemill cases {job['id']} --failed")
    note(f"  The answers there are: casemill result {job['id']} --partial")
    if job["kind"] in ("solve", "eval"):
        note(f"  Run the rest again:    casemill retry {job['id']}")
    return error.exit_code
