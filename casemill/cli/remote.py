"""The backend that goes through the server at CASEMILL_URL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

from casemill.client.forms import JobForm
from casemill.client.routes import Routes
from casemill.errors import CasemillError, CodeNotAllowedError
from casemill.publishable import NewProblem
from casemill.records import ProblemRecord
from casemill.service.requests import JobRequest, Note
from casemill.settings import Settings

if TYPE_CHECKING:
    from casemill_core.bundles import Bundle
    from casemill_core.execution.program import SourceCode

_SILENCE_SECONDS = 60
# Commands that wait do their own retrying, and say so. An upload has nobody else to do it.
_UPLOAD_RETRIES = 3


class RemoteBackend(Routes):
    own_workers = None

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.server_url or "", settings.token, _SILENCE_SECONDS, retries=0)
        self.settings = settings
        #: By the digest of tests that were sent, the job that later ones name in their place.
        self._holders: dict[str, str] = {}

    def ping(self) -> None:
        self.workers()

    def submit_all(self, requests: Iterable[JobRequest], note: Note) -> Iterator[str]:
        told: set[str] = set()
        for request in requests:
            notes: list[str] = []
            try:
                job_id, notes = self._submit(request)
            except CasemillError as error:
                notes = getattr(error, "__notes__", [])
                if isinstance(error, CodeNotAllowedError):
                    here = "For a file of your own, `run` and `judge` also take --local"
                    raise CodeNotAllowedError(f"{error}.\n  {here}") from error
                raise
            finally:
                # Remarks on tests from this machine were made when they were read here.
                for text in () if request.tests else notes:
                    if text not in told:
                        note(text)
                told.update(notes)
            yield job_id

    def publish(self, new: NewProblem) -> tuple[ProblemRecord, list[str]]:
        with JobForm(new.options) as form:
            for role, code in new.judges.items():
                form.add_source(role, code)
            files = cast("Bundle", new.files)
            return self.send_problem(form, files, new.name, new.label, open_tests=new.open_tests)

    def _submit(self, request: JobRequest) -> tuple[str, list[str]]:
        tests = request.tests
        files = None if tests is None or isinstance(tests.upload, str) else tests.upload
        with JobForm(request.options, problem=cast("str | None", request.problem)) as form:
            for role, code in request.code.items():
                form.add_source(role, cast("SourceCode", code))
            for field, file in request.files.items():
                form.add(field, file.name, form.enter_context(file.open()))
            if files and files.digest in self._holders:
                form.parameters["tests_of"] = self._holders[files.digest]
            elif files and tests:
                form.add_zip("tests", tests.name, files)
            job, notes = self.submit(form, _UPLOAD_RETRIES)
        if files:
            self._holders.setdefault(files.digest, job["id"])
        return job["id"], notes
