"""Cases that have not ended. They have no rows, and are derived from tasks."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from db import case_blocks, inputs
from db.expressions import is_in
from db.schema import Stage, TaskState, cases, jobs, tasks


def after_case(
    connection: Connection, job: int, after: int, limit: int
) -> Iterator[tuple[int, int, int]]:
    """(number, line, attempts) of up to `limit` of them, in order."""
    for start, stop, attempts, sparse in _open_ranges(connection, job, after, limit):
        first = max(start, after + 1)
        last = stop if sparse else min(stop, first + limit - 1)
        ended = set(ended_numbers(connection, job, first, last) if sparse else ())
        for number, line in enumerate(inputs.lines(connection, job, first, last), first):
            if number not in ended:
                yield number, line, attempts
                if not (limit := limit - 1):
                    return


def ended_numbers(connection: Connection, job: int, first: int, last: int) -> list[int]:
    rows = select(cases.c.number).where(cases.c.job == job, cases.c.number.between(first, last))
    numbers = list(connection.scalars(rows))
    for block in case_blocks.from_case(connection, job, first, last):
        numbers += range(max(first, block.first), min(last, block.last) + 1)
    return sorted(numbers)


def _open_ranges(
    connection: Connection, job: int, after: int, limit: int
) -> list[tuple[int, int, int, bool]]:
    """(first case, last case, attempts, whether it is sparse) for the cases that have not ended."""
    counts = select(jobs.c.stage, jobs.c.total, jobs.c.done + jobs.c.failed)
    row = connection.execute(counts.where(jobs.c.key == job)).first()
    stage, total, ended = row or (Stage.CASES, 0, 0)
    if stage != Stage.CASES:
        # No case has a task yet, or one stage stores all of them at once.
        some = inputs.ranges(connection, job, after, limit) if ended < total else []
        return [(first, last, 0, False) for first, last in some]
    unended = is_in(tasks.c.state, TaskState.WAITING, TaskState.PUBLISHED, TaskState.LEASED)
    query = (
        select(tasks.c.first_case, tasks.c.last_case, tasks.c.attempts, tasks.c.sparse)
        .where(tasks.c.job == job, unended, tasks.c.last_case > after)
        .order_by(tasks.c.last_case)
        .limit(limit)
    )
    return [(a, b, attempts, sparse) for a, b, attempts, sparse in connection.execute(query)]
