"""The service, with the readings that only the server needs."""

from casemill.errors import NotFoundError
from casemill.records import CaseRecord, JobRecord
from casemill.service import Service
from casemill.translation import public_errors
from db import verdicts


class ServerService(Service):
    def case(self, ref: str, number: int) -> CaseRecord:
        # For its refusal of a number out of range; no input is read.
        self.batches(ref, number, number)
        found = self.cases_page(ref, None, False, str(number - 1), 1)["items"]
        if not found:
            raise NotFoundError("the job was deleted while it was being read")
        return found[0]

    @public_errors()
    def refusals(self, job: JobRecord) -> dict[str, int]:
        """How many of a check's cases have each verdict other than `accepted`."""
        return verdicts.count(self._database, job["id"]) if job["kind"] == "check" else {}
