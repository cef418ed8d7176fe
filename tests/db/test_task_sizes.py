from db import cases, publishing, retries, tasks, workers
from db.case_rows import TaskResult
from db.results import store
from tests.db.steps import add_job, claim_next, end, end_all, fresh
from worker.task_sizes import cases_per_task


def ranges(database, ids):
    leases = [tasks.claim(database, task, "w", "c").lease for task in ids]
    return [(lease.first_case, lease.last_case) for lease in leases]


def pending(database, job):
    return [case.number for case in cases.in_order(database, job.key, "pending", 0, 999)]


def test_tasks_are_cut_to_size_as_they_are_published_and_no_case_is_lost(database):
    job, asked = add_job(database, 100, 50), []

    def sizing(left):
        asked.append(left)
        return 20

    first = ranges(database, publishing.mark_published(database, job.key, 2, sizing))
    second = ranges(database, publishing.mark_published(database, job.key, 9, sizing))
    assert first == [(1, 17), (18, 34)]
    assert second == [(35, 50), (51, 67), (68, 84), (85, 100)]
    assert asked == [100, 66]
    assert pending(database, job) == list(range(1, 101))


def test_tasks_are_long_while_much_is_left_and_short_at_the_end():
    sizes = [cases_per_task(left, 64, 0.05, 0) for left in (12_800, 1000, 300, 10)]
    assert sizes == [15, 9, 3, 2]
    assert cases_per_task(640, 64, 1, 0) == 1
    assert [cases_per_task(10, 64, 0.05, 0, total) for total in (100, 12_800)] == [2, 5]


def test_a_shared_process_is_worth_several_start_ups_even_at_the_end():
    assert cases_per_task(10**6, 2, 0.01, start_up=0.3) == 300
    assert cases_per_task(100, 64, 0.01, start_up=0.3) == 90


def test_a_jobs_cost_follows_its_recent_tasks_and_not_its_whole_life(database):
    job = add_job(database, 40, 1)
    for seconds in [1e-5] * 30 + [1.0]:
        lease = claim_next(database, job)
        store(database, [TaskResult(lease, [1], [1], ["a"], {}, 1, seconds, case_seconds=seconds)])
    [demand] = publishing.demand(database, publishing.Scope(("casemill",)))
    assert (demand.case_seconds, demand.task_seconds) == (1.0, 1.0)


def test_a_retry_groups_failed_cases_also_where_others_lie_between(database):
    failing = {*range(2, 40, 3), *range(51, 71)}
    job = end_all(database, add_job(database, 100, 50), failing=failing)
    retries.retry(database, job.key, None, None)
    assert pending(database, job) == sorted(failing)
    scattered, neighbours = claim_next(database, job), claim_next(database, job)
    assert publishing.mark_published(database, job.key, 1) == []
    assert (scattered.first_case, scattered.last_case, scattered.sparse) == (2, 38, True)

    result = TaskResult(scattered, [20, 50], [1, 1], ["b2", "b5"], {}, 99, sparse_numbers=[2, 5])
    store(database, [result])
    end(database, neighbours)
    assert pending(database, job) == list(range(8, 40, 3))
    assert cases.answers(database, job.key, 1, 6) == ["a1", "b2", "a3", "a4", "b5", "a6"]
    assert claim_next(database, job).sparse
    # No case is counted twice in the workers' chart.
    [activity] = workers.activity(database, job.key, job.created_at - 1, 10_000)
    assert activity.cases == fresh(database, job.id).done == 89


def test_a_retry_never_groups_across_a_task_that_is_still_waiting(database):
    job = add_job(database, 30, 30)
    first, _, third = publishing.mark_published(database, job.key, 3, lambda left: 10)
    for task in first, third:
        end(database, tasks.claim(database, task, "w", "c").lease, failing={5, 25})
    retries.retry(database, job.key, None, None)
    assert ranges(database, publishing.mark_published(database, job.key, 9)) == [(5, 5), (25, 25)]
