"""Cases in blocks and in rows read alike, and no read outgrows its page."""

import random

import pytest
from sqlalchemy import func, select

from casemill_core.formats.text_format import ONE_CASE
from db import (
    case_blocks,
    cases,
    publishing,
    removal,
    results,
    retries,
    schema,
    stage_results,
    tasks,
)
from db.case_rows import TaskResult
from db.errors import JobGoneError
from db.schema import Stage
from db.stage_results import StageResult
from solvers.batch import Detail
from tests.db.steps import add_job, claim_next, end, end_all, fresh
from worker.output import output

TOTAL = 9000
FAILING = {1, 2, 300, 4500, 4501, 4550, 9000}


def count(database, table):
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def in_order(database, job, which, size=2500):
    found = []
    while page := cases.in_order(database, job.key, which, found[-1].number if found else 0, size):
        found += page
    return found


def by_time(database, job, which, size=2500):
    found, after = [], None
    while page := cases.slowest(database, job.key, which, after, size):
        found += page
        after = page[-1].nanoseconds, page[-1].number
    return found


def test_every_filter_and_order_spans_blocks_and_rows(database):
    rng = random.Random(1)
    times = {number: rng.randrange(3000) for number in range(1, TOTAL + 1)}
    job = end_all(database, add_job(database, TOTAL, 5000), time=times.get, failing=FAILING)
    assert count(database, schema.cases) < 200 and count(database, schema.case_blocks) >= 4
    everything = in_order(database, job, None)
    assert [(c.number, c.line, c.nanoseconds, c.answer, c.worker) for c in everything] == [
        (n, 10 * n, times[n], None if n in FAILING else f"a{n}", "w") for n in times
    ]
    assert [case.answer for case in everything] == cases.answers(database, job.key, 1, TOTAL)
    assert [case.number for case in in_order(database, job, "failed")] == sorted(FAILING)
    assert in_order(database, job, "done") == [c for c in everything if c.number not in FAILING]
    slowest = sorted(everything, key=lambda case: (-case.nanoseconds, case.number))
    assert by_time(database, job, None) == slowest
    assert cases.slowest(database, job.key, None, None, 7) == slowest[:7]
    assert by_time(database, job, "failed") == [c for c in slowest if c.number in FAILING]

    retries.retry(database, job.key, None, None)
    assert [case.number for case in in_order(database, job, "pending")] == sorted(FAILING)
    assert fresh(database, job.id).slowest_case == next(c for c in slowest if not c.error).number
    removal.delete(database, job.key)
    assert (count(database, schema.cases), count(database, schema.case_blocks)) == (0, 0)


def test_a_last_stage_can_revise_a_case(database):
    job = add_job(database, 100, 100, kind="judge", stages=[Stage.CASES, Stage.WHOLE])
    end(database, claim_next(database, job))
    assert fresh(database, job.id).state == "running"
    [task] = publishing.mark_published(database, job.key, 1)
    lease = tasks.claim(database, task, "other", "c").lease
    numbers = range(1, 101)
    final = TaskResult(
        lease._replace(first_case=1, last_case=100),
        [10 * n for n in numbers],
        numbers,
        ["x" if n == 50 else f"a{n}" for n in numbers],
        {49: Detail(verdict="skipped")},
    )
    stage_results.store(database, lease, StageResult(revised=(final, [49]), verdict="skipped"))
    [bad] = in_order(database, job, "bad")
    assert (bad.number, bad.answer, bad.worker) == (50, "x", "w")
    assert cases.answers(database, job.key, 1, 100) == final.answers
    assert (fresh(database, job.id).state, fresh(database, job.id).done) == ("done", 100)


@pytest.mark.parametrize("size", [10, 500])
def test_times_that_are_only_bounds_stay_out_of_the_slowest_and_the_timings(database, size):
    job = add_job(database, 2 * size, size)
    lease = claim_next(database, job)
    bounds = TaskResult(lease, [1] * size, [10**9] * size, ["a"] * size, {}, timing="at-most")
    results.store(database, [bounds])
    job = end_all(database, job)
    assert (job.done, job.slowest_case, sum(job.timings.values())) == (2 * size, 2 * size, size)
    assert min(case.number for case in by_time(database, job, None)) == size + 1


def test_reads_are_bounded_by_bytes_and_lose_nothing(database, monkeypatch):
    monkeypatch.setattr(cases, "PAGE_BYTES", 100_000)
    answers = ["short"] * 585 + [str(n % 10) * 40_000 for n in range(30)] + ["é" * 200_000, "end"]
    job = add_job(database, len(answers), len(answers))
    numbers = range(1, len(answers) + 1)
    results.store(database, [TaskResult(claim_next(database, job), numbers, numbers, answers, {})])
    pages = list(output(database, job.key, len(answers), ONE_CASE, partial=False))
    assert b"".join(pages).decode().splitlines() == answers
    assert sorted(map(len, pages))[-2] < 150_000
    first = cases.in_order(database, job.key, None, 580, 100)
    assert (len(first), first.is_cut) == (7, True)
    assert [case.answer for case in in_order(database, job, None)] == answers
    assert [case.answer for case in by_time(database, job, None)] == answers[::-1]
    shortened = cases.in_order(database, job.key, None, 580, 100, most_text=9)
    assert [case.answer for case in shortened] == [answer[:9] for answer in answers[580:]]


def test_a_partial_output_that_races_a_deletion_is_an_error(database, monkeypatch):
    monkeypatch.setattr(cases, "PAGE_BYTES", 1000)
    job = end_all(database, add_job(database, 900, 300))
    pages = output(database, job.key, 900, ONE_CASE, partial=True)
    assert b"?" not in next(pages)
    removal.delete(database, job.key)
    with pytest.raises(JobGoneError):
        list(pages)


@pytest.mark.parametrize(
    ("numbers", "size"),
    [([], 1), ([0, 0], 3), ([1, 65_535], 5), ([1 << 16, 0], 7), ([-1, 2**63 - 1, -(2**63)], 25)],
)
def test_numbers_are_stored_whole_in_as_few_bytes_as_the_largest_needs(numbers, size):
    data = case_blocks.packed(numbers)
    assert (list(case_blocks.unpacked(data)), len(data)) == (numbers, size)
