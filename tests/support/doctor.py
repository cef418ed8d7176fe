"""`doctor`'s checks, run inside the test's process."""

from casemill.service.doctor import findings
from casemill.settings import Settings


def diagnosis(check, database_url=None, broker_url=None):
    settings = Settings(Settings.from_env().home, database_url, broker_url)
    return next(found for found in findings(settings) if found.check == check)
