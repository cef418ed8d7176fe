"""Turns the store's rows into public records."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, cast

from casemill.records import (
    ENDED_STATES,
    CaseRecord,
    HeldCases,
    JobError,
    JobRecord,
    JobState,
    LanguageRecord,
    Timings,
    TokenRecord,
    WebhookRecord,
    WorkerRecord,
)
from casemill.service import notices, secrecy
from casemill_core.formats.style import shown
from casemill_core.problems.entries import Entry
from db import histogram
from db.cases import Case
from db.events import JobEvent
from db.jobs import JobRow
from db.schema import TIMINGS, Stage
from db.tokens import StoredToken
from db.workers import Worker
from worker.spec import Spec

_TOLD = ("team_message", "judge_message", "exchange", "difference", "excerpt")


def job_record(job: JobRow, alive: Sequence[Worker], event: JobEvent | None = None) -> JobRecord:
    ended = job.state in ENDED_STATES
    rate = _rate(job)
    notice = None if ended else notices.notice(job, alive)
    left = (job.total - job.done - job.failed) / rate if rate and not notice else None
    return {
        "id": job.id,
        "kind": job.kind,
        "problem": job.problem,
        "name": job.name,
        "state": cast("JobState", job.state),
        "cases": {
            "total": job.total if job.is_split else None,
            "done": job.done,
            "failed": job.failed,
        },
        "cases_per_second": rate,
        "seconds_left": 0.0 if ended else left,
        "timings": _timings(job),
        "time_limit": job.time_limit,
        "memory_limit": job.memory_limit,
        "notice": notice,
        "created_at": _rfc3339(job.created_at),
        "started_at": None if job.started_at is None else _rfc3339(job.started_at),
        "finished_at": None if job.finished_at is None else _rfc3339(job.finished_at),
        "seconds": max(0.0, (job.finished_at or job.now) - job.created_at - job.idle_seconds),
        "stage": job.stage,
        "verdict": job.verdict,
        "verdicts": verdict_counts(job) if job.kind == "eval" else None,
        "error": cast("JobError | None", job.error),
        "remarks": job.remarks or [],
        "owner": job.owner,
        "webhook": _webhook(job.webhook, event if ended else None) if job.webhook else None,
    }


def spec_of(job: JobRow) -> Spec:
    return Spec.from_data(job.spec, job.time_limit, job.memory_limit)


def verdicts_are_final(job: JobRow) -> bool:
    """Until a job's whole-file stage is over, it may yet fail a case that seemed right."""
    is_reviewed = job.kind != "eval" and Stage.WHOLE in job.stages
    return job.verdict is not None or (job.kind != "solve" and not is_reviewed)


def verdict_counts(job: JobRow) -> dict[str, int]:
    """Of an eval's samples so far, the commonest first."""
    counts = Counter(job.refusals)
    counts.update({"accepted": job.done - counts.total(), "judge-error": job.failed})
    return dict((+counts).most_common())


def case_record(case: Case, job: JobRow, test: Entry | None = None) -> CaseRecord:
    case = secrecy.case(job, case, test)
    pending, cpu = case.nanoseconds is None, case.cpu_nanoseconds
    feedback, verdict = case.feedback or {}, None if job.kind == "solve" else case.verdict
    if verdict is None and not pending and verdicts_are_final(job):
        verdict = "accepted"
    return {
        "case": case.number,
        "line": case.line,
        "state": "pending" if pending else "done" if case.error is None else "failed",
        "answer": case.answer and shown(case.answer),
        "seconds": None if case.nanoseconds is None else case.nanoseconds / 1e9,
        "error": case.error,
        "attempts": case.attempts,
        "worker": case.worker,
        "task_id": case.celery_id,
        "memory_mb": case.memory_mb,
        "stderr": case.stderr,
        "verdict": verdict,
        "expected": case.expected and shown(case.expected),
        "timing": None if pending else TIMINGS[case.timing or 0],
        "cpu_seconds": None if cpu is None or cpu < 0 else cpu / 1e9,
        "score": case.score,
        "file": test.file if test else None,
        "problem": feedback.get("problem"),
        "feedback": {name: feedback[name] for name in _TOLD if name in feedback},
    }


def worker_record(worker: Worker) -> WorkerRecord:
    return {
        "name": worker.name,
        "slots": worker.slots,
        "busy": len(worker.work),
        "work": cast("list[HeldCases]", worker.work),
        "cases_done": worker.cases_done,
        "problems": worker.problems,
        "last_seen_at": _rfc3339(worker.last_seen_at),
        "languages": list(worker.languages),
        "sandbox": worker.sandbox,
    }


def language_records(workers: Sequence[WorkerRecord]) -> list[LanguageRecord]:
    """A language that only the workers define has no title or endings here."""
    from casemill_core.execution.languages import languages

    known = languages()
    counts = Counter(
        name for worker in workers if worker["sandbox"] for name in worker["languages"]
    )
    return [
        {
            "name": name,
            "title": known[name].title if name in known else name,
            "endings": list(known[name].endings) if name in known else [],
            "workers": count,
        }
        for name, count in sorted(counts.items())
    ]


def token_record(token: StoredToken) -> TokenRecord:
    return {"name": token.name, "admin": token.admin, "created_at": _rfc3339(token.created_at)}


def event_record(event: JobEvent, job: JobRow) -> dict[str, object]:
    """The body of a webhook. It leaves out the tries, so that every try sends the same."""
    untried = event._replace(attempts=0, due_at=event.created_at, last_error=None)
    data = job_record(secrecy.job(job), [], untried)
    return {"type": event.type, "timestamp": _rfc3339(event.created_at), "data": data}


def _webhook(url: str, event: JobEvent | None) -> WebhookRecord:
    due_at, delivered_at = (event.due_at, event.delivered_at) if event else (None, None)
    ending: Literal["delivered", "failed"] = "delivered" if delivered_at else "failed"
    return {
        "url": url,
        "state": "waiting" if event is None else "pending" if due_at else ending,
        "attempts": event.attempts if event else 0,
        "last_error": event.last_error if event else None,
        "next_attempt_at": _rfc3339(due_at) if due_at else None,
        "delivered_at": _rfc3339(delivered_at) if delivered_at else None,
    }


def _rate(job: JobRow) -> float | None:
    """Recent while the job runs, so that a new worker shows; over the whole job afterwards."""
    ended = job.done + job.failed
    if job.finished_at is not None and job.started_at is not None:
        cases, seconds = float(ended), job.finished_at - job.started_at - job.idle_seconds
    elif job.marks:
        cases, seconds = ended - job.marks[0][1], job.now - job.marks[0][0]
    else:
        return None
    return cases / max(seconds, 1e-3) if cases > 0 else None


def _timings(job: JobRow) -> Timings:
    slowest = None if job.slowest_nanoseconds is None else job.slowest_nanoseconds / 1e9
    note = None
    if not job.is_timed:
        slowest = None
        note = "the program does not take its cases one at a time; --isolate gives each a time"
    elif job.failed and job.done:
        note = f"the percentiles leave out the {job.failed:,} that failed"

    def percentile(share: float) -> float | None:
        seconds = histogram.percentile(job.timings, share)
        return None if seconds is None or slowest is None else min(seconds, slowest)

    return {
        "p50": percentile(0.5),
        "p90": percentile(0.9),
        "p99": percentile(0.99),
        "max": slowest,
        "slowest_case": None if slowest is None else job.slowest_case,
        "note": note,
    }


def _rfc3339(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
