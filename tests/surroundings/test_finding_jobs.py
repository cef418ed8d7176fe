"""Finding a job by its id or a prefix, under any collation and among many jobs."""

from contextlib import closing

from sqlalchemy import event, update

from db import jobs, schema
from db.database import Database
from tests.db.steps import add_job

DANISH = "LOCALE_PROVIDER icu ICU_LOCALE 'da-DK' TEMPLATE template0"


def test_every_prefix_finds_its_job_under_danish_collation(postgres_server):
    job_id = "aaa1aabaa0aa"
    with closing(Database(postgres_server.new_database(DANISH))) as database:
        add_job(database, 1, 1)
        with database.writing() as connection:
            assert connection.exec_driver_sql("SELECT 'aa' > 'z'").scalar()
            connection.execute(update(schema.jobs).values(id=job_id))
        for length in range(1, len(job_id) + 1):
            assert [job.id for job in jobs.starting_with(database, job_id[:length], None)] == [
                job_id
            ]


def test_sqlite_does_the_same_work_to_find_a_job_among_few_and_among_many(tmp_path):
    def steps_to_find(job):
        steps.clear()
        assert [found.id for found in jobs.starting_with(database, job.id, None)] == [job.id]
        assert len(jobs.newest(database, None, None, 1, None)) == 1
        return len(steps)

    steps = []
    with closing(Database(f"sqlite:///{tmp_path}/many.db")) as database:

        @event.listens_for(database.backend.engine, "connect")
        def count_steps(driver, _record):
            driver.set_progress_handler(lambda: steps.append(1), 1)

        first = add_job(database, 1, 1)
        among_few = steps_to_find(first)
        for _ in range(60):
            add_job(database, 1, 1)
        assert steps_to_find(first) < 1.2 * among_few
