"""What an `eval` job gives back: its summary, its results, and each sample's whole program."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from casemill.records import EvalCaseRecord
from casemill.service import secrecy
from casemill.service.serializers import case_record, spec_of, verdict_counts
from casemill_core.bundles import CHUNK_BYTES
from casemill_core.grading.result import Verdict
from casemill_core.grading.values import dumps
from casemill_core.problems.datasets.problem import Problem
from casemill_core.problems.datasets.programs import whole_program
from casemill_core.problems.datasets.samples import StoredSample, code_of
from casemill_core.problems.datasets.staging import PROBLEMS_FILE
from db import attachments, bundles, cases, jobs
from db.attachments import Attachment
from db.cases import Case
from db.database import Database
from db.errors import JobGoneError
from db.jobs import JobRow
from worker import output

_NOT_RUN = (Verdict.SKIPPED.value, None, None)


def summary(database: Database, job: JobRow) -> dict[str, Any]:
    """Until the job's last stage has counted, it has only the verdicts so far."""
    spec = spec_of(job)
    assert spec.dataset
    record = {
        "job": job.id,
        **spec.dataset,
        "samples": job.total,
        "verdicts": verdict_counts(job),
        "missing_modules": {},
        **{f"pass@{k}": None for k in spec.options.k or (1,)},
        "no_tests": [],
        "remarks": list[str](),
    }
    if job.state in ("done", "failed") and not job.error:
        record |= json.loads(b"".join(attachments.read(database, job.key, Attachment.REPORT)))
    if job.state != "done":
        cure = f"; `casemill retry {job.id}` runs the rest" if job.finished_at else ""
        record["remarks"].append(f"there is no pass@k until every sample has a verdict{cure}")
    return record


def results(database: Database, job: JobRow, *, partial: bool) -> Iterator[bytes]:
    """JSON Lines: each sample's own record, with its result."""
    for batch in output.batches(database, job.key, 1, job.total):
        rows = cases.of_range(database, job.key, batch.first, batch.first + len(batch) - 1)
        # A job is hidden before its results go, so a gap in one that still shows is true.
        if len(rows) < len(batch) and not (partial and jobs.is_visible(database, job.key)):
            raise JobGoneError
        ended = {row.number: secrecy.case(job, row, None) for row in rows}
        records = (
            StoredSample.from_bytes(case).record() | _result(ended.get(number))
            for number, case in enumerate(batch, batch.first)
        )
        yield "".join(dumps(record) + "\n" for record in records).encode()


def program(database: Database, job: JobRow, number: int) -> str:
    """As it is run, but without test code that is secret."""
    sample = StoredSample.from_bytes(next(output.batches(database, job.key, number, number)).data)
    read = partial(_read, database, job.version)
    problem = Problem.load(read, sample.problem)
    tests = problem.test_code(read)
    whole = whole_program(problem, code_of(sample.record()), sample.language, tests)
    return (whole.code if job.secret else str(whole)).encode(errors="backslashreplace").decode()


def sample(database: Database, job: JobRow, number: int) -> EvalCaseRecord:
    if not (stored := cases.in_order(database, job.key, None, number - 1, 1)):
        raise JobGoneError
    record, found = case_record(stored[0], job), secrecy.case(job, stored[0], None)
    feedback = found.feedback or {}
    return {
        **record,
        "program": program(database, job, number),
        "result": _result(None if found.nanoseconds is None else found),
        "input": feedback.get("input"),
        "got": feedback.get("got"),
    }


def _result(case: Case | None) -> dict[str, Any]:
    """A sample that has not ended has only nulls, and so has one that awaits an equal one's."""
    if case is None or case.verdict == Verdict.UNKNOWN:
        return dict.fromkeys(_result(Case(0, 0, 0)))
    feedback = case.feedback or {}
    ran, total = feedback.get("tests", []), feedback.get("total")
    tests = [*ran, *[_NOT_RUN] * ((total or 0) - len(ran))]
    return {
        "passed": case.verdict is None,
        "verdict": case.verdict or Verdict.ACCEPTED.value,
        "accepted": sum(verdict == Verdict.ACCEPTED for verdict, _, _ in ran),
        "total": total,
        "seconds": (case.nanoseconds or 0) / 1e9,
        "memory_mb": case.memory_mb,
        "why": case.error or case.answer or None,
        "tests": [{"verdict": v, "seconds": time, "memory_mb": mb} for v, time, mb in tests],
    }


def _read(database: Database, digest: str, offset: int, size: int) -> bytes:
    first, skipped = divmod(offset, CHUNK_BYTES)
    wanted = range(first, (offset + size - 1) // CHUNK_BYTES + 1)
    parts = bundles.read(database, digest, PROBLEMS_FILE, wanted)
    return b"".join(part.data for part in parts)[skipped : skipped + size]
