"""Putting a job's answers, or its inputs, back together in case order, as a stream."""

from array import array
from collections.abc import Iterator
from typing import cast

from casemill_core.formats.format import Format
from casemill_core.formats.style_encoding import FILED
from db import attachments, cases, inputs, jobs
from db.attachments import Attachment
from db.database import Database
from db.errors import JobGoneError
from solvers.batch import Batch, numbers_from_bytes, numbers_to_bytes
from worker.batches import unpacked

MISSING = "?"


def output(
    database: Database, job: int, total: int, format: Format, *, partial: bool
) -> Iterator[bytes]:
    """The judge output, a page at a time."""
    first = 1
    if not total:
        yield format.output([], 1, 0)
    while first <= total:
        answers = cases.answers(database, job, first, total)
        if first == 1 and FILED in answers:
            yield from attachments.read(database, job, Attachment.PRINTED)
            return
        if None in answers:
            # A job is hidden before its answers go, so a gap in one that still shows is true.
            if not (partial and jobs.is_visible(database, job)):
                raise JobGoneError
            answers = [MISSING if answer is None else answer for answer in answers]
        yield format.output(cast("list[str]", answers), first, total)
        first += len(answers)


def preamble(database: Database, job: int) -> bytes:
    """Read it before the cases: a deletion removes them first, so it cannot go missing unseen."""
    try:
        return b"".join(attachments.read(database, job, Attachment.PREAMBLE))
    except JobGoneError:
        return b""


def batches(database: Database, job: int, first: int, last: int) -> Iterator[Batch]:
    while first <= last:
        stored = inputs.holding(database, job, first)
        if stored is None:
            raise JobGoneError
        if stored.data:
            yield unpacked(stored, first, last)
        else:
            yield _from_stored_file(database, job, stored, first, last)
        first = stored.last_case + 1


def _from_stored_file(
    database: Database, job: int, stored: inputs.StoredBatch, first: int, last: int
) -> Batch:
    """A batch without data has its offsets in the job's input."""
    offsets = numbers_from_bytes(stored.offsets)
    start, stop = (
        offsets[first - stored.first_case],
        offsets[min(last, stored.last_case) + 1 - stored.first_case],
    )
    data = attachments.read_range(database, job, Attachment.INPUT, start, stop)
    shifted = numbers_to_bytes(array("q", (offset - start for offset in offsets)))
    return unpacked(stored._replace(offsets=shifted, data=data), first, last)
