"""`status`, `cases`, `case` and `jobs`: looking at what is stored."""

import re
from functools import partial
from itertools import chain, islice
from typing import get_args

import click

from casemill.cli import flags
from casemill.cli.backend import backend
from casemill.cli.destinations import output_to
from casemill.cli.progress import verdict_counts
from casemill.cli.text import note, print_csv, print_json, print_json_array, print_table
from casemill.cli.waiting import wait, with_retries
from casemill.errors import UsageError
from casemill.records import CaseRecord, JobRecord, JobState
from casemill.units import duration, rate
from casemill.waiting import has_ended
from solvers.errors import printable

_CASE_RANGE = re.compile(r"([0-9]{1,9})(?:[-,]([0-9]{1,9}))?")


@click.command()
@flags.job
@flags.as_json
@click.option("--watch", is_flag=True, help="Show progress until the job ends, then report.")
def status(ref: str, as_json: bool, watch: bool) -> None:
    """Show a job's state, counts, rate, time left and timings."""
    with backend(ref=ref) as store:
        job = with_retries(partial(store.job, ref), None if watch else 0)
        if watch:
            [job] = wait(store, [job["id"]])
    if as_json:
        print_json(job)
        return
    for label, value in _status_lines(job):
        print(f"{label:<10} {printable(value)}")


@click.command()
@flags.job
@click.option("--slowest", type=click.IntRange(min=1), metavar="N", help="Only the N slowest.")
@click.option("--failed", is_flag=True, help="Only cases that failed, or that a check refused.")
@flags.output_format
def cases(ref: str, slowest: int | None, failed: bool, form: str) -> None:
    """List a job's cases, with answer and time."""
    with backend(ref=ref) as store:
        job = store.job(ref)
        records = store.cases(job["id"], "bad" if failed else None, slowest)
        if slowest and (why := job["timings"].get("note")) and not job["timings"]["slowest_case"]:
            note(f"The slowest case is not known: {why}.")
        if form == "json":
            print_json_array(records)
        elif form == "csv":
            fields = list(CaseRecord.__annotations__)
            print_csv(fields, (map(record.get, fields) for record in records))
        else:
            state = "STATE" if job["kind"] == "solve" else "VERDICT"
            place = {"judge": "FILE", "eval": "PROBLEM"}.get(job["kind"], "LINE")
            header = ("CASE", place, state, "TIME", "ATTEMPTS", "WORKER", "ANSWER OR ERROR")
            print_table(header, map(_case_row, records))


@click.command()
@flags.job
@click.argument("numbers", metavar="N[-M|,M]")
@flags.output
def case(ref: str, numbers: str, out: str | None) -> None:
    """Print case N, cases N to M or just those two as an input file; or sample N's program."""
    if not (match := _CASE_RANGE.fullmatch(numbers)):
        raise UsageError(f"'{numbers}' is neither a case's number nor a range such as 3-7")
    with backend(ref=ref) as store:
        first, last = int(match[1]), int(match[2] or match[1])
        pieces = store.case_input(ref, first, last, "," in numbers)
        with output_to(out) as stream:
            stream.writelines(pieces)


@click.command()
@click.option("--state", type=click.Choice(get_args(JobState)), help="Only jobs in this state.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the N newest.")
@flags.as_json
def jobs(state: str | None, limit: int | None, as_json: bool) -> None:
    """List jobs, newest first."""
    with backend() as store:
        records = islice(store.jobs(state), limit)
        if as_json:
            print_json_array(records)
        elif (first := next(records, None)) is None:
            note(f"There are no {state + ' ' if state else ''}jobs.")
        else:
            header = ("JOB", "STATE", "CASES", "PROBLEM", "CREATED", "NAME")
            print_table(header, map(_job_row, chain([first], records)))


def _status_lines(job: JobRecord) -> list[tuple[str, str]]:
    counts, times = job["cases"], job["timings"]
    lines = [
        ("job", job["id"]),
        ("name", job["name"]),
        ("problem", job["problem"] + (" (a check)" if job["kind"] == "check" else "")),
        ("state", job["state"]),
        *([("verdict", job["verdict"])] if job["verdict"] else []),
        ("cases", f"{counts['done']:,} of {_total(job)} done, {counts['failed']:,} failed"),
        *([("verdicts", verdict_counts(found))] if (found := job.get("verdicts")) else []),
        ("rate", rate(job["cases_per_second"])),
    ]
    if job["error"]:
        lines += (("error", line) for line in job["error"]["message"].split("\n"))
    lines += (("note", remark) for remark in job["remarks"])
    if not has_ended(job):
        lines.append(("time left", duration(job["seconds_left"])))
    if times["p50"] is not None:
        shares = {"p50": times["p50"], "p90": times["p90"], "p99": times["p99"]}
        lines.append(("per case", ", ".join(f"{p} {duration(s)}" for p, s in shares.items())))
    if times["slowest_case"]:
        lines.append(("slowest", f"case {times['slowest_case']}, {duration(times['max'])}"))
    if times.get("note"):
        lines.append(("times", str(times["note"])))
    lines.append(("created", job["created_at"]))
    if job["finished_at"]:
        lines.append(("finished", job["finished_at"]))
    if job["notice"]:
        lines.append(("waiting", job["notice"]))
    return lines


def _time(case: CaseRecord) -> str:
    time = duration(case["seconds"])
    return {"paced": f"{time} paced", "at-most": f"at most {time}"}.get(case["timing"] or "", time)


def _case_row(case: CaseRecord) -> tuple[object, ...]:
    return (
        *(
            case["case"],
            case["file"] or case.get("problem") or case["line"],
            case["verdict"] or case["state"],
        ),
        *(_time(case), case["attempts"], case["worker"]),
        case["error"] or case["answer"],
    )


def _total(job: JobRecord) -> str:
    return "?" if job["cases"]["total"] is None else f"{job['cases']['total']:,}"


def _job_row(job: JobRecord) -> tuple[object, ...]:
    counts = f"{job['cases']['done']:,}/{_total(job)}"
    created = f"{job['created_at'][:19]}Z"
    return job["id"], job["verdict"] or job["state"], counts, job["problem"], created, job["name"]
