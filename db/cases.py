"""Reading cases, from their rows, from blocks and from the tasks of pending ones.

An answer may have megabytes, so every read is bounded by bytes as well as by cases.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select

from db import case_blocks, pending_cases
from db.case_blocks import CaseBlock
from db.database import Database
from db.expressions import columns, length_of
from db.schema import AT_MOST, cases, tasks

#: `bad` is failed, or judged and not accepted.
Filter = Literal["pending", "done", "failed", "bad"]
Query = Select[*tuple[Any, ...]]


class Case(NamedTuple):
    """`nanoseconds` is None while the case is pending."""

    number: int
    line: int
    attempts: int
    worker: str | None = None
    celery_id: str | None = None
    nanoseconds: int | None = None
    answer: str | None = None
    error: str | None = None
    verdict: str | None = None
    expected: str | None = None
    memory_mb: float | None = None
    stderr: str | None = None
    #: An index into `schema.TIMINGS`; None stands for 0.
    timing: int | None = None
    cpu_nanoseconds: int | None = None
    task: int | None = None
    score: float | None = None
    feedback: dict[str, Any] | None = None


class CaseList(list[Case]):
    #: True if there are more, which were left out for their size.
    is_cut = False


FAILED = cases.c.error.is_not(None)
BAD = FAILED | cases.c.verdict.is_not(None)
#: Cases whose time is their own. A bound says nothing about which is slow.
TIMED = cases.c.timing.is_distinct_from(AT_MOST)
#: About how much text one read returns. It has one case at least, however large.
PAGE_BYTES = 4 << 20
_OF_TASK = ("attempts", "worker", "celery_id")
_OWN = Case._fields[2 + len(_OF_TASK) :]
_TEXTS = ("answer", "error", "expected", "stderr")
_FEW_SLOWEST = 200
_SIZES_PER_QUERY = 500
_ROWS_PER_READ = 5000
# What Python needs for a short text, beyond its characters.
_BYTES_PER_ENTRY = 60
_LAST_CASE = 2**31 - 1 - case_blocks.MOST_CASES


def in_order(
    database: Database,
    job: int,
    which: Filter | None,
    after: int,
    limit: int,
    most_text: int | None = None,
    where: Sequence[ColumnElement[bool]] = (),
) -> CaseList:
    """`most_text` shortens every text of a row to that many characters.

    `where` leaves only cases that have a row, and whose row meets it.
    """
    known: dict[int, Case] = {}
    numbers: Sequence[int] = ()
    with database.reading() as connection:
        # Pending ones first, so that a case which ends in between is seen twice, not never.
        if which in (None, "pending") and not where:
            pending = pending_cases.after_case(connection, job, after, limit)
            known |= {number: Case(number, line, attempts) for number, line, attempts in pending}
        if which in (None, "done") and not where:
            blocked = _in_blocks(connection, job, after + 1, _LAST_CASE)
            known |= {case.number: case for case in islice(blocked, limit)}
        if which != "pending":
            query = _numbers(job, which).where(cases.c.number > after, *where)
            numbers = connection.scalars(query.order_by(cases.c.number).limit(limit)).all()
            known = {number: known[number] for number in known.keys() - set(numbers)}
        return _loaded(connection, job, sorted([*known, *numbers])[:limit], known, most_text)


def slowest(
    database: Database,
    job: int,
    which: Filter | None,
    after: tuple[int, int] | None,
    limit: int,
    most_text: int | None = None,
) -> CaseList:
    """Ended cases, slowest first. `after` is the (nanoseconds, number) of the last one seen."""
    if which == "pending":
        return CaseList()
    with database.reading() as connection:
        numbers = [number for _, number in slowest_times(connection, job, which, after, limit)]
        known: dict[int, Case] = {}
        block = None
        for number in sorted(numbers) if which in (None, "done") else ():
            if block is None or number > block.last:
                block = next(case_blocks.from_case(connection, job, number, max(numbers)), None)
            if block is None:
                break
            if block.first <= number:
                known[number] = _of_block(block, number)
        return _loaded(connection, job, numbers, known, most_text)


def slowest_times(
    connection: Connection,
    job: int,
    which: Filter | None,
    after: tuple[int, int] | None,
    limit: int,
) -> list[tuple[int, int]]:
    """(nanoseconds, number) of those cases."""
    query = _numbers(job, which).add_columns(cases.c.nanoseconds).where(TIMED)
    if after is not None:
        tied = (cases.c.nanoseconds == after[0]) & (cases.c.number > after[1])
        query = query.where((cases.c.nanoseconds < after[0]) | tied)
    query = query.order_by(cases.c.nanoseconds.desc(), cases.c.number).limit(limit)
    if which is None and after is None and limit <= _FEW_SLOWEST:
        best = _few_slowest(connection, job, query, limit)
    else:
        best = [(-time, number) for number, time in connection.execute(query)]
    if which in (None, "done"):
        start = (-after[0], after[1]) if after else (-(2**63), 0)
        best = case_blocks.slowest(connection, job, start, best, limit)
    return [(-time, number) for time, number in best]


def among_bad(query: Query) -> Query:
    """With no statistics, SQLite would prefer the primary key, and read the whole job."""
    return query.where(BAD).with_hint(cases, "INDEXED BY cases_bad", "sqlite")


def answers(database: Database, job: int, first: int, last: int) -> list[str | None]:
    """One entry per case from `first`, None where it has no answer, for as many as fit a page."""
    found: list[str | None] = []
    room = PAGE_BYTES
    with database.reading() as connection:
        blocks = case_blocks.from_case(connection, job, first, last, answers_only=True)
        block = next(blocks, None)
        while first <= last and room > 0:
            some: Sequence[str | None]
            if block and block.first <= first:
                some = block.answers[first - block.first : last + 1 - block.first]
                room -= block.size + _BYTES_PER_ENTRY * len(some)
                block = next(blocks, None)
            else:
                stop = min(block.first - 1 if block else last, first + _ROWS_PER_READ - 1)
                some, size = _answers_of_rows(connection, job, first, stop, room)
                room -= size + _BYTES_PER_ENTRY * len(some)
            found += some
            first += len(some)
    return found


def of_range(database: Database, job: int, first: int, last: int) -> list[Case]:
    """The ended cases in this range, in order and whatever their size, without their tasks."""
    with database.reading() as connection:
        found = _of_rows(connection, job, cases.c.number.between(first, last), None)
        if len(found) <= last - first:
            found += _in_blocks(connection, job, first, last)
    return sorted(found, key=lambda case: case.number)


def ended_numbers(database: Database, job: int, first: int, last: int) -> list[int]:
    with database.reading() as connection:
        return pending_cases.ended_numbers(connection, job, first, last)


def _numbers(job: int, which: Filter | None) -> Query:
    query: Query = select(cases.c.number).where(cases.c.job == job)
    if which == "done":
        return query.where(~FAILED)
    if which == "failed":
        return among_bad(query).where(FAILED)
    return among_bad(query) if which == "bad" else query


def _few_slowest(
    connection: Connection, job: int, query: Query, limit: int
) -> list[tuple[int, int]]:
    """The n slowest cases are in the n tasks with the slowest ones, so the rest go unread."""
    top = (
        select(tasks.c.first_case, tasks.c.last_case)
        .where(tasks.c.job == job, tasks.c.slowest_nanoseconds.is_not(None))
        .order_by(tasks.c.slowest_nanoseconds.desc(), tasks.c.first_case)
        .limit(limit)
    )
    best: list[tuple[int, int]] = []
    for first, last in connection.execute(top).all():
        floor = -best[-1][0] if len(best) == limit else 0
        some = query.where(cases.c.number.between(first, last), cases.c.nanoseconds >= floor)
        best = sorted({*best, *((-time, number) for number, time in connection.execute(some))})
        del best[limit:]
    return best


def _in_blocks(connection: Connection, job: int, first: int, last: int) -> Iterator[Case]:
    for block in case_blocks.from_case(connection, job, first, last):
        for number in range(max(first, block.first), min(last, block.last) + 1):
            yield _of_block(block, number)


def _of_block(block: CaseBlock, number: int) -> Case:
    index, cpu = number - block.first, block.cpu_nanoseconds
    return Case(
        number,
        block.lines[index],
        0,
        nanoseconds=block.nanoseconds[index],
        answer=block.answers[index],
        timing=block.timing,
        cpu_nanoseconds=cpu[index] if cpu else None,
        task=block.task,
    )


def _of_rows(
    connection: Connection, job: int, which: ColumnElement[bool], most_text: int | None
) -> list[Case]:
    fields = [
        func.substr(column, 1, most_text) if most_text and name in _TEXTS else column
        for name, column in zip(_OWN, columns(cases, _OWN), strict=True)
    ]
    query = select(cases.c.number, cases.c.line, *fields).where(cases.c.job == job, which)
    rows = connection.execute(query)
    return [Case(number, line, 0, None, None, *rest) for number, line, *rest in rows]


def _loaded(
    connection: Connection,
    job: int,
    numbers: list[int],
    known: dict[int, Case],
    most_text: int | None,
) -> CaseList:
    """The first of these cases, as many as fit. Those that are not `known` have rows."""
    in_rows = [number for number in numbers if number not in known]
    fitting = len(in_rows) if most_text else _fitting(connection, job, in_rows)
    result = CaseList()
    if fitting < len(in_rows):
        numbers, result.is_cut = numbers[: numbers.index(in_rows[fitting])], True
    if fitting:
        rows = _of_rows(connection, job, cases.c.number.in_(in_rows[:fitting]), most_text)
        known |= {case.number: case for case in rows}
    found = [known[number] for number in numbers if number in known]
    # A query of its own, since a join's plan would hang on statistics that a new job lacks.
    wanted = tasks.c.id.in_({case.task for case in found} - {None})
    query = select(tasks.c.id, *columns(tasks, _OF_TASK)).where(wanted)
    of_task = {task: fields for task, *fields in connection.execute(query)}
    result += (
        case if case.task is None else Case._make((*case[:2], *of_task[case.task], *case[5:]))
        for case in found
        if case.task is None or case.task in of_task
    )
    return result


def _fitting(connection: Connection, job: int, numbers: list[int]) -> int:
    """How many of these rows, in this order, fit a page."""
    size = length_of(*columns(cases, _TEXTS))
    room = PAGE_BYTES
    for start in range(0, len(numbers), _SIZES_PER_QUERY):
        some = numbers[start : start + _SIZES_PER_QUERY]
        sizes = dict(_sizes_within(connection, job, cases.c.number.in_(some), size, room))
        if sum(sizes.values()) > room:
            for count, number in enumerate(some):
                if (room := room - sizes.get(number, PAGE_BYTES + 1)) < 0:
                    return max(start + count, 1)
        room -= sum(sizes.values())
    return len(numbers)


def _answers_of_rows(
    connection: Connection, job: int, first: int, last: int, room: int
) -> tuple[list[str | None], int]:
    """Those from `first` that fit, and their size."""
    in_range = cases.c.number.between(first, last)
    sizes = list(_sizes_within(connection, job, in_range, length_of(cases.c.answer), room))
    if (total := sum(size for _, size in sizes)) > room:
        last = sizes[-1][0]
    query = select(cases.c.number, cases.c.answer).where(cases.c.job == job)
    rows = connection.execute(query.where(cases.c.number.between(first, last)))
    known = {row.number: row.answer for row in rows}
    return [known.get(number) for number in range(first, last + 1)], total


def _sizes_within(
    connection: Connection,
    job: int,
    which: ColumnElement[bool],
    size: ColumnElement[int],
    room: int,
) -> Iterator[tuple[int, int]]:
    """(number, size) up to the first that is past `room`. SQLite reads a text to measure it."""
    query = select(cases.c.number, size).where(cases.c.job == job, which).order_by(cases.c.number)
    with connection.execute(query) as rows:
        for number, length in rows:
            yield number, length
            if (room := room - length) < 0:
                return
