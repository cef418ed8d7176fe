"""Putting a job's answers, or its inputs, back together in case order, as a stream."""

from collections.abc import Iterator
from typing import cast

from db import attachments, cases, inputs
from db.attachments import Attachment
from db.database import Database
from db.errors import JobGoneError
from solvers.batch import Batch
from solvers.formats.format import Format
from worker.batches import unpacked

MISSING = "?"
_PAGE_BYTES = 2 << 20
_MOST_SHORT = 50_000
_MOST_OTHER = 1000


def output(
    database: Database, job: int, total: int, format: Format, *, partial: bool, short: bool = False
) -> Iterator[bytes]:
    """The judge output. Pages start small and grow, since one answer may be megabytes.

    `short` says that none is, as with the built-in problems.
    """
    first, size = 1, 8
    most = _MOST_SHORT if short else _MOST_OTHER
    if not total:
        yield format.output([], 1, 0)
    while first <= total:
        answers = cases.answers(database, job, first, min(first + size - 1, total))
        if None in answers:
            if not partial:
                raise JobGoneError
            answers = [MISSING if answer is None else answer for answer in answers]
        page = format.output(cast("list[str]", answers), first, total)
        yield page
        first += len(answers)
        fitting = len(answers) * _PAGE_BYTES // max(len(page), 1)
        size = max(1, min(size * 8, fitting, most))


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
        yield unpacked(stored, first, last)
        first = stored.last_case + 1
