import random

import pytest

from db import cases, histogram, results, totals, workers
from db.case_rows import TaskResult
from tests.db.steps import add_job, claim_next, end, end_all, let_deadlines_pass


def test_pending_cases_are_derived_from_tasks_and_listed_in_order(database):
    job = add_job(database, 30, 10)
    running = claim_next(database, job)
    end(database, claim_next(database, job), count=4, failing={12}, rest_size=4)
    listed = [c for at in range(0, 30, 7) for c in cases.in_order(database, job.key, None, at, 7)]
    assert [(case.number, case.line) for case in listed] == [(n, 10 * n) for n in range(1, 31)]
    assert [case.number for case in listed if case.nanoseconds] == [11, 12, 13, 14]
    assert [case.attempts for case in listed] == [running.attempts] * 14 + [0] * 16
    assert [c.number for c in cases.in_order(database, job.key, "done", 11, 9)] == [13, 14]
    assert [c.number for c in cases.in_order(database, job.key, "bad", 0, 9)] == [12]
    assert cases.answers(database, job.key, 10, 13) == [None, "a11", None, "a13"]


@pytest.mark.parametrize(("spread", "per_task"), [(5, 13), (10**12, 13), (1000, 1)])
def test_the_slowest_cases_come_in_order_across_pages_and_ties(database, spread, per_task):
    rng = random.Random(spread)
    times = {number: rng.randrange(spread) for number in range(1, 401)}
    job = end_all(database, add_job(database, 400, per_task), time=times.get, failing={7})
    seen, after = [], None
    while page := cases.slowest(database, job.key, None, after, 9):
        seen += [case.number for case in page]
        after = page[-1].nanoseconds, page[-1].number
    assert seen == sorted(times, key=lambda number: (-times[number], number))


@pytest.mark.parametrize("count", [3, 1203])
def test_any_text_survives_the_bulk_path(database, count):
    odd = ["", "\\N", "a\tb\r\nc\\", "%s %d ?", "'); DROP TABLE cases; --", "é😀", "\\.", "007"]
    answers = (odd * count)[:count]
    job = add_job(database, count, count)
    outcome = TaskResult(claim_next(database, job), [2**40] * count, [2**50] * count, answers, {})
    results.store(database, [outcome])
    assert cases.answers(database, job.key, 1, count) == answers


def test_answers_come_in_case_order_however_they_were_stored(database):
    job = add_job(database, 300, 10)
    leases = [claim_next(database, job) for _ in range(30)]
    random.Random(1).shuffle(leases)
    for lease in leases:
        end(database, lease)
    assert cases.answers(database, job.key, 5, 300) == [f"a{n}" for n in range(5, 301)]


def test_percentiles_are_within_a_tenth():
    rng = random.Random(1)
    times = sorted(int(rng.lognormvariate(10, 3)) for _ in range(10_001))
    counts = histogram.count(times[::2])
    histogram.add(counts, histogram.count(times[1::2]))
    assert sum(counts.values()) == len(times)
    for share in (0.5, 0.9, 0.99):
        exact = times[round(share * 10_000)] / 1e9
        assert histogram.percentile(counts, share) == pytest.approx(exact, rel=0.1)


def test_totals_count_ended_and_running_jobs_once(database):
    end_all(database, add_job(database, 10, 5), failing={2})
    end(database, claim_next(database, add_job(database, 10, 5)))
    for _ in range(2):
        counts = totals.read(database)
        assert (counts["done"], counts["failed"], counts["retries"]) == (14, 1, 0)
        assert sum(n for name, n in counts.items() if name.startswith("solve:")) == 14
        assert sum(n for name, n in counts.items() if name.startswith("wait:")) == 15


def test_a_silent_worker_is_not_listed(database):
    workers.report(database, workers.Worker("a", 2, 0, [], [], []))
    let_deadlines_pass(database)
    workers.report(database, workers.Worker("b", 2, 0, [], [], []))
    workers.report(database, workers.Worker("b", 2, 7, [], [], []))
    assert [(each.name, each.cases_done) for each in workers.alive(database)] == [("b", 7)]


def test_activity_counts_each_workers_cases(database):
    job = add_job(database, 25, 10)
    for name in "aba":
        end(database, claim_next(database, job, name))
    start = job.created_at - 1700
    assert workers.activity(database, job.key, start, 1000) == [("a", 1, 15), ("b", 1, 10)]
