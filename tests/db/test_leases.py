from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from sqlalchemy import func, select, text

from db import (
    cases,
    jobs,
    publishing,
    removal,
    results,
    retries,
    schema,
    stage_results,
    tasks,
    totals,
)
from db.case_rows import TaskResult
from db.database import Database
from db.errors import KeyTakenError, UploadLostError
from db.notifications import Channel
from db.publishing import Scope
from db.schema import Stage
from db.stage_results import StageResult
from db.uploads import Upload
from solvers.batch import Batch, Detail
from tests.db.steps import NEW_JOB, add_job, claim_next, end, end_all, fresh, let_deadlines_pass
from tests.support.commands import eventually
from worker.batches import packed


def test_a_job_goes_from_queued_through_running_to_done(database):
    job = add_job(database, 20, 10)
    assert (job.state, job.started_at) == ("queued", None)
    first = claim_next(database, job)
    assert fresh(database, job.id).state == "running"
    assert end(database, first) == (10, False)
    assert end(database, claim_next(database, job)) == (10, True)
    job = fresh(database, job.id)
    assert (job.state, job.done, job.slowest_case) == ("done", 20, 20)
    assert job.created_at <= job.started_at <= job.finished_at


def test_a_job_fails_only_once_every_case_has_ended(database):
    job = add_job(database, 2, 1)
    end(database, claim_next(database, job), failing={1})
    assert fresh(database, job.id).state == "running"
    assert end_all(database, job).state == "failed"


def test_of_many_who_claim_a_task_one_gets_it(database):
    [task] = publishing.mark_published(database, add_job(database, 1, 1).key, 5)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: tasks.claim(database, task, f"w{n}", "c"), range(8)))
    assert len(list(filter(None, claims))) == 1


def test_many_workers_at_once_store_every_case_once(database):
    job = add_job(database, 600, 12)

    def work(name):
        while ids := publishing.mark_published(database, job.key, 1):
            end(database, tasks.claim(database, ids[0], name, "c").lease, count=5, rest_size=4)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, "abcdef"))
    assert cases.answers(database, job.key, 1, 600) == [f"a{n}" for n in range(1, 601)]
    assert (fresh(database, job.id).state, totals.read(database)["done"]) == ("done", 600)


def test_a_result_is_stored_only_under_the_claim_that_produced_it(database):
    job = add_job(database, 1, 1)
    stale = claim_next(database, job, "frozen")
    assert tasks.recover_overdue(database) == 0
    let_deadlines_pass(database)
    assert tasks.recover_overdue(database) == 1
    current = claim_next(database, job, "other")

    assert tasks.renew(database, [stale, current]) == [stale]
    tasks.hand_back(database, stale)
    tasks.split(database, stale, 1)
    assert end(database, stale) is None
    assert end(database, current) == (1, True)
    assert end(database, current) is None
    [case] = cases.in_order(database, job.key, None, 0, 10)
    assert (case.worker, case.attempts, current.expiries) == ("other", 2, 1)


def test_outcomes_that_share_a_commit_stand_or_fall_each_by_its_own_lease(database):
    job = add_job(database, 4, 1)
    leases = [claim_next(database, job) for _ in range(4)]
    tasks.hand_back(database, leases[1])
    outcomes = [TaskResult(lease, [1], [5], [f"a{lease.first_case}"], {}) for lease in leases[:3]]
    outcomes.append(TaskResult(leases[3], [1], [9], [None], {0: Detail("broke")}))
    assert results.store(database, outcomes) == (3, False, (leases[1],))
    assert cases.answers(database, job.key, 1, 4) == ["a1", None, "a3", None]
    job = fresh(database, job.id)
    assert (job.done, job.failed, job.slowest_case) == (2, 1, 4)


def test_a_transaction_that_fails_leaves_nothing(database):
    job = add_job(database, 1, 1)
    with pytest.raises(ZeroDivisionError), database.writing() as connection:
        connection.execute(schema.jobs.update().values(name="changed"))
        raise ZeroDivisionError
    assert fresh(database, job.id).name == job.name


def test_a_lost_message_is_published_again_and_counts_against_nobody(database):
    job = add_job(database, 1, 1)
    publishing.mark_published(database, job.key, 1)
    assert publishing.demand(database, Scope(("casemill",))) == []
    let_deadlines_pass(database)
    tasks.recover_overdue(database)
    lease = claim_next(database, job)
    assert (lease.attempts, lease.expiries) == (1, 0)


def test_a_worker_sees_the_demand_of_its_own_scope(database):
    first, second = add_job(database, 3, 1), add_job(database, 3, 1)
    other = add_job(database, 3, 1, queue="elsewhere")
    demand = publishing.demand(database, Scope(("casemill",)))
    assert [job.key for job in demand] == [first.key, second.key]
    assert [j.key for j in publishing.demand(database, Scope(job_ids=(other.id,)))] == [other.key]


def test_the_message_of_a_withdrawn_task_is_void(database):
    job = add_job(database, 2, 1, owner="s1")
    running = claim_next(database, job)
    [task] = publishing.mark_published(database, job.key, 1)
    in_flight = sorted(each[:4] for each in publishing.in_flight(database))
    assert in_flight == [(running.id, "casemill", "s1", "w"), (task, "casemill", "s1", None)]
    publishing.withdraw(database, [running.id, task])
    assert tasks.claim(database, task, "w", "c") is None
    assert end(database, running) == (1, False)
    assert claim_next(database, job).id == task


def test_slots_are_contested_only_by_a_long_task_and_a_second_owner(database):
    claim_next(database, add_job(database, 2, 1))
    assert not publishing.is_contested(database, 0)
    add_job(database, 1, 1, owner="s1")
    assert [publishing.is_contested(database, seconds) for seconds in (0, 9999)] == [True, False]


@pytest.mark.parametrize("later_batch", ["same", "other"])
def test_a_slot_keeps_a_programs_cases_only_while_its_batch_has_queued_jobs(database, later_batch):
    job = add_job(database, 3, 3, stages=[Stage.BUILD, Stage.CASES, Stage.WHOLE], batch="same")
    add_job(database, 1, 1, batch=later_batch)
    built = claim_next(database, job)
    stage_results.store(database, built, StageResult())
    work = tasks.claim_successor(database, built, "w", "c")
    assert bool(work) == (later_batch == "same")
    some = work.lease if work else claim_next(database, job)
    end(database, some, count=1, rest_size=2)
    assert tasks.claim_successor(database, some, "w", "c") is None
    end(database, rest := claim_next(database, job))
    assert tasks.claim_successor(database, rest, "w", "c").lease.stage == Stage.WHOLE


def test_listeners_hear_of_a_new_job_and_of_its_end(database):
    heard = set()
    for channel in Channel:
        database.listen(channel, partial(heard.add, channel))

    def hears_both():
        end_all(database, add_job(database, 1, 1))
        return heard == set(Channel)

    eventually(hears_both, "the notifications")


def test_a_transient_job_is_not_shown_and_is_swept_if_nobody_takes_it(database):
    for _ in range(2):
        Upload(database, NEW_JOB._replace(kind="run_code", stages=[Stage.WHOLE])).accept([])
    assert (jobs.newest(database, None, None, 9, None), jobs.backlog(database).jobs) == ([], 0)
    first, _ = publishing.demand(database, Scope(("casemill",)))
    assert stage_results.store(database, claim_next(database, first), StageResult()).job_ended
    assert not removal.sweep(database)
    let_deadlines_pass(database)
    while removal.sweep(database):
        pass
    with database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.jobs)) == 0


def test_a_cancelled_job_gives_out_no_task_but_keeps_a_late_result(database):
    job = add_job(database, 2, 1)
    running = claim_next(database, job)
    [task] = publishing.mark_published(database, job.key, 1)
    jobs.cancel(database, job.key)
    assert tasks.claim(database, task, "w", "c") is None
    assert tasks.renew(database, [running]) == [running]
    end(database, running)
    assert (fresh(database, job.id).state, fresh(database, job.id).done) == ("cancelled", 1)

    retries.retry(database, job.key, None, None)
    assert publishing.mark_published(database, job.key, 1) == [task]


def test_a_retry_waits_for_a_workers_task_without_holding_its_job(postgres_url):
    with closing(Database(postgres_url)) as database, ThreadPoolExecutor(1) as pool:
        job = add_job(database, 1, 1, stages=[Stage.WHOLE])
        lease = claim_next(database, job)
        jobs.cancel(database, job.key)
        with database.writing() as worker:
            assert tasks.lock_held(worker, lease)
            retrying = pool.submit(retries.retry, database, job.key, None, None)
            blocked = text("SELECT count(*) FROM pg_locks WHERE NOT granted")
            eventually(lambda: worker.scalar(blocked), "the retry to wait")
            assert worker.scalar(select(schema.jobs.c.key).with_for_update(nowait=True)) == job.key
        retrying.result()
        assert fresh(database, job.id).state == "queued"


def test_retry_reruns_only_what_has_no_answer(database):
    job = end_all(database, add_job(database, 30, 15), failing={4, 30})
    retries.retry(database, job.key, 9.0, None)
    job = fresh(database, job.id)
    assert (job.state, job.done, job.failed, job.time_limit) == ("queued", 28, 0, 9.0)
    assert (job.slowest_case, job.finished_at) == (29, None)
    assert [case.number for case in cases.in_order(database, job.key, "pending", 0, 99)] == [4, 30]
    assert end_all(database, job).state == "done"
    again = [c.number for c in cases.in_order(database, job.key, None, 0, 99) if c.attempts == 2]
    assert again == [4, 30]


def test_deleting_removes_every_row_and_refuses_a_late_result(database):
    kept = end_all(database, add_job(database, 5, 5))
    job = add_job(database, 30, 10)
    end(database, claim_next(database, job))
    running = claim_next(database, job)
    before = totals.read(database)
    removal.delete(database, job.key)
    assert end(database, running) is None
    assert totals.read(database) == before
    with database.reading() as connection:
        for table in (schema.inputs, schema.tasks, schema.cases):
            assert set(connection.scalars(select(table.c.job))) == {kept.key}


def test_an_abandoned_upload_is_swept_and_cannot_be_finished(database):
    upload = Upload(database, NEW_JOB)
    upload.add([packed(Batch.of(1, [(1, b"x")]))])
    assert (removal.sweep(database), publishing.demand(database, Scope(("casemill",)))) == (
        False,
        [],
    )
    let_deadlines_pass(database)
    while removal.sweep(database):
        pass
    with pytest.raises(UploadLostError):
        upload.accept([])
    with database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.jobs)) == 0


def test_a_private_job_whose_command_died_is_cancelled(database):
    private, shared = add_job(database, 1, 1, queue=None), add_job(database, 1, 1)
    let_deadlines_pass(database)
    jobs.keep_private_alive(database, [private.id, shared.id])
    assert not removal.sweep(database)
    let_deadlines_pass(database)
    removal.sweep(database)
    assert [fresh(database, job.id).state for job in (private, shared)] == ["cancelled", "queued"]


def test_one_idempotency_key_gives_one_job_even_in_a_race(database):
    with ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda _: add_job(database, 3, 1, idempotency_key="k").id, range(4))
        assert len(set(made)) == 1
    with pytest.raises(KeyTakenError):
        add_job(database, 4, 1, idempotency_key="k")
    assert jobs.backlog(database)[:2] == (1, 3)
