"""A worker's thread that removes the files of deleted jobs from this machine's caches."""

import time

from casemill_core.execution import cache
from db import jobs
from db.database import Database
from worker.logs import Outage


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
