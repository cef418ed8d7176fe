"""A worker's steps, taken by hand."""

from sqlalchemy import update

from db import jobs, publishing, results, schema, tasks
from db.case_rows import TaskResult
from db.uploads import NewJob
from solvers.batch import Batch, Detail
from worker.submission import submit

NEW_JOB = NewJob("solve", "a.in", "p", "", {}, "casemill", None, None, None)


def add_job(database, total, per_task, **fields):
    batch = Batch.of(1, [(10 * number, b"%d" % number) for number in range(1, total + 1)])
    job = NEW_JOB._replace(spec={"options": {"cases_per_task": per_task}}, **fields)
    return fresh(database, submit(database, job, [batch]))


def fresh(database, job_id):
    return next(iter(jobs.with_ids(database, [job_id])), None)


def claim_next(database, job, worker="w"):
    [task] = publishing.mark_published(database, job.key, 1)
    return tasks.claim(database, task, worker, f"celery-{task}").lease


def end(database, lease, count=None, failing=(), time=lambda number: number, rest_size=1):
    numbers = range(lease.first_case, lease.last_case + 1)[:count]
    outcome = TaskResult(
        lease,
        [10 * number for number in numbers],
        [time(number) for number in numbers],
        [None if number in failing else f"a{number}" for number in numbers],
        {index: Detail("broke") for index, number in enumerate(numbers) if number in failing},
        rest_size,
    )
    stored = results.store(database, [outcome])
    return None if stored.lost else (stored.cases, stored.job_ended)


def end_all(database, job, **how):
    for task in publishing.mark_published(database, job.key, 10_000):
        end(database, tasks.claim(database, task, "w", "celery").lease, **how)
    return fresh(database, job.id)


def let_deadlines_pass(database):
    with database.writing() as connection:
        for table in (schema.tasks, schema.jobs, schema.workers):
            connection.execute(update(table).where(table.c.due_at.is_not(None)).values(due_at=0))
