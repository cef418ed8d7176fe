"""What a job gives back as files: its judge output, its cases as an input, and its report."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from casemill import errors
from casemill.records import ENDED_STATES
from casemill.service import secrecy
from casemill.service.serializers import job_record, spec_of
from casemill_core.formats.format import Format
from casemill_core.problems.entries import Entry
from casemill_core.problems.packs.base import format_of
from casemill_core.problems.registry import get_problem
from db import attachments, bundles
from db.attachments import Attachment
from db.database import Database
from db.jobs import JobRow
from solvers.batch import Batch
from worker import output


def judge_output(database: Database, job: JobRow, *, partial: bool) -> Iterator[bytes]:
    """Refuses at once, not at the first piece."""
    if job.kind == "judge":
        raise errors.ConflictError(f"job {job.id} judges a program, and keeps no output of it")
    if job.kind != "eval":
        secrecy.require_open(job)
    if not partial and (refusal := errors.no_whole_output(job_record(job, []))):
        raise refusal
    if job.kind == "eval":
        from casemill.service import samples

        return samples.results(database, job, partial=partial)
    if not job.is_split:
        return iter(())
    return output.output(database, job.key, job.total, _format_of(job), partial=partial)


def require_cases(job: JobRow, first: int, last: int) -> None:
    if not 1 <= first <= last <= job.total:
        asked = f"case {first}" if first == last else f"cases {first} to {last}"
        held = f"its cases are 1 to {job.total}" if job.total else "it has no cases"
        held = held if job.is_split else "its file has not been split"
        raise errors.NotFoundError(f"job {job.id} has no {asked}; {held}")


def batches(database: Database, job: JobRow, first: int, last: int) -> Iterator[Batch]:
    require_cases(job, first, last)
    if job.secret:
        secrecy.require_open(job, tests(database, job, range(first, last + 1)).values())
    return output.batches(database, job.key, first, last)


def case_input(
    database: Database, job: JobRow, first: int, last: int, ends: bool = False
) -> Iterator[bytes]:
    """Those cases as an input file of their own. With `ends`, none of those between."""
    if job.kind in ("judge", "eval") and first < last:
        raise errors.UsageError(f"each case of job {job.id} is a file of its own; ask for one")
    if job.kind == "eval":
        from casemill.service import samples

        require_cases(job, first, last)
        return iter([samples.program(database, job, first).encode()])
    found = batches(database, job, first, last)
    if job.kind == "judge":
        return _test_input(database, job, found)
    preamble = output.preamble(database, job.key)
    count = last - first + 1
    if ends and count > 2:
        count, found = 2, (next(batches(database, job, at, at)) for at in (first, last))
    return _format_of(job).write((case for batch in found for case in batch), count, preamble)


def tests(database: Database, job: JobRow, numbers: Sequence[int]) -> dict[int, Entry]:
    """The test of each of these cases, if the job is a judging."""
    if job.kind != "judge" or not numbers:
        return {}
    found = output.batches(database, job.key, min(numbers), max(numbers))
    cases = dict(each for batch in found for each in enumerate(batch, batch.first))
    return {number: Entry.from_bytes(cases[number]) for number in numbers}


def report(database: Database, job: JobRow) -> dict[str, Any]:
    if job.kind == "solve":
        raise errors.ConflictError(f"job {job.id} only solves a file, so it has no report")
    if job.state not in ENDED_STATES:
        raise errors.JobNotEndedError(f"job {job.id} has not ended, so it has no report yet")
    if job.kind == "eval":
        return _summary(database, job)
    if job.verdict is None:
        if job.error:
            reason = job.error["message"]
        elif job.state == "cancelled":
            reason = "it was cancelled before all of it was judged"
        else:
            reason = "it is from a release that stored none; its cases have their verdicts"
        raise errors.JobFailedError(f"job {job.id} has no report: {reason}")
    return _stored(database, job, Attachment.REPORT)


def outline(database: Database, job: JobRow) -> dict[str, Any] | None:
    if job.kind == "eval":
        return _summary(database, job)
    return None if job.verdict is None else _stored(database, job, Attachment.OUTLINE)


def _summary(database: Database, job: JobRow) -> dict[str, Any]:
    from casemill.service import samples

    return samples.summary(database, job)


def _stored(database: Database, job: JobRow, name: Attachment) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(b"".join(attachments.read(database, job.key, name)))
    if not job.secret:
        return record
    return secrecy.report(job, record, tests(database, job, range(1, job.total + 1)))


def _test_input(database: Database, job: JobRow, found: Iterator[Batch]) -> Iterator[bytes]:
    tests = spec_of(job).tests
    assert tests
    parts = bundles.read(database, tests, Entry.from_bytes(next(found).case(0)).file)
    return (part.data for part in parts)


def _format_of(job: JobRow) -> Format:
    return spec_of(job).text_format() or format_of(get_problem(job.problem))
