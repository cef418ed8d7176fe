"""Turns the store's rows into public records."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import cast

from casemill.records import (
    ENDED_STATES,
    CaseRecord,
    HeldCases,
    JobRecord,
    JobState,
    Timings,
    WorkerRecord,
)
from db import histogram
from db.cases import Case
from db.jobs import Job
from db.workers import Worker


def job_record(job: Job, alive: Sequence[Worker]) -> JobRecord:
    ended = job.state in ENDED_STATES
    rate = _rate(job)
    notice = None if ended else _notice(job, alive)
    left = (job.total - job.done - job.failed) / rate if rate and not notice else None
    return {
        "id": job.id,
        "kind": job.kind,
        "problem": job.problem,
        "name": job.name,
        "state": cast("JobState", job.state),
        "cases": {"total": job.total, "done": job.done, "failed": job.failed},
        "cases_per_second": rate,
        "seconds_left": 0.0 if ended else left,
        "timings": _timings(job),
        "time_limit": job.time_limit,
        "memory_limit": job.memory_limit,
        "notice": notice,
        "created_at": _rfc3339(job.created_at),
        "started_at": None if job.started_at is None else _rfc3339(job.started_at),
        "finished_at": None if job.finished_at is None else _rfc3339(job.finished_at),
    }


def case_record(case: Case, job_kind: str) -> CaseRecord:
    pending = case.nanoseconds is None
    judged = job_kind == "check" and not pending
    return {
        "case": case.number,
        "line": case.line,
        "state": "pending" if pending else "done" if case.error is None else "failed",
        "answer": case.answer,
        "seconds": None if case.nanoseconds is None else case.nanoseconds / 1e9,
        "error": case.error,
        "attempts": case.attempts,
        "worker": case.worker,
        "task_id": case.celery_id,
        "memory_mb": case.memory_mb,
        "stderr": case.stderr,
        "verdict": (case.verdict or "accepted") if judged else None,
        "expected": case.expected,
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
    }


def _rate(job: Job) -> float | None:
    """Recent while the job runs, so that a new worker shows; over the whole job afterwards."""
    ended = job.done + job.failed
    if job.finished_at is not None and job.started_at is not None:
        cases, seconds = float(ended), job.finished_at - job.started_at
    elif job.marks:
        cases, seconds = ended - job.marks[0][1], job.now - job.marks[0][0]
    else:
        return None
    return cases / max(seconds, 1e-3) if cases > 0 else None


def _timings(job: Job) -> Timings:
    slowest = None if job.slowest_nanoseconds is None else job.slowest_nanoseconds / 1e9

    def percentile(share: float) -> float | None:
        seconds = histogram.percentile(job.timings, share)
        return None if seconds is None or slowest is None else min(seconds, slowest)

    return {
        "p50": percentile(0.5),
        "p90": percentile(0.9),
        "p99": percentile(0.99),
        "max": slowest,
        "slowest_case": job.slowest_case,
    }


def _notice(job: Job, alive: Sequence[Worker]) -> str | None:
    if any(job.queue in worker.serves or job.id in worker.serves for worker in alive):
        return None
    if job.queue is None:
        return "no worker is alive for this check; run the check again"
    if job.spec.get("kind") == "pack":
        return (
            f"no worker that is alive has version {job.version[:12]} of the pack {job.problem}; "
            "start one with `casemill worker --pack DIR`"
        )
    if job.version:
        return (
            f"no worker that is alive has version {job.version} of the plug-in {job.problem}; "
            "install it, and start one with `casemill worker`"
        )
    return "no worker is alive to take this job; start one with `casemill worker`"


def _rfc3339(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
