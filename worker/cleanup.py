"""A worker's threads that remove expired jobs, and the cached files of jobs that are gone."""

import time

from casemill_core.execution import cache
from db import jobs
from db.database import Database
from db.retention import remove_oldest
from worker.logs import Outage, log

_LONGEST_PAUSE_SECONDS = 10
_SHORTEST_PAUSE_SECONDS = 0.5


def remove_old_jobs(database: Database, keep_seconds: float, *, spare_new: bool = False) -> None:
    """Runs for ever. `spare_new` is for a command's own workers, whose command has yet to print
    the output of the jobs that end from now on.
    """
    outage = Outage("removing old jobs")
    started = time.monotonic()
    idle = min(max(keep_seconds / 10, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
    while True:
        began = time.monotonic()
        try:
            job = remove_oldest(database, keep_seconds + (began - started if spare_new else 0))
        except Exception as error:
            outage.goes_on(error)
            time.sleep(idle)
            continue
        outage.is_over()
        if job is not None:
            cache.remove_folders_of(job)
            log.info("removed, as CASEMILL_KEEP asks", extra={"job": job})
        # As long a pause as the work took, so that a backlog leaves the database to running jobs.
        time.sleep(idle if job is None else time.monotonic() - began)


def clean_caches(database: Database) -> None:
    """Runs for ever. It looks once a lease, and pool children let go of a job within two."""
    outage = Outage("cleaning the caches")
    while True:
        try:
            listed = cache.jobs_with_folders()
            for job_id in listed - jobs.existing(database, listed):
                cache.remove_folders_of(job_id)
        except Exception as error:
            outage.goes_on(error)
        else:
            outage.is_over()
        time.sleep(database.lease_seconds)
